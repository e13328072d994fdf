/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/document.h"

#include "util/file.h"

#include <fcntl.h>
#include <json_visit.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/*
 * json-c clamps an integer to 64 bits, but keeps the very text of a fraction. So long integers are
 * given this ending, which changes no value, and lose it again once they are parsed.
 */
#define DISGUISE ".0E-000"
#define LONG_INTEGER 19
#define DIGITS "0123456789"

/* The most that json-c takes for each, beyond its text. */
#define BYTES_PER_CONTAINER 800
#define BYTES_PER_VALUE 300
#define BYTES_TAKEN_FOR_GRANTED (1 << 20)

struct census {
	size_t values, containers, long_integers;
	size_t scratch; /* the most bytes that reading one string or number takes */
};

static int malformed(const char *name, size_t offset, const char *why, struct error *err)
{
	return error_raise(err, REASON_ARGUMENT, "correct it",
			   "%s is not usable JSON: %s at byte %zu", name, why, offset);
}

/* Returns what follows the string, and whether it spells a NUL. */
static const char *skip_string(const char *at, bool *has_nul)
{
	for (at++; *(at += strcspn(at, "\"\\")) == '\\' && at[1]; at += 2)
		*has_nul |= text_starts_with(at, "\\u0000");
	return at + (*at != '\0');
}

/*
 * Counts, and refuses what json-c would mishandle. Given `out`, it also copies `text` there with
 * long integers disguised.
 */
static int scan(const char *name, const char *text, char *out, struct census *ret,
		struct error *err)
{
	const char *copied = text;

	*ret = (struct census){ 0 };
	for (const char *at = text; *(at += strcspn(at, "\",[{-" DIGITS));) {
		size_t length = strspn(at, "-+.eE" DIGITS), copies = 2;
		const char *start = at;
		bool has_nul = false;

		if (*at == '"') {
			at = skip_string(at, &has_nul);

			bool is_key = at[strspn(at, " \t\r\n")] == ':';

			if (has_nul && is_key)
				return malformed(name, at - text, "a key holds a NUL", err);
			copies += is_key;
		} else if (length) {
			size_t sign = *at == '-';
			bool is_long = length >= LONG_INTEGER &&
				       strspn(at + sign, DIGITS) + sign == length;

			at += length;
			ret->long_integers += is_long;
			if (is_long && out) {
				out = stpcpy(mempcpy(out, copied, at - copied), DISGUISE);
				copied = at;
			}
		} else if (++ret->values > DOCUMENT_MAX_VALUES) {
			return error_raise(err, REASON_TOO_LARGE,
					   "give the container fewer mounts, devices or variables",
					   "%s has more than %d values", name, DOCUMENT_MAX_VALUES);
		} else {
			ret->containers += *at++ != ',';
		}
		if (ret->scratch < copies * (at - start))
			ret->scratch = copies * (at - start);
	}
	if (out)
		memcpy(out, copied, strlen(copied) + 1);
	return 0;
}

/*
 * When memory runs out, json-c may drop a string and report success. So this checks beforehand that
 * enough memory can be had.
 */
