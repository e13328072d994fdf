/* SPDX-License-Identifier: Apache-2.0 */
/* The files of sums beside an image, and the digest that they expect of it. */
#pragma once

#include "image/cache/cached_image.h"
#include "image/search/sums.h"

#define SIGNATURE_NAME "SHA256SUMS.sig"
#define SIGNATURE_MAX_BYTES ((size_t)16 << 10)

/* A small file in memory. `data` is NULL if there is no such file. */
struct blob {
	char *data;
	size_t size;
};

struct sums_files {
	char where[PATH_MAX]; /* the path or address of the sums */
	struct blob sums, signature;
};

struct expected {
	struct sum sum; /* all "" if any digest will do */
	char signer[SIGNER_SIZE];
};

#define AUTO_SUMS_FILES CLEANUP(sums_files_done)
void sums_files_done(struct sums_files *files);

/* Takes a digest, or a name in the cache. */
bool expected_accepts(const struct expected *expected, const char *sha256);
/* `source` and `where` name the image and its sums, for the message. */
int expected_check(const struct expected *expected, const char *source, const char *where,
		   const char *sha256, struct error *err);
