/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A file's version is its inode, size and times. While that stays the same, its contents need not
 * be read again.
 */
#pragma once

#include "util/base.h"

#include <sys/stat.h>

#define FILE_VERSION_SIZE 112

/*
 * False for a date that a reproducible build gives to every file, whatever is in it: 1970 in a Nix
 * store, 1980 from a zip file, 1985 from npm. It takes seconds since the epoch.
 */
static inline bool file_date_is_real(int64_t date)
{
	return date >= 504921600; /* 1986 */
}

void file_version_of(const struct stat *st, char version[FILE_VERSION_SIZE]);
/* Whether the open file still has the version of `st`. */
bool file_is_unchanged(int fd, const struct stat *st);
/* Waits until any further write is certain to change the version. Call it before reading. */
void file_version_settle(const struct stat *st);

/* Opens a regular file for reading. It never opens a FIFO or a device: those fail with ENODEV. */
int open_regular(const char *path, struct stat *st);
