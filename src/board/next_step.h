/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a board needs next. These functions only look at their arguments: the board's record, what
 * is wanted of it, and what has been done to it so far. board/jobs.h carries the steps out.
 */
#pragma once

#include "node/images.h"

/* Where a lease's boards need different steps, the one that comes first here is taken first. */
enum board_step {
	STEP_POWER_CYCLE,
	STEP_RESET, /* through the plugin, for the board's holder */
	STEP_HEALTH,
	STEP_CHECK,               /* ask the plugin whether the wanted image fits the board */
	STEP_SCRUB,               /* the plugin's own scrub */
	STEP_LOOK_FOR_OWN_DESIGN, /* see whether the scrub left a user's own design in place */
	STEP_LOAD_SCRUB_IP,
	STEP_LOAD_AGAIN, /* load the IP that it carries, or else any, in place of a scrub */
	STEP_REFUSE,     /* nothing can remove what the last user left */
	STEP_READ_BACK,
	STEP_LOAD,
	STEP_READY,
};

struct board_goal {
	const struct type_config *type;
	bool can_scrub, can_read_back, has_exact_identity; /* of the type's plugin */
	const struct needed_image *image;                  /* NULL to take the board as it is */
	const char *user;                                  /* "" if the lease has none */
	bool changes_hands; /* false for a board that its holder is using already */
	bool reprogram;
	bool reset;           /* its holder asks for that */
	bool can_power_cycle; /* the file says how */
	bool health_unknown;  /* no bootstrap has checked it under this file and in this boot */
};

/* All zero at first. */
struct board_progress {
	enum {
		SCRUB_NOT_BEGUN,
		SCRUB_IN_DOUBT,   /* it succeeded, but may only have reset a user's own design */
		SCRUB_NEEDS_LOAD, /* only a load can finish it */
		SCRUB_FINISHED,
	} scrub;
	enum {
		READ_NOT_YET,
		READ_DONE,
		READ_FAILED,
		READ_IMPOSSIBLE,
	} read;
	enum {
		POWER_UNTOUCHED,
		POWER_CYCLE_DUE, /* a step has failed, and another failure of it means quarantine */
		POWER_CYCLE_TRIED, /* it failed, or other regions of the card are in use */
		POWER_CYCLED,
	} power;
	bool was_reset, healthy, checked, tried_loading_again, loaded;
};

enum board_step board_next_step(const struct contents *contents, const struct board_goal *goal,
				const struct board_progress *done);
/* Whether the wanted image has to be loaded, as far as is known yet. Placement asks this too. */
bool board_needs_load(const struct contents *contents, const struct board_goal *goal,
		      const struct board_progress *done);
bool board_needs_scrub(const struct contents *contents, const struct board_goal *goal,
		       const struct board_progress *done);
