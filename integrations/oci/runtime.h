/* SPDX-License-Identifier: Apache-2.0 */
/* The runtime that is wrapped: finding it, and running it as if we were not there. */
#pragma once

#include "util/error.h"

#include <limits.h>
#include <signal.h>

/* `configured` is a name, a path, or NULL for runc or else crun. Never this program. */
int runtime_find(const char *configured, char path[PATH_MAX], struct error *err);
/*
 * For when the configuration cannot be read: finds the runtime that keeps the state of `id` under
 * `root`. Either may be NULL.
 */
int runtime_guess(const char *root, const char *id, char path[PATH_MAX], struct error *err);

/* Becomes the runtime, or fails. argv[0] is replaced. */
int runtime_exec(const char *path, char **argv, struct error *err);

struct child {
	pid_t pid;
	int status; /* as a shell gives it */
};

/* Starts it. From here on signals are blocked, and passed on while it is waited for. */
int runtime_start(const char *path, char **argv, struct child *ret, struct error *err);
/* Whether it has ended. A negative time has no limit. */
bool runtime_wait(struct child *child, int timeout_ms);
/* Starts the runtime and waits for it. Returns its exit status, or -1. */
int runtime_run(const char *path, char **argv, struct error *err);
