/* SPDX-License-Identifier: Apache-2.0 */
/* What the files of this folder share, to get a lease its boards or make it wait for them. */
#pragma once

#include "lease/task.h"

/* What a look at the node and the queue has shown. */
struct outlook {
	bool parked;
	bool held_back; /* there are boards, but other waiters come first */
	bool overtakes; /* it goes before earlier waiters, since its image is loaded */
	int waiters_ahead;
};

/* queue.c */

/*
 * In a transaction. Returns 1, with the reason in session->err, if the boards are busy. Otherwise
 * *ret, which the caller frees, has a board for each holding that lacks one.
 */
int queue_choose(struct task *task, struct outlook *outlook, struct board ***ret);
/* Whether later requests must leave boards for it. */
bool queue_has_claim(const struct lease *waiter);
/* Joins the queue, or saves what has changed about the waiter. */
int queue_save_waiter(struct task *task);
/* The type under which a wait is shown and counted. */
const char *queue_awaited_type(const struct task *task);
/* To end a wait, call the first inside the last transaction, and the second after it. */
void queue_note_end(struct task *task, const char *why);
void queue_stop_listening(struct task *task);

/* grant.c: ends dead leases on the wanted boards, or else overdue ones. Returns 1 if any ended. */
int grant_make_room(struct task *task, bool *elsewhere);

/* fetch.c */

bool fetch_is_due(const struct task *task);
/* Fetches the images of a lease that has no boards yet. `busy` if it will have to wait for them. */
int fetch_before_grant(struct task *task, bool busy);

/*
 * overtake.c: in a transaction, applies max_overtakes to a request that there are boards for. Fails
 * as busy if a later waiter is to go first.
 */
struct placing;
int overtake_check(const struct placing *placing, struct outlook *outlook);

/* wait.c: returns when another try is worth making, or at the deadline. */
int wait_for_boards(struct task *task);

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
