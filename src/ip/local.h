/* SPDX-License-Identifier: Apache-2.0 */
/* Taking an image from a file on this node: a repository's, or a user's own. */
#pragma once

#include "ip/proof.h"
#include "ip/search.h"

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
