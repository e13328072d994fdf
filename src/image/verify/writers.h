/* SPDX-License-Identifier: Apache-2.0 */
/* Telling a file that is whole from one that cp or scp is still writing. */
#pragma once

#include "config/config.h"
#include "util/observer.h"

struct writers_watch {
	const struct config *config;
	const struct observer *observer;
	const char *path; /* for messages */
	int fd;           /* open for reading only */
	/*
	 * Somebody has just named the file, and so says that it is ready. Only a writer that is
	 * certain to exist is waited for, and not one that may be on another machine.
	 */
	bool named;
};

/* Waits until nothing is writing the file. Fails with FPGALEASE_IO if a writer has stalled. */
int writers_wait(const struct writers_watch *watch, struct error *err);
