/* SPDX-License-Identifier: Apache-2.0 */
/* Device tree overlays, in memory. */
#pragma once

#include "common/bytes.h"

#define OVERLAY_LIMIT (1 << 20)

struct overlay {
	void *tree; /* NULL for none */
	size_t size;
	bool programs; /* names an image, which the kernel loads before it adds the devices */
};

/*
 * A copy of a site's overlay in which the image that it names, if any, is `firmware`.
 * These return NULL, or else what is wrong.
 */
const char *overlay_adopt(struct bytes file, const char *firmware, struct overlay *ret);
/* One that does nothing but load `firmware` into the region at that path of the device tree. */
const char *overlay_make(const char *region, const char *firmware, struct overlay *ret);
void overlay_done(struct overlay *overlay);
