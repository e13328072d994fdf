/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A repository's directory, locked for writing. Files appear in it whole or not at all. Its own
 * files have fixed hidden names, so the next writer clears away what a killed one left.
 */
#pragma once

#include "config/config.h"
#include "image/search/sums.h"
#include "util/observer.h"
#include "util/text.h"

#include <sys/stat.h>

struct repository_writer {
	const char *path;
	const struct observer *observer;
	int directory, lock, image;
	struct stat original; /* of the file that `image` is a copy of */
};

#define REPOSITORY_WRITER_CLOSED                                                                   \
	{                                                                                          \
		.directory = -1, .lock = -1, .image = -1                                           \
	}

/* Makes the directory if need be, and waits for other writers. */
int repository_writer_open(struct repository_writer *writer, const char *path,
			   const struct observer *observer, struct error *err);
void repository_writer_close(struct repository_writer *writer);
bool repository_writer_has(const struct repository_writer *writer, const char *name);

/* Copies an image in, still hidden, and hashes the copy. */
int repository_writer_copy(struct repository_writer *writer, int from, const struct stat *st,
			   char sha256[SHA256_HEX_SIZE], struct error *err);
/* Whether the file `name` can be read by some who cannot read the image's original. */
bool repository_writer_is_more_readable(const struct repository_writer *writer, const char *name);
/* Nobody but root can read the copy who cannot read its original. */
int repository_writer_put_image(struct repository_writer *writer, const char *name,
				struct error *err);
/* Writes `sums` as SHA256SUMS, with `sum` for the file `name`; or with NULL, without that file. */
int repository_writer_put_sum(struct repository_writer *writer, const struct sums *sums,
			      const char *name, const struct sum *sum, struct error *err);
/* After the sums have changed: warns that they must be signed again, if they are signed at all. */
void repository_writer_ask_to_sign(const struct repository_writer *writer,
				   const struct config *config);
/* 1 if it has removed the file, and 0 if there is none. */
int repository_writer_remove(struct repository_writer *writer, const char *name, struct error *err);
