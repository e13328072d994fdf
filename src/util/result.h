/* SPDX-License-Identifier: Apache-2.0 */
/* For our own callers of the public library. */
#pragma once

#include "fpgalease/fpgalease.h"
#include "util/base.h"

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

/* Runs the statement that follows with `item` set to each item of a result's list. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared */
#define FOR_EACH(item, result, list)                                                               \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)               \
		for (const struct fpgalease_result *item;                                          \
		     (item = fpgalease_result_item(fpgalease_result_field(result, list),           \
						   item##_index));                                 \
		     item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */
