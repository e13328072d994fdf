/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/credentials.h"

#include "config/lookalike.h"
#include "config/syntax.h"
#include "image/cache/file_version.h"
#include "image/http/address.h"
#include "image/search/words.h"
#include "util/file.h"
#include "util/trust.h"

#define MAX_VALUE_BYTES 16384
#define KEY(name) offsetof(struct credential, name)

static const struct ini_format format = {
	.max_sections = 1024, .max_keys = 16, .sections_are = "1024 sections", .holds_secrets = true
};

/* The second names let AWS's own credentials file serve as it is. */
static const struct key {
	const char *name, *other_name;
	size_t offset;
} keys[] = {
	{ "token", NULL, KEY(token) },
	{ "user", NULL, KEY(user) },
	{ "password", NULL, KEY(password) },
	{ "access_key", "aws_access_key_id", KEY(access_key) },
	{ "secret_key", "aws_secret_access_key", KEY(secret_key) },
	{ "session_token", "aws_session_token", KEY(session_token) },
	{ "region", NULL, KEY(region) },
};

static bool same_scope(const char *a, const char *b)
{
	return a && b ? address_covers(a, b) && address_covers(b, a) : a == b;
}

static const struct key *find_key(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (text_equal(name, keys[i].name) || text_equal(name, keys[i].other_name))
			return &keys[i];
	return NULL;
}

static char *find_comment(char *value)
{
	for (char *at = value; (at = strpbrk(at, " \t")); at++)
		if (syntax_is_blank_or_comment(at))
			return at;
	return NULL;
}

/* Cuts off the quotes around a whole value, and any comment after them. NULL if it has none. */
static char *unquote(char *value)
{
	static const char *const pairs[][2] = {
		{ "\"", "\"" },         { "'", "'" },           { "\u201c", "\u201d" },
		{ "\u201e", "\u201c" }, { "\u201d", "\u201d" }, { "\u2018", "\u2019" },
	};

	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		if (!text_starts_with(value, pairs[i][0]))
			continue;

		char *inside = value + strlen(pairs[i][0]);

		for (char *close = inside; (close = strstr(close, pairs[i][1])); close++) {
			const char *rest = close + strlen(pairs[i][1]);

			if (syntax_is_blank_or_comment(rest) && strchr(" \t", *rest)) {
				*close = '\0';
				return inside;
			}
		}
	}
	return NULL;
}

static int read_value(char *value, const struct key *key, const char **ret, const struct place *at,
		      struct error *err)
{
	bool is_password = key->offset == KEY(password);
	char *quoted = unquote(value);

	if (quoted) {
		value = quoted;
	} else if (find_comment(value)) {
		if (is_password)
			return place_error(at, err, "put it in quotes",
					   "its end may be a comment or part of it");
		*find_comment(value) = '\0';
	}
	if (!quoted && lookalike_check(at, value, err) < 0)
		return place_error(
			at, err, "type it again, or put it in quotes to have it sent as it is",
			"the value has a typographic or invisible character, or is not UTF-8");
	if (key->offset == KEY(token) && words_after(value, "Bearer "))
		value = words_trim(words_after(value, "Bearer "));
	if (!*value || strlen(value) > MAX_VALUE_BYTES)
		return place_error(at, err, NULL, "give a value of 1 to %d bytes", MAX_VALUE_BYTES);

	/* The others go into a header as they are. */
	bool is_encoded = is_password || key->offset == KEY(user);

	for (const unsigned char *byte = (unsigned char *)value; *byte; byte++)
		if (*byte < ' ' || *byte == 0x7f || (!is_encoded && (*byte == ' ' || *byte > 0x7f)))
			return place_error(
				at, err, "copy it again",
				"the value has a space or a character that it cannot have");
	*ret = value;
	return 0;
}

static int read_entry(const char *path, const struct ini_entry *entry, struct credential *it,
		      struct error *err)
{
	const struct key *key = find_key(entry->key);
	struct place at = { path, entry->line, key ? key->name : NULL };
	char *value = entry->value;

	if (!key)
		return place_error(&at, err,
				   "write KEY = VALUE on one line, where KEY is token, user, "
				   "password, access_key, secret_key, session_token or region",
				   "not understood");

	const char **field = (const char **)((char *)it + key->offset);

	if (*field)
		return place_error(&at, err, "keep one", "given twice in one section");
	/* Text from a web page has no-break spaces around its equals signs. */
	while (text_starts_with(value = words_trim(value), "\u00a0"))
		value += strlen("\u00a0");
	return read_value(value, key, field, &at, err);
}

static int check_section(const char *path, const struct credential *it, struct error *err)
{
	struct place at = { path, it->line };
	bool basic = it->user || it->password;
	bool s3 = it->access_key || it->secret_key || it->session_token || it->region;

	if ((it->token != NULL) + basic + s3 != 1 || (basic && !(it->user && it->password)) ||
	    (s3 && !(it->access_key && it->secret_key)))
		return place_error(&at, err, NULL,
				   "this section needs exactly one of: token; user and password; "
				   "access_key and secret_key");
	if (it->region && !text_is_id(it->region))
		return place_error(&at, err, NULL,
				   "this section's region is no name such as eu-west-1");
	return 0;
}

static int read_section(const char *path, const struct ini_section *section,
			struct credentials *credentials, struct error *err)
{
	bool is_default = !section->name || syntax_compare(section->name, "default") == 0;
	struct credential it = { is_default ? NULL : section->name, .line = section->line };
	struct place at = { path, section->line };
	char origin[ORIGIN_SIZE];

