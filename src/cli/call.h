/* SPDX-License-Identifier: Apache-2.0 */
/* One use of the command: its arguments, its way to the library, and what it will answer. */
#pragma once

#include "cli/arguments.h"
#include "util/result.h"
#include "util/text.h"

#include <json.h>

#define IP_VARIABLE "REQUESTED_FPGA_IP_ID"
#define EXIT_RUN_FAILED 125

struct call {
	struct arguments arguments;
	struct fpgalease *handle;
	struct fpgalease_request *request; /* the flags that are the library's */
	FILE *out;                         /* the answer as text, kept until the command is done */
	char *text;
	size_t text_size;
	const char *output; /* the file that the text goes to, or NULL */
	char *json;         /* the answer for --json; without one it is {"text": …} */
	int exit_status;    /* of a command that has an answer */
	struct error err;
};

#define AUTO_JSON CLEANUP(json_release_at)

static inline void json_release_at(struct json_object **object)
{
	json_object_put(*object);
}

static inline const char *text_or(const struct fpgalease_result *result, const char *name,
				  const char *otherwise)
{
	return fpgalease_result_text(result, name) ?: otherwise;
}

static inline bool field_is(const struct fpgalease_result *result, const char *name,
			    const char *text)
{
	return text_equal(fpgalease_result_text(result, name), text);
}

static inline size_t count_of(const struct fpgalease_result *result, const char *list)
{
	return fpgalease_result_count(fpgalease_result_field(result, list));
}

static inline const char *call_flag(const struct call *call, const char *name)
{
	return arguments_value(&call->arguments, name);
}

/* Makes the handle and the request. */
int call_connect(struct call *call);
void call_done(struct call *call);

/* One of the library's operations. */
int call_ask(struct call *call, const char *operation, const struct fpgalease_request *request,
	     struct fpgalease_result **result);
/* 0 for FPGALEASE_OK. Otherwise takes the library's error as the call's. */
int call_check(struct call *call, enum fpgalease_code code);

/* Set the answer for --json. The second takes the object over, and NULL as lack of memory. */
int call_answer(struct call *call, const struct fpgalease_result *result);
int call_answer_json(struct call *call, struct json_object *object);
/* Writes what has been answered so far to where it goes. */
int call_deliver(struct call *call);
/* Tells of call->err, and gives the exit status for it. */
int call_report_failure(struct call *call);

/*
 * Adds `value` to an object, or with a NULL key to a list. If either is NULL or memory runs out,
 * both are released and *parent becomes NULL, so that one check serves for many additions.
 */
void json_put(struct json_object **parent, const char *key, struct json_object *value);
/* Likewise; NULL text is null. */
void json_put_text(struct json_object **parent, const char *key, const char *text);
void json_put_decimal(struct json_object **parent, const char *key, double value, int places);
