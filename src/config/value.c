/* SPDX-License-Identifier: Apache-2.0 */
/* Values that are one thing. */
#include "config/value.h"

#include "config/syntax.h"
#include "util/duration.h"

#include <limits.h>
#include <string.h>

#define MAX_NUMBER 1000000000
#define MAX_SIZE ((uint64_t)1 << 60)

int value_ambiguous(const struct value *value, char marker, struct error *err)
{
	return place_error(&value->at, err,
			   REMEDY("separate items with commas, quote a %c that belongs, and start "
				  "a comment with \" #\"",
				  marker),
			   "the %c could start a comment or be part of the value", marker);
}

static int refuse(const struct value *value, const char *text, const char *wanted,
		  struct error *err)
{
	if (!*text)
		return place_error(&value->at, err, REMEDY("write %s, or remove the line", wanted),
				   "no value");
	return place_error(&value->at, err, REMEDY("write %s", wanted), "%s is not valid",
			   SHOW(text));
}

/* Without blanks, a trailing comma and quotes. */
static char *strip(char *text)
{
	text = syntax_trim(text);

	size_t length = strlen(text);

	if (length > 1 && text[length - 1] == ',')
		text[length - 1] = '\0';
	return syntax_trim(syntax_unquote(syntax_trim(text)));
}

/* A word or a number has no ; or #, so one starts a comment, unless a digit follows it. */
static char *bare_word(struct value *value)
{
	syntax_narrow(value->text);

	char *marker = syntax_find_marker(value->text, value->text);

	if (marker && !syntax_among(marker[1], DIGITS))
		*marker = '\0';
	return strip(value->text);
}

/* Each choice lists its spellings between bars. Returns the index of the one given, or -1. */
static int choose(struct value *value, const char *const *choices, const char *wanted,
		  struct error *err)
{
	const char *word = bare_word(value);
	char pattern[32];

	if (TEXT_FORMAT(pattern, "|%s|", word) && !strchr(word, '|')) {
		syntax_lower(pattern);
		for (int i = 0; choices[i]; i++)
			if (strstr(choices[i], pattern))
				return i;
	}
	return refuse(value, word, wanted, err);
}

int value_boolean(struct value *value, void *field, struct error *err)
{
	static const char *const choices[] = { "|false|no|off|0|", "|true|yes|on|1|", NULL };
	int choice = choose(value, choices, "true or false", err);

	if (choice >= 0)
		*(bool *)field = choice;
	return choice < 0 ? -1 : 0;
}

int value_cgroup_version(struct value *value, void *field, struct error *err)
{
	static const char *const choices[] = {
		[CGROUP_AUTO] = "|auto|", [CGROUP_V1] = "|v1|", [CGROUP_V2] = "|v2|", NULL
	};
	int choice = choose(value, choices, "auto, v1 or v2", err);

	if (choice >= 0)
		*(enum cgroup_version *)field = choice;
	return choice < 0 ? -1 : 0;
}

int value_scrub(struct value *value, void *field, struct error *err)
{
	static const char *const choices[] = {
		[SCRUB_BETWEEN_USERS] = "|between-users|",
		[SCRUB_ALWAYS] = "|always|",
		[SCRUB_NEVER] = "|never|",
		NULL,
	};
	int choice = choose(value, choices, "always, between-users or never", err);

	if (choice >= 0)
		*(enum scrub_policy *)field = choice;
	return choice < 0 ? -1 : 0;
}

int value_number(struct value *value, void *field, struct error *err)
{
	const char *word = bare_word(value);
	uint64_t number;

	if (!text_to_unsigned(word, MAX_NUMBER, &number))
		return refuse(value, word, "a whole number from 0 to 1000000000, in digits", err);
	*(unsigned int *)field = number;
	return 0;
}

int value_count(struct value *value, void *field, struct error *err)
{
	const char *word = bare_word(value);
	uint64_t number;

	if (syntax_compare(word, "all") == 0)
		*(int *)field = -1;
	else if (text_to_unsigned(word, CONFIG_MAX_BOARDS, &number))
		*(int *)field = (int)number;
	else
		return refuse(value, word, "a number of boards from 0 to 1024, or all", err);
	return 0;
}

int value_duration(struct value *value, void *field, struct error *err)
{
	const char *word = bare_word(value);
	int64_t ms;

	if (!text_equal(word, "0") && !duration_parse(word, &ms))
		return refuse(value, word, DURATION_RULE, err);
	return value_time(value, field, err);
}

