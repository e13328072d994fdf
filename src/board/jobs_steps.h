/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The steps that jobs.h is made of. Each works on the chosen boards that have not failed. A board's
 * failure goes to its job; a negative result means that the step itself could not be taken.
 */
#pragma once

#include "board/jobs.h"

void job_fail(struct job *job, const struct error *why);
void job_note(struct job_list *jobs, const struct job *job, const char *event,
	      const struct vendor_call *call);

typedef void outcome_fn(struct job_list *jobs, struct job *job, const struct vendor_call *call);

/* Calls the plugin for each board. Returns how many calls it served. */
int step_call(struct job_list *jobs, enum vendor_op op, outcome_fn *outcome);
/* Scrubbing and programming can move a board's device numbers. This one is for every job. */
int step_look_again(struct job_list *jobs);

int step_read(struct job_list *jobs);
/* These two check and load job->loading. */
int step_check(struct job_list *jobs);
int step_program(struct job_list *jobs);
int step_scrub(struct job_list *jobs);
