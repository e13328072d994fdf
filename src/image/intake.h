/* SPDX-License-Identifier: Apache-2.0 */
/* An image on its way into the cache: written to a work file, and hashed as it is written. */
#pragma once

#include "image/flight.h"

struct intake {
	struct flight *flight;
	const char *ip, *source; /* for progress, and for messages */
	const char *extension;
	bool called_page; /* its server said that it is a web page */
	char path[PATH_MAX];
	int fd;
	struct digest *digest;
	uint64_t size, total; /* so far, and in the end (0 if not known) */
	uint64_t room;        /* the size that the disk was seen to have space for */
	int64_t reported_ms;
	char sha256[SHA256_HEX_SIZE];
};

#define AUTO_INTAKE CLEANUP(intake_done)

/* Refuses an empty image, and one past max_image_size. */
int intake_check_size(const struct config *config, const char *source, uint64_t size,
		      struct error *err);

/* With `resume` it starts from what a process that was killed had downloaded. Takes a zeroed
 * intake. */
int intake_begin(struct intake *intake, struct flight *flight, const char *ip, const char *source,
		 const char *extension, bool resume, struct error *err);
void intake_done(struct intake *intake);

int intake_restart(struct intake *intake, struct error *err);
/* Fails early for an image that is too large for max_image_size or the disk. */
int intake_expect(struct intake *intake, uint64_t total, struct error *err);
int intake_write(struct intake *intake, const void *data, size_t size, struct error *err);
/* Tells the progress, unless it was told a moment ago. */
void intake_report(struct intake *intake);
/* Takes in a whole file, which had `size` bytes when last seen. */
int intake_copy(struct intake *intake, int fd, uint64_t size, struct error *err);

/* Refuses what is plainly no image, and sets sha256. */
int intake_finish(struct intake *intake, struct error *err);
/* Puts a finished image into the cache, pinned. */
int intake_commit(struct intake *intake, struct image *ret, struct error *err);
