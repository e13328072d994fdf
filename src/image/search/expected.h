/* SPDX-License-Identifier: Apache-2.0 */
/* What the sums beside an image, and their signature, demand of it. */
#pragma once

#include "image/search/sums.h"
#include "image/verify/signature.h"

struct sums_files {
	char where[PATH_MAX]; /* the path or address of the sums */
	struct blob sums, signature;
};

struct expected {
	struct sum sum; /* all "" where nothing is demanded */
	char signer[SIGNER_SIZE];
};

#define AUTO_SUMS_FILES CLEANUP(sums_files_done)
void sums_files_done(struct sums_files *files);

/* Fails if no bytes at all could be loaded as the file `name`. */
int expected_from(const struct config *config, const struct sums_files *files, const char *name,
		  struct expected *ret, struct error *err);
/* Takes a digest, or a name in the cache. */
bool expected_accepts(const struct expected *expected, const char *sha256);
/* `source` and `where` name the image and its sums, for the message. */
int expected_check(const struct expected *expected, const char *source, const char *where,
		   const char *sha256, struct error *err);
