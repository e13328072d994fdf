/* SPDX-License-Identifier: Apache-2.0 */
/* Small file operations. They return -1 with errno set. */
#pragma once

#include "util/base.h"

#include <sys/types.h>

/* Reads at most size - 1 bytes, terminates them and returns their number. */
ssize_t file_read_small(const char *path, char *buffer, size_t size);
/* The rest of `fd`, terminated, for the caller to free. EFBIG past `limit` bytes. */
ssize_t file_read_all(int fd, size_t limit, char **ret);
int file_write_all(int fd, const void *data, size_t size);
/* One write to a file that exists, as sysfs and cgroups want it. */
int file_write_text(const char *path, const char *text);
/* mkdir -p. Whatever the umask, the last directory gets `mode` and those above it 0755. */
int file_make_directories(const char *path, mode_t mode);
