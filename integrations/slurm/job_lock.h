/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Order among the steps of one job on one node. The locks belong to the descriptor, which
 * slurmstepd opens and its agent shares, and so end with the step whatever happens to it.
 */
#pragma once

#include "util/error.h"

int job_lock_open(const char *node, struct error *err);

/*
 * Takes the lock for making or changing the job's lease. Does not wait: returns 1 if another step
 * has it.
 */
int job_lock_take_turn(int fd, uint32_t job, struct error *err);
void job_lock_end_turn(int fd, uint32_t job);

/* While a step uses the boards, no other step may load another IP on them. */
int job_lock_use_boards(int fd, uint32_t job, struct error *err);
void job_lock_leave_boards(int fd, uint32_t job);
bool job_lock_has_other_users(int fd, uint32_t job);
