/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The steps of board/jobs.h. Each works on the jobs that are taking the step. A board's failure
 * goes to its job; a negative result means that the step itself could not be taken.
 */
#pragma once

#include "board/jobs.h"

/* jobs.c: what the steps share */

void job_note(struct job_list *jobs, const struct job *job, const char *event,
	      const struct vendor_call *call);
/* Its record, which lasts until the next transaction begins. NULL after an error. */
struct board *job_board(struct job_list *jobs, const struct job *job);

/* Runs in a write transaction, and the board is saved afterwards. */
typedef int outcome_fn(struct job_list *jobs, struct job *job, struct board *board,
		       const struct vendor_call *call);

/* Calls the plugin for each board, and records the outcomes. */
int step_call(struct job_list *jobs, enum vendor_op op, outcome_fn *outcome);

/* card_lock.c */

/*
 * For a step that disturbs the whole card of the job's board. Returns 1 if another of its regions
 * is in use, other than by these jobs. Otherwise no lease can begin to work on them until
 * card_unlock().
 */
int card_lock(struct job_list *jobs, const struct job *job);
void card_unlock(struct job_list *jobs, const struct job *job);

/* reset.c */
int step_power_cycle(struct job_list *jobs);
int step_reset(struct job_list *jobs);
/*
 * For a failure that would quarantine the board. If a power cycle has yet to be tried, this makes
 * that the job's next step, after which the failed one is taken again, and returns true.
 */
bool job_retry_after_power_cycle(struct job *job, const struct error *why);

/* health.c */
int step_health(struct job_list *jobs);

/* load.c */
/* Returns false, and fails its job, if a board is within min_reprogram_interval. */
bool jobs_may_be_loaded(struct job_list *jobs);
int step_read_back(struct job_list *jobs);
int step_check(struct job_list *jobs);
int step_load(struct job_list *jobs);
/* Notes that the boards which are ready without a load carry the wanted image. */
int step_keep(struct job_list *jobs);

/* scrub.c */
int step_scrub(struct job_list *jobs);
int step_look_for_own_design(struct job_list *jobs);
int step_load_scrub_ip(struct job_list *jobs);
int step_load_again(struct job_list *jobs);
int step_refuse(struct job_list *jobs);
