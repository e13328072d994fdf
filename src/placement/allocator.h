/* SPDX-License-Identifier: Apache-2.0 */
/* Placement: boards and a request in, a choice out. No I/O, no clock, no state of its own. */
#pragma once

#include "placement/demand.h"

#include <stdbool.h>

/* Images are known by a hash of their IP id; 0 is none. Types are indexes. */
struct candidate {
	size_t type;
	uint64_t image;     /* what it carries; 0 if it is empty or its contents are unknown */
	bool free;          /* may be chosen. The others count as copies of their image. */
	bool reusable;      /* this caller, asking for that image, would skip programming */
	bool spared;        /* may be chosen only where it needs no programming */
	bool breaks_card;   /* its card is whole, so it is chosen last unless it saves a load */
	int numa_node;      /* -1 if unknown */
	int64_t free_since; /* lower is longer ago; ties go to the lower index */
};

/* Several wants may be of one type. */
struct want {
	size_t type;
	size_t count;
	uint64_t image; /* 0: as they are */
};

struct shortfall {
	size_t type;
	size_t wanted;
	size_t usable; /* free boards that could have been chosen */
	size_t spared; /* free boards that could not, because they are spared */
};

/*
 * Chooses exactly the boards wanted, or none. `demand` is indexed by type; entries of types that
 * are not wanted are not read. `chosen` has room for the sum of the counts, and gets indexes of
 * candidates, want by want. Returns 0; 1 after filling *shortfall; -1 when out of memory.
 */
int allocator_choose(const struct candidate *candidates, size_t candidate_count,
		     const struct want *wants, size_t want_count,
		     const struct demand *const *demand, size_t *chosen,
		     struct shortfall *shortfall);
