/* SPDX-License-Identifier: Apache-2.0 */
/* SHA256SUMS, as sha256sum, BSD's sha256, openssl dgst, certutil and Get-FileHash write it. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#define SUMS_NAME "SHA256SUMS"
#define SUMS_MAX_BYTES ((size_t)4 << 20)

struct sum {
	char sha256[SHA256_HEX_SIZE];
	char replaced[SHA256_HEX_SIZE]; /* also right while ip add replaces the file; or "" */
};

struct sums {
	const char *where; /* their path or address, for messages */
	const char *bytes;
	size_t size;
	const char *directory; /* only names in a directory of this name count; or NULL */
};

/*
 * What the sums list for the file `name`. Fails with FPGALEASE_BAD_IMAGE if they list nothing for
 * it, or digests that differ.
 */
int sums_find(const struct sums *sums, const char *name, struct sum *ret, struct error *err);
/* For a file that is about `name` alone: its only digest counts, under any name or none. */
int sums_find_own(const struct sums *sums, const char *name, struct sum *ret, struct error *err);

/* `name` is without its directory; `exact` says that it was written so. */
typedef int sums_each_fn(void *data, const char *name, bool exact, const char *sha256,
			 struct error *err);
int sums_each(const struct sums *sums, sums_each_fn *each, void *data, struct error *err);
int sums_count(const struct sums *sums, size_t *ret, struct error *err);

/*
 * The sums as UTF-8, with `sum`, or with NULL nothing, in place of what they said of `name`. The
 * caller frees *ret.
 */
int sums_replace(const struct sums *sums, const char *name, const struct sum *sum, char **ret,
		 struct error *err);