	if (it.scope && !address_origin(it.scope, origin))
		return place_error(&at, err, "write [https://HOST/PATH]",
				   "a section is named by an address");
	EACH (other, *credentials)
		if (same_scope(other->scope, it.scope))
			return place_error(&at, err, "keep one", "line %u is for the same address",
					   other->line);
	for (size_t i = 0; i < section->entry_count; i++)
		if (read_entry(path, &section->entries[i], &it, err) < 0)
			return -1;
	if (check_section(path, &it, err) < 0)
		return -1;

	struct credential *added = APPEND(credentials->items, credentials->count);

	if (!added)
		return error_oom(err);
	*added = it;
	return 0;
}

int credentials_parse(const char *path, const char *bytes, size_t size, struct credentials *ret,
		      struct error *err)
{
	if (ini_read(path, bytes, size, &format, &ret->ini, err) < 0)
		return -1;
	for (size_t i = 0; i < ret->ini.section_count; i++)
		if (read_section(path, &ret->ini.sections[i], ret, err) < 0)
			return -1;
	return 0;
}

/* A secret without an address is safe only where there is no other server to send it to. */
static int check_unscoped(const struct config *config, const struct credential *it,
			  struct error *err)
{
	const char *first = NULL;

	for (size_t i = 0; !it->scope && i < config->ip_repository.count; i++) {
		const char *repository = config->ip_repository.items[i];

		if (!address_is_remote(repository))
			continue;
		if (first && !address_same_origin(first, repository))
			return place_error(
				&((struct place){ config->ip_credentials, it->line }), err,
				REMEDY("say which one this is for in a line such as [%s]", first),
				"ip_repository names several servers");
		first = repository;
	}
	return 0;
}

int credentials_load(const struct config *config, struct credentials *ret, struct error *err)
{
	const char *path = config->ip_credentials;
	AUTO_FREE char *bytes = NULL;
	struct stat st;

	if (!path)
		return 0;
	if (trust_check(path, "the ip_credentials file", err) < 0)
		return -1;

	AUTO_CLOSE int fd = open_regular(path, &st);

	if (fd >= 0 && (st.st_mode & (S_IRWXO | (st.st_gid ? S_IRWXG : 0))))
		return error_raise(err, REASON_UNTRUSTED, "run chmod 600 on it",
				   "others than root can read the ip_credentials file %s", path);

	ssize_t size = fd < 0 ? -1 : file_read_all(fd, CREDENTIALS_MAX_BYTES, &bytes);

	if (size < 0 && errno == EFBIG)
		return error_raise(err, REASON_SETTING, "check that it is the right file",
				   "the ip_credentials file %s is larger than %zu KiB", path,
				   CREDENTIALS_MAX_BYTES >> 10);
	if (size < 0)
		return error_raise(err, REASON_SETTING, "check the setting",
				   "cannot read the ip_credentials file %s: %m", path);

	int result = credentials_parse(path, bytes, size, ret, err);

	explicit_bzero(bytes, size);
	for (size_t i = 0; result == 0 && i < ret->count; i++)
		result = check_unscoped(config, &ret->items[i], err);
	return result;
}

void credentials_done(struct credentials *credentials)
{
	ini_done(&credentials->ini);
	free(credentials->items);
	*credentials = (struct credentials){ 0 };
}

const struct credential *credentials_for(const struct credentials *credentials, const char *address)
{
	const struct credential *best = NULL;

	for (size_t i = 0; i < credentials->count; i++) {
		const struct credential *it = &credentials->items[i];

		if (it->scope && !address_covers(it->scope, address))
			continue;
		if (!best || !best->scope || (it->scope && address_covers(best->scope, it->scope)))
			best = it;
	}
	return best;
}

bool credential_would_leak(const struct config *config, const struct credential *credential,
			   const char *address)
{
	char proxy[PATH_MAX];

	/* S3's secret key only signs, and is never sent. */
	if (credential->scope || address_is_secure(address) ||
	    (credential->secret_key && !credential->session_token))
		return false;
	return !address_is_loopback(address) ||
	       (address_of_proxy(config->ip_proxy, proxy) && !address_is_loopback(proxy));
}

int credentials_check_repository(const struct config *config, const struct credentials *credentials,
				 const char *repository, struct error *err)
{
	const struct credential *it = credentials_for(credentials, repository);

	if (!it || !credential_would_leak(config, it, repository))
		return 0;
	return place_error(
		&((struct place){ config->ip_credentials, it->line }), err,
		REMEDY("use https in ip_repository, or to allow that, name its section [%s]",
		       repository),
		"this secret would cross the network unencrypted");
}

int credentials_for_realm(const struct config *config, const struct credentials *credentials,
			  const char *repository, const char *realm, const struct credential **ret,
			  struct error *err)
{
	const struct credential *of_registry = credentials_for(credentials, repository);
	const struct credential *of_realm = credentials_for(credentials, realm);
	char origin[ORIGIN_SIZE] = "";

	*ret = of_realm && of_realm->scope ? of_realm : NULL;
	if (!of_registry)
		return 0;

	/* The name of its section allows plain http only to the registry itself. */
	struct credential elsewhere = *of_registry;

	elsewhere.scope = NULL;
	if (address_same_origin(repository, realm) ||
	    !credential_would_leak(config, &elsewhere, realm))
		*ret = of_registry;
	if (*ret)
		return 0;
	address_origin(realm, origin);
	return place_error(
		&((struct place){ config->ip_credentials, of_registry->line }), err,
		REMEDY("have the registry name an https realm, or to allow that, repeat the "
		       "secret in a section [%s]",
		       origin),
		"this secret would cross the network unencrypted, to the registry's token realm");
}
