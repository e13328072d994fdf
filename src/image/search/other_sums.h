/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where an image has no SHA256SUMS beside it, its digest may still be published: at the top of the
 * repository, or in a file of another name. Whatever is found there binds too.
 */
#pragma once

#include "image/search/expected.h"

struct other_sums {
	const char *directory; /* the type's, or "" for an image at the top */
	const char *name;      /* of the image */
	/* Reads a file of the repository into `where` and `sums`, which stays NULL if it is absent.
	 */
	int (*read)(const void *data, const char *directory, const char *name,
		    struct sums_files *ret, struct error *err);
	const void *data;
	bool skip_other_names; /* looks only for a SHA256SUMS at the top */
	bool found;            /* set if any of the sums is about the image */
};

/*
 * Fails unless all of them accept `sha256`, or with NULL, list the image. Passes on any result of
 * read() other than 0.
 */
int other_sums_check(struct other_sums *search, const char *sha256, struct error *err);
