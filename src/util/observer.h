/* SPDX-License-Identifier: Apache-2.0 */
/* Callbacks by which a long operation reports progress, and learns that it was cancelled. */
#pragma once

#include "util/base.h"

#include <syslog.h>

struct vendor_call;

/* How much is logged of the calls to plugins and tools. */
enum verbosity {
	VERBOSE_OFF,
	VERBOSE_FOR_USER, /* without tools' arguments and errors' texts, which may hold secrets */
	VERBOSE_FOR_ROOT,
};

/* Any callback, and the observer itself, may be NULL. */
struct observer {
	void (*log)(void *data, int priority, const char *message);
	void (*progress)(void *data, const char *step, const char *subject, uint64_t done,
			 uint64_t total);
	/* Cheap: ask it at least every 50 ms while waiting. */
	bool (*cancelled)(void *data);
	void *data;
	enum verbosity verbosity;
	/* Is shown each call to a plugin when it has ended. */
	void (*watch)(void *watcher, const struct vendor_call *call);
	void *watcher;
};

void observer_log(const struct observer *observer, int priority, const char *format, ...)
	PRINTF_LIKE(3, 4);
void observer_progress(const struct observer *observer, const char *step, const char *subject,
		       uint64_t done, uint64_t total);
bool observer_cancelled(const struct observer *observer);
