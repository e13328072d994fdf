/* SPDX-License-Identifier: Apache-2.0 */
/* Small file operations. They return -1 with errno set. */
#pragma once

#include "util/base.h"

#include <sys/stat.h>

/* Reads at most size - 1 bytes, adds a NUL, and returns how many were read. */
ssize_t file_read_small(const char *path, char *buffer, size_t size);
/*
 * Reads the rest of `fd` into a string that the caller frees. Fails with EFBIG past `limit` bytes.
 */
ssize_t file_read_all(int fd, size_t limit, char **ret);
int file_write_all(int fd, const void *data, size_t size);
/* Writes to a file that must already exist, such as one in sysfs or in a cgroup. */
int file_write_text(const char *path, const char *text);
/* mkdir -p. Whatever the umask, the last directory gets `mode` and those above it 0755. */
int file_make_directories(const char *path, mode_t mode);

struct replacement {
	mode_t mode;              /* of the new file, whatever the umask */
	const struct stat *owner; /* gives it this owner and group where the caller may; or NULL */
	bool sync;                /* puts its contents on the disk before it takes the name */
	/*
	 * The path that is written first and then renamed. Writers that hold a lock give a fixed
	 * one, so that what a killed writer left is gone after the next. With NULL, the name is
	 * unique, hidden, and without an extension that a metrics collector would pick up.
	 */
	const char *draft;
};

/* Makes or replaces a file. A reader sees the old contents or the new, and never a part. */
int file_replace(const char *path, const char *text, struct replacement how);