static int check_room(const char *name, size_t size, const struct census *census, struct error *err)
{
	size_t need = size + census->scratch + census->values * BYTES_PER_VALUE +
		      census->containers * BYTES_PER_CONTAINER;

	if (need <= BYTES_TAKEN_FOR_GRANTED)
		return 0;

	void *room = mmap(NULL, need, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (room == MAP_FAILED)
		return error_raise(err, REASON_RESOURCES,
				   "make it smaller, or raise the runtime's limit on memory",
				   "%s may take %zu MiB to read, which this process cannot get",
				   name, (need >> 20) + 1);
	munmap(room, need);
	return 0;
}

static int unmask(json_object *value, UNUSED int flags, UNUSED json_object *parent,
		  UNUSED const char *key, UNUSED size_t *index, UNUSED void *data)
{
	char *text = json_object_is_type(value, json_type_double) ? json_object_get_userdata(value)
								  : NULL;
	size_t digits = text ? strspn(text, "-" DIGITS) : 0;

	if (digits >= LONG_INTEGER && text_equal(text + digits, DISGUISE))
		text[digits] = '\0';
	return JSON_C_VISIT_RETURN_CONTINUE;
}

static int parse_prepared(const char *name, const char *text, size_t size, int flags,
			  json_object **ret, struct error *err)
{
	struct json_tokener *tokener = json_tokener_new_ex(DOCUMENT_MAX_DEPTH);

	if (!tokener)
		return error_oom(err);
	json_tokener_set_flags(tokener, flags);
	errno = 0;

	AUTO_JSON json_object *document = json_tokener_parse_ex(tokener, text, size + 1);
	enum json_tokener_error fault = json_tokener_get_error(tokener);
	size_t offset = json_tokener_get_parse_end(tokener);
	bool starved = errno == ENOMEM;

	json_tokener_free(tokener);
	if (starved)
		return error_oom(err);
	if (fault != json_tokener_success)
		return malformed(name, offset, json_tokener_error_desc(fault), err);
	if (!json_object_is_type(document, json_type_object))
		return malformed(name, 0, "an object is expected", err);
	*ret = TAKE(document);
	return 0;
}

static bool is_ascii(const char *text)
{
	while (*text && !(*text & 0x80))
		text++;
	return !*text;
}

/*
 * In its strict mode, json-c 0.18 takes a byte above 0x7f for a control character. So a text with
 * such bytes is checked in a copy that has others in their place, and is then read leniently.
 */
static int parse_strictly(const char *name, const char *text, size_t size, json_object **ret,
			  struct error *err)
{
	if (is_ascii(text))
		return parse_prepared(name, text, size, JSON_TOKENER_STRICT, ret, err);

	AUTO_FREE char *copy = strdup(text);
	json_object *checked = NULL;

	if (!copy)
		return error_oom(err);
	for (char *at = copy; *at; at++)
		if (*at & 0x80)
			*at = '?';
	if (parse_prepared(name, copy, size, JSON_TOKENER_STRICT, &checked, err) < 0)
		return -1;
	json_object_put(checked);
	free(TAKE(copy));
	return parse_prepared(name, text, size, 0, ret, err);
}

int document_parse(const char *name, const char *text, size_t size, json_object **ret,
		   struct error *err)
{
	AUTO_FREE char *disguised = NULL;
	struct census census;

	if (strlen(text) != size)
		return malformed(name, strlen(text), "a NUL", err);
	if (text_starts_with(text, "\xef\xbb\xbf"))
		text += 3;
	if (scan(name, text, NULL, &census, err) < 0)
		return -1;
	size = strlen(text) + census.long_integers * strlen(DISGUISE);
	if (check_room(name, size * (1 + (census.long_integers > 0) + !is_ascii(text)), &census,
		       err) < 0)
		return -1;
	if (census.long_integers) {
		disguised = malloc(size + 1);
		if (!disguised)
			return error_oom(err);
		scan(name, text, disguised, &census, err);
	}
	if (parse_strictly(name, disguised ? disguised : text, size, ret, err) < 0)
		return -1;
	if (disguised)
		json_c_visit(*ret, 0, unmask, NULL);
	return 0;
}

int document_read(const char *name, int fd, json_object **ret, struct error *err)
{
	AUTO_FREE char *text = NULL;
	ssize_t size = file_read_all(fd, DOCUMENT_MAX_BYTES, &text);

	if (size < 0 && errno == EFBIG)
		return error_raise(err, REASON_TOO_LARGE, "make it smaller",
				   "%s is larger than %d MiB", name, DOCUMENT_MAX_BYTES >> 20);
	if (size < 0)
		return error_raise(err, REASON_FILE, NULL, "cannot read %s: %m", name);
	return document_parse(name, text, size, ret, err);
}

int document_load(const char *path, json_object **ret, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_raise(err, REASON_ARGUMENT, "check the path", "cannot open %s: %m",
				   path);
	return document_read(path, fd, ret, err);
}

const char *document_text(json_object *document)
{
	/* json-c leaves out what it has no room for and carries on, so errno alone tells. */
	errno = 0;

	const char *text = json_object_to_json_string_ext(document, JSON_C_TO_STRING_NOSLASHESCAPE);

	return errno == ENOMEM ? NULL : text;
}

int document_save(const char *path, json_object *document, struct error *err)
{
	const char *text = document_text(document);
	AUTO_FREE char *draft = NULL;
	struct stat st;

	if (!text || asprintf(&draft, "%s.fpgalease", path) < 0) {
		draft = NULL;
		return error_oom(err);
	}
	if (stat(path, &st) < 0 ||
	    file_replace(path, text,
			 (struct replacement){
				 .mode = st.st_mode & 0777, .owner = &st, .draft = draft }) < 0)
		return error_raise(err, REASON_FILE, "the bundle must be writable",
				   "cannot replace %s: %m", path);
	return 0;
}

json_object *document_field(json_object *object, const char *key, enum json_type type)
{
	json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

const char *document_as_string(json_object *value)
{
	if (!json_object_is_type(value, json_type_string))
		return NULL;

	const char *text = json_object_get_string(value);

	return strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

const char *document_string(json_object *object, const char *key)
{
	return document_as_string(json_object_object_get(object, key));
}

size_t document_count(json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}
