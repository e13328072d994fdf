/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Takes the boards of one lease through the steps that board_next_step() names. A step runs on all
 * the boards that need it at once, with no lock held but theirs, and its outcome is saved before
 * the next step is chosen.
 */
#pragma once

#include "board/next_step.h"

/* The work on one board. This has nothing to do with the jobs that executors run. */
struct job {
	struct hardware hardware; /* a copy, for the plugin */
	struct board_goal goal;
	struct board_progress done;
	enum board_step step;
	bool taking_step;                   /* it takes part in the step that is under way */
	const struct needed_image *loading; /* what that step checks or loads */
	struct contents before_scrub;

	bool failed;
	struct error error;
};

struct job_list {
	struct job *items;
	size_t count;
	struct session *session;
	const struct lease *lease; /* with the token 0 for work on free boards */
	bool loads_ahead;
};

/* What the lease wants of a board of that type. `image` may be NULL. */
struct board_goal board_goal_of(const struct session *session, const struct lease *lease,
				const struct type_config *type, const struct needed_image *image);

bool board_can_power_cycle(const struct session *session, const char *id);

/* Outside a transaction, and with the board's lock. Returns NULL after an error. */
struct job *jobs_add(struct job_list *jobs, const char *board, const struct board_goal *goal);
struct job *jobs_find(const struct job_list *jobs, const char *board);
void job_fail(struct job *job, const struct error *why);
void jobs_remove(struct job_list *jobs, struct job *job);
void jobs_done(struct job_list *jobs);

/*
 * Returns 0 once every board that has not failed is ready. Returns 1 as soon as one more has
 * failed; calling it again goes on with the others.
 */
int jobs_run(struct job_list *jobs);
