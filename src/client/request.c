/* SPDX-License-Identifier: Apache-2.0 */
#include "client/request.h"

#include "util/duration.h"

#include <inttypes.h>
#include <string.h>

#define MAX_FLAGS 2048
#define MAX_VALUE_SIZE 16384
#define MAX_DURATION_MS (3650 * DAY_MS)

struct fpgalease_request *fpgalease_request_new(void)
{
	return calloc(1, sizeof(struct fpgalease_request));
}

void fpgalease_request_free(struct fpgalease_request *request)
{
	if (!request)
		return;
	EACH (flag, *request) {
		free(flag->key);
		free(flag->value);
	}
	free(request->items);
	free(request);
}

void fpgalease_request_add(struct fpgalease_request *request, const char *key, const char *value)
{
	if (!request || request->fault)
		return;
	if (!key || !value) {
		request->fault = REQUEST_HAS_NULL;
	} else if (strchr(key, '=')) {
		request->fault = REQUEST_BAD_KEY;
	} else if (request->count == MAX_FLAGS || strlen(key) + strlen(value) > MAX_VALUE_SIZE) {
		request->fault = REQUEST_TOO_LARGE;
	} else {
		struct flag *flag = APPEND(request->items, request->count);

		if (!flag || !(flag->key = strdup(text_equal(key, "lease") ? "container" : key)) ||
		    !(flag->value = strdup(value)))
			request->fault = REQUEST_NO_MEMORY;
	}
}

void fpgalease_request_cancel(struct fpgalease_request *request)
{
	if (request)
		atomic_store(&request->cancelled, true);
}

/* Returns what follows the key in the list, or NULL. */
static const char *find_key(const char *keys, const char *key)
{
	while (*keys) {
		size_t length = strcspn(keys, "* ");

		if (length == strlen(key) && strncmp(keys, key, length) == 0)
			return keys + length;
		keys += length + strspn(keys + length, "* ");
	}
	return NULL;
}

int request_check_whole(const struct fpgalease_request *request, struct error *err)
{
	if (!request || request->fault == REQUEST_WHOLE)
		return 0;
	if (request->fault == REQUEST_NO_MEMORY)
		return error_oom(err);
	if (request->fault == REQUEST_HAS_NULL)
		return error_raise(err, REASON_ARGUMENT, NULL, "a request's key or value is NULL");
	if (request->fault == REQUEST_BAD_KEY)
		return error_raise(err, REASON_ARGUMENT, "give the key and the value separately",
				   "a request's key has an = in it");
	return error_raise(
		err, REASON_TOO_LARGE,
		REMEDY("the limits are %d flags of %d bytes each", MAX_FLAGS, MAX_VALUE_SIZE),
		"the request is too large");
}

int request_check(const struct fpgalease_request *request, const char *command, const char *keys,
		  struct error *err)
{
	if (!request)
		return 0;
	if (request_check_whole(request, err) < 0)
		return -1;
	EACH (flag, *request) {
		const char *after = find_key(keys, flag->key) ?: find_key("verbose", flag->key);

		if (!after)
			return error_raise(err, REASON_ARGUMENT,
					   REMEDY("see fpgalease %s --help", command),
					   "%s takes no --%.40s", command, flag->key);
		if (*after != '*' && !text_equal(request_text(request, flag->key), flag->value))
			return error_raise(err, REASON_ARGUMENT, "give it once",
					   "--%s is given twice with different values", flag->key);
	}
	return 0;
}

const char *request_next(const struct fpgalease_request *request, const char *key, size_t *cursor)
{
	while (request && *cursor < request->count) {
		const struct flag *flag = &request->items[(*cursor)++];

		if (text_equal(flag->key, key))
			return flag->value;
	}
	return NULL;
}

const char *request_text(const struct fpgalease_request *request, const char *key)
{
	return request_next(request, key, &(size_t){ 0 });
}

/* The flag by the name that --help shows first. */
static const char *flag_name(const char *key)
{
	return text_equal(key, "container") ? "lease" : key;
}

static int reject(const char *key, const char *value, const char *rule, struct error *err)
{
	return error_raise(err, REASON_ARGUMENT, REMEDY("give %s", rule),
			   "--%s \"%.80s\" is not valid", flag_name(key), value);
}

int request_switch(const struct fpgalease_request *request, const char *key, bool *ret,
		   struct error *err)
{
	const char *value = request_text(request, key);

	if (value && !text_equal(value, "true") && !text_equal(value, "false"))
		return reject(key, value, "true or false", err);
	if (value)
		*ret = text_equal(value, "true");
	return 0;
}

int request_number(const struct fpgalease_request *request, const char *key, int64_t min,
		   int64_t max, int64_t *ret, struct error *err)
{
	const char *value = request_text(request, key);
	uint64_t number;
	char rule[80];

	if (!value)
		return 0;
	if (text_to_unsigned(value, max, &number) && (int64_t)number >= min) {
		*ret = number;
		return 0;
	}
	TEXT_FORMAT(rule, "a whole number from %" PRId64 " to %" PRId64, min, max);
	return reject(key, value, rule, err);
}

int request_seconds(const struct fpgalease_request *request, const char *key, int64_t *ret_ms,
		    struct error *err)
{
	const char *value = request_text(request, key);

	if (value && !duration_parse_or_seconds(value, ret_ms))
		return reject(key, value, "seconds, such as 30 or 0.5, or a time such as 10m", err);
	return 0;
}

int request_duration(const struct fpgalease_request *request, const char *key, int64_t *ret_ms,
		     struct error *err)
{
	const char *value = request_text(request, key);

	if (value && (!duration_parse(value, ret_ms) || *ret_ms == 0 || *ret_ms > MAX_DURATION_MS))
		return reject(key, value, DURATION_RULE, err);
	return 0;
}

int request_id(const struct fpgalease_request *request, const char *key, const char **ret,
	       struct error *err)
{
	const char *value = request_text(request, key);

	if (value && !text_is_id(value))
		return reject(key, value, TEXT_ID_RULE, err);
	if (value)
		*ret = value;
	return 0;
}

int request_label(const struct fpgalease_request *request, const char *key, const char **ret,
		  struct error *err)
{
	const char *value = request_text(request, key);
	char printable[ID_SIZE];

	if (!value)
		return 0;
	TEXT_COPY(printable, value);
	text_make_printable(printable);
	if (!*value || !text_equal(printable, value))
		return reject(key, value, "1 to 255 bytes of printable text", err);
	*ret = value;
	return 0;
}

int request_require(const struct fpgalease_request *request, const char *key, struct error *err)
{
	if (!request_text(request, key))
		return error_raise(err, REASON_ARGUMENT, "give it", "--%s is missing",
				   flag_name(key));
	return 0;
}
