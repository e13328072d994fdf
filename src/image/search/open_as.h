/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "util/account.h"
#include "util/observer.h"

#include <sys/stat.h>

/*
 * open_regular() with the rights of `account` and no others; NULL means ours. The caller's own ids
 * never change, so other threads are safe. Fails with errno, which may be ECANCELED or ETIMEDOUT.
 */
int open_as(const struct account *account, const char *path, int64_t timeout_ms,
	    const struct observer *observer, struct stat *st);