int value_time(struct value *value, void *field, struct error *err)
{
	const char *word = bare_word(value);
	int64_t ms;

	if (!duration_parse_or_seconds(word, &ms) || ms > (int64_t)MAX_NUMBER * 1000)
		return refuse(value, word,
			      "seconds, or a time such as 10m or 1h30m, of up to 30 years", err);
	/* 0 often means no limit, which a very short time must not become. */
	*(int64_t *)field = ms == 0 && strpbrk(word, "123456789") ? 1 : ms;
	return 0;
}

int value_timeout(struct value *value, void *field, struct error *err)
{
	if (value_time(value, field, err) < 0)
		return -1;
	return *(int64_t *)field > 0 ? 0 : refuse(value, "0", "a number of seconds above 0", err);
}

static bool parse_size(const char *word, uint64_t *ret)
{
	static const char units[] = "kmgt";
	size_t length = strspn(word, DIGITS ".");
	char number[24], unit[4];
	int64_t thousandths;

	if (!TEXT_FORMAT(number, "%.*s", (int)length, word) ||
	    !TEXT_COPY(unit, word + length + strspn(word + length, BLANKS)))
		return false;
	syntax_lower(unit);
	if (!*unit || text_equal(unit, "b"))
		return text_to_unsigned(number, MAX_SIZE, ret);
	if (!syntax_among(*unit, units) || !text_to_milliseconds(number, &thousandths) ||
	    (unit[1] && !text_equal(unit + 1, "b") && !text_equal(unit + 1, "ib")))
		return false;

	int shift = 10 * (int)(strchr(units, *unit) - units + 1);
	uint64_t whole = thousandths / 1000, fraction = thousandths % 1000;

	*ret = (whole << shift) + (fraction << shift) / 1000;
	return whole < MAX_SIZE >> shift;
}

int value_size(struct value *value, void *field, struct error *err)
{
	const char *word = bare_word(value);
	uint64_t size;

	if (!parse_size(word, &size) || size == 0)
		return refuse(value, word,
			      "a size above 0, in bytes or with K, M, G or T, such as 20G", err);
	*(uint64_t *)field = size;
	return 0;
}

static int store(const char *text, void *field, struct error *err)
{
	char *copy = strdup(text);

	if (!copy)
		return error_oom(err);
	free(*(char **)field);
	*(char **)field = copy;
	return 0;
}

/* Whether a ; or # with no blank before it still starts a comment, judging by what follows. */
static bool opens_comment(const char *marker)
{
	return syntax_among(marker[1], BLANKS) || (*marker == ';' && !marker[1]);
}

/* Leaves value->text without comment or quotes. Within a word, # is a character like any. */
static int unwrap(struct value *value, struct error *err)
{
	char *text = value->text, *marker = syntax_find_marker(text, text);
	const char *closing = syntax_closing_quote(text, text);

	for (; marker; marker = syntax_find_marker(text, marker + 1)) {
		if (opens_comment(marker) || (closing && marker == closing + 1)) {
			*marker = '\0';
			break;
		}
		if (*marker == ';')
			return value_ambiguous(value, ';', err);
	}
	if (!closing && strstr(text, " //"))
		return place_error(&value->at, err, "use # or ;", "// starts no comment");
	value->text = strip(text);
	if (syntax_among(*value->text, "\"'") || strchr(value->text, '"'))
		return place_error(&value->at, err, "quote the whole value",
				   "a quote is unmatched or misplaced");
	if (strlen(value->text) >= PATH_MAX / 2)
		return place_error(&value->at, err, "shorten it", "longer than %d bytes",
				   PATH_MAX / 2 - 1);
	return 0;
}

int value_text(struct value *value, void *field, struct error *err)
{
	if (unwrap(value, err) < 0)
		return -1;
	return *value->text ? store(value->text, field, err) : 0;
}

int value_proxy(struct value *value, void *field, struct error *err)
{
	const char *host = value->text + strspn(value->text, "\"'");

	host += syntax_scheme_length(host);

	const char *colon = *host == '[' ? NULL : strchr(host, ':');
	/*
	 * A " #" in a password cuts off the @ as a comment, so also refuse a colon that no port
	 * follows.
	 */
	bool has_secret = strchr(host, '@') ||
			  (colon && !strchr("/\"';#,", colon[1 + strspn(colon + 1, DIGITS)]));

	if (has_secret && value->is_public)
		return place_error(
			&value->at, err,
			"write http://HOST:PORT, and put them in a section of that name in the "
			"file that ip_credentials names",
			"the address holds a user name or password, which every user can read");
	return value_text(value, field, err);
}

/* To a glob, [0-11] is one character: 0 to 1, or 1. */
static bool is_misread_range(const char *dash)
{
	return dash[-1] > dash[1] ||
	       (syntax_among(dash[-1], DIGITS) &&
		(syntax_among(dash[-2], DIGITS) || syntax_among(dash[2], DIGITS)));
}

int value_check_glob(const struct value *value, const char *glob, struct error *err)
{
	for (const char *at = glob; (at = strchr(at, '['));) {
		const char *start = at, *end = strchr(at, ']');

		if (!end)
			return place_error(&value->at, err,
					   "write a set with no commas or spaces, such as [013]",
					   "%s has no closing ]", SHOW(glob));
		for (; at < end; at++)
			if (at > start + 1 && at + 1 < end &&
			    (*at == '-' ? is_misread_range(at) : text_starts_with(at, "..")))
				return place_error(&value->at, err,
						   "for 0 to 11 write NAME[0-9], NAME1[01]",
						   "%s would match fewer than it seems to, since [ "
						   "] stands for one character",
						   SHOW(glob));
	}
	return 0;
}

int value_resolve(const struct value *value, const char *path, char **ret, struct error *err)
{
	char whole[PATH_MAX / 2];

	if (syntax_among(*path, "~$%") || strchr(path, '\\') || syntax_scheme_length(path))
		return refuse(value, path, "a plain path, such as /srv/fpga; nothing is expanded",
			      err);
	if (!TEXT_FORMAT(whole, "%s/%s", *path == '/' ? "" : value->directory, path))
		return place_error(&value->at, err, "shorten it", "a path is longer than %zu bytes",
				   sizeof(whole) - 2);
	syntax_tidy_path(whole);
	return store(whole, ret, err);
}

int value_path(struct value *value, void *field, struct error *err)
{
	if (unwrap(value, err) < 0)
		return -1;
	return *value->text ? value_resolve(value, value->text, field, err) : 0;
}

/* A secret typed in place of the file's name would be shown by every message about that file. */
int value_secrets_path(struct value *value, void *field, struct error *err)
{
	const char *name = value->text + strspn(value->text, "\"'");

	if (*name && *name != '/' && !text_starts_with(name, "./") && name[strcspn(name, ":= ")])
		return place_error(
			&value->at, err,
			"put secrets in a file that only root can read, and name it here",
			"the value is not the path of a file");
	return value_path(value, field, err);
}

int value_program(struct value *value, void *field, struct error *err)
{
	if (strchr(value->text, '/'))
		return value_path(value, field, err);
	value->text = bare_word(value);
	return value_text(value, field, err);
}

int value_check_cgroup(const struct value *value, char *path, struct error *err)
{
	syntax_tidy_path(path);
	for (const char *dots = path; (dots = strstr(dots, "..")); dots++)
		if ((dots == path || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
			return refuse(value, path, "the cgroup's path without \"..\"", err);
	return 0;
}

int value_cgroup(struct value *value, void *field, struct error *err)
{
	if (unwrap(value, err) < 0 || value_check_cgroup(value, value->text, err) < 0)
		return -1;
	return *value->text ? store(value->text, field, err) : 0;
}

int value_ip(struct value *value, void *field, struct error *err)
{
	const char *word = bare_word(value);

	if (*word && !text_is_id(word))
		return refuse(value, word, "an IP id: " TEXT_ID_RULE, err);
	return *word ? store(word, field, err) : 0;
}

static bool has_password(const struct value *value)
{
	const char *last_word = strrchr(value->at.key, '_');

	if (text_equal(last_word ? last_word + 1 : value->at.key, "password"))
		return *value->text;
	for (const char *host = value->text; (host = strstr(host, "://"));) {
		host += strlen("://");

		size_t length = strcspn(host, BLANKS "/"), user = strcspn(host, BLANKS "/:");

		if (user < length && memchr(host + user, '@', length - user))
			return true;
	}
	return false;
}

/* Tools take words such as "p;image.sof", so a marker within a word stays. */
int value_setting(struct value *value, void *field, struct error *err)
{
	char *text = syntax_trim(value->text), *marker = syntax_find_marker(text, text);
	const char *closing = syntax_closing_quote(text, text);

	while (marker && (!opens_comment(marker) || (marker > text && marker[-1] == '\\')))
		marker = syntax_find_marker(text, marker + 1);
	if (marker) {
		bool one_word =
			text + strcspn(text, BLANKS) > marker || (closing && marker == closing + 1);

		/* "tool a; tool b" may be meant for a shell, and half of it must not be run. */
		if (*marker == ';' && marker[1] &&
		    (!one_word || strchr(marker, '{') || syntax_only_items(marker + 1)))
			return value_ambiguous(value, ';', err);
		*marker = '\0';
	}
	value->text = syntax_unquote(text);
	if (value->is_public && has_password(value))
		return place_error(
			&value->at, err,
			"have the tool read it from a file of root's, or run chmod o-r on this one",
			"the value holds a password, which every user can read");
	return store(value->text, field, err);
}
