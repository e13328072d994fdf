/* SPDX-License-Identifier: Apache-2.0 */
/* For our own callers of the public library. */
#pragma once

#include "fpgalease/fpgalease.h"
#include "util/error.h"
#include "util/text.h"

/* How a job names its IP. The library does not read it; its callers do. */
#define IP_VARIABLE "REQUESTED_FPGA_IP_ID"

#define AUTO_RESULT CLEANUP(result_free_at)
#define AUTO_REQUEST CLEANUP(request_free_at)

static inline void result_free_at(struct fpgalease_result **result)
{
	fpgalease_result_free(*result);
}

static inline void request_free_at(struct fpgalease_request **request)
{
	fpgalease_request_free(*request);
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

/* Returns 0 for FPGALEASE_OK. For another code it copies the handle's error, and returns -1. */
static inline int library_check(const struct fpgalease *handle, enum fpgalease_code code,
				struct error *err)
{
	if (code == FPGALEASE_OK)
		return 0;
	*err = (struct error){ .code = code,
			       .reason = reason_of_word(fpgalease_error_reason(handle)),
			       .retry_after_s = fpgalease_retry_after(handle) };
	TEXT_COPY(err->message, fpgalease_error_message(handle));
	TEXT_COPY(err->remedy, fpgalease_error_remedy(handle));
	return -1;
}

/* Runs the statement that follows with `item` set to each item of a result's list. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared */
#define FOR_EACH(item, result, list)                                                               \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)               \
		for (const struct fpgalease_result *item;                                          \
		     (item = fpgalease_result_item(fpgalease_result_field(result, list),           \
						   item##_index));                                 \
		     item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */
