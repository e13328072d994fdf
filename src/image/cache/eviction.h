/* SPDX-License-Identifier: Apache-2.0 */
/* Keeping the cache within cache_size and its disk, and free of what dead processes left. */
#pragma once

#include "image/cache/cache.h"

struct removed {
	uint64_t images, bytes;
};

/* Drops the least recently used images until the rest fit cache_size. Pinned ones stay. */
void eviction_trim(const struct config *config, struct removed *removed);
/* Sees that the disk can take `bytes` more, dropping images only if that is enough. */
int eviction_make_room(const struct config *config, uint64_t bytes, struct error *err);
/*
 * Removes records and work files that serve nothing. Unless `thorough`, it keeps routes, and for
 * a day the downloads that were cut off, to be resumed.
 */
void eviction_sweep(const struct config *config, bool thorough, struct removed *removed);
/* Drops every image that is not pinned, except those named in `keep`. */
int eviction_drop_others(const struct config *config, const struct text_list *keep,
			 struct removed *removed, struct error *err);
