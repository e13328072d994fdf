/* SPDX-License-Identifier: Apache-2.0 */
/* An image on its way into the cache: written to a work file, and hashed as it is written. */
#pragma once

#include "image/cache/shared_fetch.h"

struct incoming {
	struct shared_fetch *shared;
	const char *ip, *source; /* for progress, and for messages */
	const char *extension;
	bool called_page; /* its server said that it is a web page */
	bool gzipped; /* as the name of its source says; `size` and `sha256` are of the packed bytes
		       */
	char path[PATH_MAX];
	int fd;
	struct digest *digest;
	uint64_t size, total; /* so far, and in the end (0 if not known) */
	uint64_t room;        /* the size that has been reserved on the disk */
	int64_t reported_ms;
	char sha256[SHA256_HEX_SIZE];
};

#define AUTO_INCOMING CLEANUP(incoming_done)

/* With `resume`, it continues the file that a killed process left. */
int incoming_begin(struct incoming *incoming, struct shared_fetch *shared, const char *ip,
		   const char *source, const char *extension, bool resume, struct error *err);
void incoming_done(struct incoming *incoming);

int incoming_restart(struct incoming *incoming, struct error *err);
/* Fails early for an image that is too large for max_image_size or the disk. */
int incoming_expect(struct incoming *incoming, uint64_t total, struct error *err);
int incoming_write(struct incoming *incoming, const void *data, size_t size, struct error *err);
/* Tells the progress, unless it was told a moment ago. */
void incoming_report(struct incoming *incoming);
/* Takes in a whole file, which had `size` bytes when last seen. */
int incoming_copy(struct incoming *incoming, int fd, uint64_t size, struct error *err);

/* Refuses what is plainly no image, and sets sha256. */
int incoming_finish(struct incoming *incoming, struct error *err);
/* Puts a finished image into the cache, unpacked and pinned, and sets the record's `gzipped`. */
int incoming_commit(struct incoming *incoming, struct record *record, struct image *ret,
		    struct error *err);

/* fsync(), in steps short enough that a slow disk does not look like a hung one. */
int sync_in_steps(int fd, uint64_t size, const struct observer *observer);
