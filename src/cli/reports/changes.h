/* SPDX-License-Identifier: Apache-2.0 */
/* `status --since`. */
#pragma once

#include "cli/call.h"

/* Sleeps until the result of "status" has another revision than `known`, and gives that result. */
int changes_await(struct call *call, const char *known, struct fpgalease_result **ret);
