/* SPDX-License-Identifier: Apache-2.0 */
#include "image/http/registry_text.h"

#include "image/http/address.h"

#include <ctype.h>
#include <curl/curl.h>
#include <json.h>
#include <string.h>
#include <strings.h>

#define MAX_TAG_LENGTH 128
#define DIGEST_PREFIX "sha256:"
#define PUSH_ONE_FILE "push the image alone, with oras push HOST/NAME:IP FILE"
#define AUTO_DOCUMENT CLEANUP(document_done)

static void document_done(json_object **document)
{
	json_object_put(*document);
}

/* NULL if it is no JSON. */
static json_object *parse(const struct blob *text)
{
	json_tokener *tokener = json_tokener_new();

	if (!tokener)
		return NULL;

	json_object *document = json_tokener_parse_ex(tokener, text->data, (int)text->size);

	json_tokener_free(tokener);
	return document;
}

/* NULL unless `object` has such a member. */
static json_object *member(const json_object *object, const char *name, json_type type)
{
	json_object *value = json_object_object_get(object, name);

	return json_object_is_type(value, type) ? value : NULL;
}

/* "" unless `object` has such a member. */
static const char *text_member(const json_object *object, const char *name)
{
	json_object *value = member(object, name, json_type_string);

	return value ? json_object_get_string(value) : "";
}

static bool read_digest(const char *digest, char sha256[SHA256_HEX_SIZE])
{
	return text_starts_with(digest, DIGEST_PREFIX) &&
	       text_copy(sha256, SHA256_HEX_SIZE, digest + strlen(DIGEST_PREFIX)) &&
	       strspn(sha256, "0123456789abcdef") == SHA256_HEX_SIZE - 1;
}

int registry_read_manifest(const struct blob *manifest, const char *source, struct layer *ret,
			   struct error *err)
{
	AUTO_DOCUMENT json_object *document = parse(manifest);
	json_object *layers = member(document, "layers", json_type_array);

	if (!layers)
		return error_raise(err, REASON_NOT_AN_IMAGE, PUSH_ONE_FILE, "%s %s", source,
				   member(document, "manifests", json_type_array)
					   ? "is an index of several artifacts"
					   : "has no manifest that lists layers");
	if (json_object_array_length(layers) != 1)
		return error_raise(err, REASON_NOT_AN_IMAGE, PUSH_ONE_FILE,
				   "%s has %zu layers, not one", source,
				   json_object_array_length(layers));

	json_object *layer = json_object_array_get_idx(layers, 0);
	json_object *notes = member(layer, "annotations", json_type_object);

	if (text_equal(text_member(notes, "io.deis.oras.content.unpack"), "true"))
		return error_raise(err, REASON_NOT_AN_IMAGE, PUSH_ONE_FILE, "%s is a directory",
				   source);
	if (!TEXT_COPY(ret->title, text_member(notes, "org.opencontainers.image.title")) ||
	    !*ret->title)
		return error_raise(err, REASON_NOT_AN_IMAGE, PUSH_ONE_FILE,
				   "the layer of %s has no file name to tell its format", source);
	ret->size = json_object_get_int64(member(layer, "size", json_type_int));
	if (!read_digest(text_member(layer, "digest"), ret->sha256) || ret->size < 0)
		return error_raise(err, REASON_NOT_AN_IMAGE, PUSH_ONE_FILE,
				   "the layer of %s has no SHA-256 digest and size", source);
	return 0;
}

bool registry_is_tag(const char *text)
{
	return text_is_id(text) && !strchr(text, '+') && strlen(text) <= MAX_TAG_LENGTH;
}

int registry_read_tags(const struct blob *page, const char *source, struct text_list *tags,
		       struct error *err)
{
	AUTO_DOCUMENT json_object *document = parse(page);
	json_object *list = member(document, "tags", json_type_array);

	/* They are null once the last has been deleted. */
	if (!json_object_object_get_ex(document, "tags", NULL))
		return error_raise(err, REASON_REPOSITORY, "check that it is a registry",
				   "%s gives no list of tags", source);
	for (size_t i = 0; list && i < json_object_array_length(list); i++) {
		const char *tag = json_object_get_string(json_object_array_get_idx(list, i));

		if (tag && registry_is_tag(tag) && !text_list_add(tags, tag))
			return error_oom(err);
	}
	return 0;
}

/* Copies a value, which may be quoted, and gives what follows it. `to` must have room for all. */
static const char *take_value(const char *at, char *to)
{
	bool quoted = *at == '"';

	for (at += quoted; *at && !strchr(quoted ? "\"" : ", ", *at); at++) {
		at += quoted && *at == '\\' && at[1];
		*to++ = *at;
	}
	*to = '\0';
	return at + (quoted && *at);
}

/* Looks in NAME=VALUE, NAME="VALUE" and so on, up to the name of another scheme. */
static bool find_parameter(const char *challenge, const char *name, char value[PATH_MAX])
{
	for (const char *at = challenge; strlen(at) < PATH_MAX;) {
		const char *start = at + strspn(at, ", ");
		size_t length = strcspn(start, "= ");

		at = start + length + strspn(start + length, " ");
		if (*at != '=')
			break;
		at = take_value(at + 1 + strspn(at + 1, " "), value);
		if (length == strlen(name) && strncasecmp(start, name, length) == 0)
			return true;
	}
	return false;
}

static bool pass_on(const char *challenge, const char *name, char address[PATH_MAX])
{
	char value[PATH_MAX];

	if (!find_parameter(challenge, name, value))
		return true;

	char *escaped = curl_easy_escape(NULL, value, 0);
	bool fits = escaped && text_append(address, PATH_MAX, "%c%s=%s",
					   strchr(address, '?') ? '&' : '?', name, escaped);

	curl_free(escaped);
	return fits;
}

bool registry_read_challenge(const char *challenge, char address[PATH_MAX])
{
	char origin[ORIGIN_SIZE];

	return find_parameter(challenge, "realm", address) &&
	       strncasecmp(address, "http", strlen("http")) == 0 &&
	       pass_on(challenge, "service", address) && pass_on(challenge, "scope", address) &&
	       address_origin(address, origin);
}

bool registry_read_token(const struct blob *answer, char token[TOKEN_SIZE])
{
	AUTO_DOCUMENT json_object *document = parse(answer);
	const char *text = text_member(document, "token");

	if (!*text)
		text = text_member(document, "access_token");
	for (const char *at = text; *at; at++)
		if (!isgraph((unsigned char)*at))
			return false;
	return *text && text_copy(token, TOKEN_SIZE, text);
}
