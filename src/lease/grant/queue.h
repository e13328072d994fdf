/* SPDX-License-Identifier: Apache-2.0 */
/* What queue.c shares with the files beside it. */
#pragma once

#include "lease/task.h"

/*
 * In a transaction. Returns 1, with the reason in session->err, if the boards are busy. Otherwise
 * *ret, which the caller frees, has a board for each holding that lacks one.
 */
int queue_choose(struct task *task, struct board ***ret);

/* explain.c: tells the caller its place in the queue, and who has the boards. */
void queue_explain_wait(const struct task *task, int waiters_ahead);

/* overdue.c */

/*
 * Ends leases that are past their time limit, but only if that lets the task have its boards, and
 * no more of them than it takes. Returns 1 if some are gone.
 */
int overdue_end_for(struct task *task);
/* When the next lease that has a board reaches its limit; very late if none will. */
int64_t overdue_next_ms(const struct session *session);
