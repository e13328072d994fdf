/* SPDX-License-Identifier: Apache-2.0 */
/* Unpacking a gzipped image, with zlib. */
#pragma once

#include "config/config.h"
#include "util/observer.h"

struct gzip_file {
	const struct config *config;
	const struct observer *observer;
	const char *path; /* for messages */
	int fd;           /* read from its start, wherever its offset is */
};

typedef int gzip_write_fn(void *data, const void *bytes, size_t size, struct error *err);

/*
 * Fails with FPGALEASE_BAD_IMAGE unless the whole file is gzip's, and unpacks to between one byte
 * and max_image_size. It writes no more than that.
 */
int gzip_unpack(const struct gzip_file *file, gzip_write_fn *write, void *data, struct error *err);
/* The same into a temporary file. */
int gzip_unpack_to(const struct gzip_file *file, int fd, struct error *err);
