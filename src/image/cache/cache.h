/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The cache, in STATE_DIR/cache/v1. The last name is the format's version: a release that changes
 * the format takes another, so no release ever misreads what another wrote.
 *
 *   images/DIGEST.EXT  verified bytes. A shared flock on one is a pin.
 *   seals/DIGEST.EXT   the image's stamp when it was hashed. The seal's mtime is its last use.
 *   records/KEY        what a path, an address or an IP was last found to hold (record.h).
 *   work/KEY.*         a fetch's lock and its unfinished bytes (shared_fetch.h).
 *
 * Only images/ may be listed by others than root. Any file may be lost at the cost of a fetch.
 */
#pragma once

#include "image/image.h"

#include <sys/stat.h>

#define EXTENSION_SIZE 32
#define IMAGE_NAME_SIZE (SHA256_HEX_SIZE + EXTENSION_SIZE)

/* An empty path, which nothing opens, if it is too long. */
void cache_path(const struct config *config, const char *area, const char *name,
		char path[PATH_MAX]);
int cache_prepare(const struct config *config, struct error *err);
/* Describes errno as a failure to write to the cache. */
int cache_write_failed(const struct config *config, struct error *err);

/* "DIGEST.EXT" */
void cache_name(const char *sha256, const char *extension, char name[IMAGE_NAME_SIZE]);
const char *cache_name_of(const struct image *image);

/* Fills path, sha256, size and pin, if the image is there and untouched since it was hashed. */
bool cache_pin(const struct config *config, const char *name, struct image *ret);
/* The same, but hashes an image that was touched, and drops it if it is wrong. 1: not there. */
int cache_recover(const struct config *config, const char *name, const struct observer *observer,
		  struct image *ret, struct error *err);
/* Moves the verified file `from` in, or removes it if the cache has those bytes, and pins them. */
int cache_insert(const struct config *config, const char *from, const char *name,
		 const struct observer *observer, struct image *ret, struct error *err);
/* False if it is pinned, or gone. */
bool cache_remove(const struct config *config, const char *name);
bool cache_is_pinned(const struct config *config, const char *name);
