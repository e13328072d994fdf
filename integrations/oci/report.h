/* SPDX-License-Identifier: Apache-2.0 */
/* Messages, in the places where an engine looks for its runtime's. */
#pragma once

#include "util/error.h"

/* Takes --log, which may be NULL, and --log-format. */
void report_to(const char *log, bool json);
/* A fpgalease_log_fn. */
void report_log(void *data, int priority, const char *message);
/* Returns the exit status that goes with the error. */
int report_failure(const char *container, const struct error *err);
