/* SPDX-License-Identifier: Apache-2.0 */
/* Which image to load ahead of demand, and on which idle board. No I/O, clock or state. */
#pragma once

#include "placement/demand.h"

#include <stdbool.h>

/* Images are known as in allocator.h. */
struct idle_board {
	uint64_t image; /* 0 if it is empty or its contents are unknown */
	bool may_load;  /* the others only count as copies of their image */
};

struct load_choice {
	size_t board, image; /* indexes */
};

/*
 * Finds the load that most raises the chance that the next request needs none. Returns false if
 * none is worth its cost. While the demand stays the same, repeated choices come to an end.
 */
bool ahead_choose(const struct demand *demand, const struct idle_board *boards, size_t board_count,
		  const uint64_t *images, size_t image_count, struct load_choice *ret);
