/* SPDX-License-Identifier: Apache-2.0 */
/* Verifying files that are on this node already. */
#pragma once

#include "image/search/local.h"

/*
 * Checks the file against its sums, and copies it into the cache unless it is there. Gives FOUND,
 * CHANGED or -1. `subject` is what the progress is reported for.
 */
int copy_file(const struct local_file *file, const struct file_state *state,
	      struct shared_fetch *shared, const char *subject, struct image *ret,
	      struct error *err);
