/* SPDX-License-Identifier: Apache-2.0 */
/* One run of the command: its arguments, its library handle, and the answer that it will print. */
#pragma once

#include "cli/arguments.h"
#include "util/builder.h"
#include "util/result.h"
#include "util/text.h"

#define EXIT_RUN_FAILED 125

struct call {
	struct arguments arguments;
	struct fpgalease *handle;
	struct fpgalease_request *request; /* the flags that are passed on to the library */
	FILE *out;                         /* the answer as text, kept until the command is done */
	char *text;
	size_t text_size;
	const char *output; /* the file that the text goes to, or NULL */
	char *json;         /* the answer for --json; without one it is {"text": …} */
	int exit_status;    /* used if the command does not fail */
	struct error err;
};

static inline const char *call_flag(const struct call *call, const char *name)
{
	return arguments_value(&call->arguments, name);
}

/* The id that the command line or the environment gives, or NULL. */
const char *call_lease(const struct call *call);
/* Makes the handle and the request. */
int call_connect(struct call *call);
void call_done(struct call *call);

/* Runs one of the library's operations. */
int call_ask(struct call *call, const char *operation, const struct fpgalease_request *request,
	     struct fpgalease_result **result);
/* Returns 0 for FPGALEASE_OK. Otherwise copies the library's error to call->err and returns -1. */
int call_check(struct call *call, enum fpgalease_code code);

/* Each sets the answer for --json. The second one finishes the builder. */
int call_answer(struct call *call, const struct fpgalease_result *result);
int call_answer_json(struct call *call, struct builder *answer);
/* Writes the answer so far to standard output, or to the file call->output. */
int call_deliver(struct call *call);
/* Prints and logs call->err, and returns the exit status for it. */
int call_report_failure(struct call *call);
