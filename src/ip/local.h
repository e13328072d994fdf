/* SPDX-License-Identifier: Apache-2.0 */
/* Taking an image from a file on this node: a repository's, or a user's own. */
#pragma once

#include "ip/proof.h"
#include "ip/search.h"

#define LOCAL_KEY_FORMAT "file %s" /* of the record of a repository's file */

struct local_file {
	const char *path, *extension;
	const struct account *reader; /* whose rights it is read with; NULL: ours */
	bool from_user;
};

int local_take(const struct search *search, const struct local_file *file, struct image *ret,
	       struct error *err);
/* Reads the sums beside the file, and their signature if keys are set. */
int local_read_evidence(const struct search *search, const struct local_file *file,
			struct evidence *ret, struct error *err);
/* Describes errno as a failure to read `path`, which is the file or lies beside it. */
int local_unreadable(const struct local_file *file, const char *path, struct error *err);

/* The one of `extensions` that `path` ends in, whatever its letter case; or NULL. */
const char *extension_among(const char *path, const struct text_list *extensions);
