/* SPDX-License-Identifier: Apache-2.0 */
/* Callbacks by which a long operation reports progress, and learns that it was cancelled. */
#pragma once

#include "util/base.h"

#include <syslog.h>

/* Any callback, and the observer itself, may be NULL. */
struct observer {
	void (*log)(void *data, int priority, const char *message);
	void (*progress)(void *data, const char *step, const char *subject, uint64_t done,
			 uint64_t total);
	/* Cheap: ask it at least every 50 ms while waiting. */
	bool (*cancelled)(void *data);
	void *data;
};

void observer_log(const struct observer *observer, int priority, const char *format, ...)
	PRINTF_LIKE(3, 4);
void observer_progress(const struct observer *observer, const char *step, const char *subject,
		       uint64_t done, uint64_t total);
bool observer_cancelled(const struct observer *observer);
