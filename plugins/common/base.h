/* SPDX-License-Identifier: Apache-2.0 */
/* Short names for what every plugin writes often. */
#pragma once

#include "fpgalease/plugin.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define IGNORED __attribute__((unused))
#define FORMATS(at) __attribute__((format(printf, at, (at) + 1)))

/* Macros that end in the status, so that compilers and analysers see it. */
#define fail_as(host, status, ...)                                                                 \
	({                                                                                         \
		(host)->fail(host, status, __VA_ARGS__);                                           \
		status;                                                                            \
	})
#define failed(host, ...) fail_as(host, FPGALEASE_PLUGIN_FAILED, __VA_ARGS__)
#define bad_image(host, ...) fail_as(host, FPGALEASE_PLUGIN_BAD_IMAGE, __VA_ARGS__)
#define out_of_memory(host) failed(host, "out of memory; free some and try again")

/* Runs `function` on the variable's address when it goes out of scope. */
#define SCOPED(function) __attribute__((cleanup(function)))
#define SCOPED_FD SCOPED(scoped_close)
#define SCOPED_MEMORY SCOPED(scoped_free)

static inline void scoped_close(const int *fd)
{
	int reason = errno;

	if (*fd >= 0)
		close(*fd);
	errno = reason;
}

static inline void scoped_free(void *variable)
{
	free(*(void **)variable);
}
