/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where an image has no SHA256SUMS beside it, its digest may still be published: at the top of the
 * repository, or in a file of another name. The image must match all of those.
 */
#pragma once

#include "image/search/expected.h"

/* What follows an image's name in the name of a file that holds its digest alone. */
#define OWN_SUM_SUFFIXES ".sha256", ".sha256sum"

struct other_sums {
	const char *directory; /* the type's, or "" for an image at the top */
	const char *name;      /* of the image */
	/* Sets `where`, and reads that file of the repository into `sums` if it exists. */
	int (*read)(const void *data, const char *directory, const char *name,
		    struct sums_files *ret, struct error *err);
	const void *data;
	bool skip_other_names; /* looks only for a SHA256SUMS at the top */
	bool found;            /* set if any of the sums is about the image */
};

/*
 * Fails unless every such file accepts `sha256`. With NULL, they only have to list the image. If
 * read() gives anything but 0, that is returned.
 */
int other_sums_check(struct other_sums *search, const char *sha256, struct error *err);
