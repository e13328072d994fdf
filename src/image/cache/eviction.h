/* SPDX-License-Identifier: Apache-2.0 */
/* Keeping the cache within cache_size and its disk, and free of what dead processes left. */
#pragma once

#include "image/cache/cache.h"

struct removed {
	uint64_t images, bytes;
};

/* How much the cache holds. Works without root. */
int eviction_count(const struct config *config, uint64_t *images, uint64_t *bytes,
		   struct error *err);
/* Drops the least recently used images until the rest fit cache_size. Pinned ones stay. */
void eviction_trim(const struct config *config, const struct observer *observer,
		   struct removed *removed);
/*
 * Allocates the first `size` bytes of the work file `fd`, so that no other fetch counts on the same
 * space. Drops images only if that frees enough. If it fails, it empties the file.
 */
int eviction_reserve(const struct config *config, int fd, uint64_t size,
		     const struct observer *observer, struct error *err);
/*
 * Removes records and work files that serve nothing. Unless `thorough`, it keeps each place's
 * last answer, and for a day the downloads that were cut off, so that they can be resumed.
 */
void eviction_sweep(const struct config *config, bool thorough, struct removed *removed);
/* Drops every image that is not pinned, except those named in `keep`. */
int eviction_drop_others(const struct config *config, const struct text_list *keep,
			 const struct observer *observer, struct removed *removed,
			 struct error *err);
