/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The cache, in STATE_DIR/cache/v1. The last name is the format's version: a release that changes
 * the format takes another, so no release ever misreads what another wrote.
 *
 *   images/DIGEST.EXT  verified bytes. A shared flock on one, a "pin", keeps it from eviction.
 *   seals/DIGEST.EXT   the verified mark: the version (file_version.h) that the image had when it
 *                      was hashed. The mark's mtime is the image's last use.
 *   records/KEY        what a path, an address or an IP was last found to hold (record.h).
 *   work/KEY.*         a fetch's lock and its unfinished bytes (shared_fetch.h).
 *
 * Only images/ may be listed by others than root. Any file may be lost at the cost of a fetch.
 */
#pragma once

#include "config/config.h"
#include "image/cache/cached_image.h"
#include "util/observer.h"

#include <sys/stat.h>

#define EXTENSION_SIZE 32
#define IMAGE_NAME_SIZE (SHA256_HEX_SIZE + EXTENSION_SIZE)

/* Gives "", which cannot be opened, if the path would be too long. */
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

typedef int cache_digest_fn(int fd, const char *path, const struct observer *observer,
			    char sha256[SHA256_HEX_SIZE], struct error *err);
/*
 * Like cache_pin(), but hashes an image that has changed since it was verified, and drops it if it
 * is wrong. Returns 1 if the cache does not have the image.
 */
int cache_recover(const struct config *config, const char *name, cache_digest_fn *digest,
		  const struct observer *observer, struct image *ret, struct error *err);
/*
 * Moves the verified file `from`, which is open as `fd`, into the cache and pins it. If the cache
 * has those bytes already, it pins them and leaves the file.
 */
int cache_insert(const struct config *config, const char *from, int fd, const char *name,
		 const struct observer *observer, struct image *ret, struct error *err);
/* False if it is pinned, or gone. */
bool cache_remove(const struct config *config, const char *name, const struct observer *observer);
bool cache_is_pinned(const struct config *config, const char *name);

/*
 * Locks one of the cache's directories until the descriptor is closed. Gives up after two
 * seconds, since the holder may be stopped, or when cancelled, with -1 and errno.
 */
int cache_lock(const struct config *config, const char *area, const struct observer *observer);
