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
	 * A user gave the file on the command line, so it is taken to be ready unless a process on
	 * this machine is seen to write it.
	 */
	bool named;
};

/* Waits until nothing is writing the file. Fails with FPGALEASE_IO if a writer has stalled. */
int writers_wait(const struct writers_watch *watch, struct error *err);
