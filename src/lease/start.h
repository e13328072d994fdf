/* SPDX-License-Identifier: Apache-2.0 */
/* The way from an order to a running lease, and the state that its steps share. */
#pragma once

#include "board/jobs.h"
#include "lease/order.h"

#include <json-c/json_types.h>

/* One board that is asked for. */
struct slot {
	const struct type_config *type;
	char wanted[WANTED_SIZE];  /* as in struct board */
	char board[BOARD_ID_SIZE]; /* named by the order; then, the one chosen */
	struct supply *supply;
	int position;
};

struct slot_list {
	struct slot *items;
	size_t count;
};

enum goal {
	GOAL_RESERVE,
	GOAL_START,
	GOAL_ENTER,     /* only the fence, for a lease that runs */
	GOAL_REACQUIRE, /* only its fences again */
	GOAL_LOAD,      /* only programming, for a lease that runs */
	GOAL_PREFETCH,  /* program idle boards and give them back */
};

struct start {
	struct session *session;
	struct order *order;
	enum goal goal;

	struct lease lease;
	bool existing;  /* the lease was there before this call */
	bool stored;    /* it is there now */
	bool committed; /* the order is the existing lease's, so its failure is the lease's */
	bool dated;     /* enough time has passed since the survey for numbers to have moved */
	struct slot_list slots;
	struct job_list jobs;
	bool contended; /* some board's lock is still to be waited for */

	struct lease_cgroup target;
	enum {
		TARGET_NONE,
		TARGET_KNOWN,
		TARGET_NEW
	} targeting;
	bool joining; /* the order's process is to move there */
	bool fenced;  /* its rules may have been touched */

	json_object *result;
};

/* Does all that the goal needs, or undoes it. Call start_done() whatever it returns. */
int start_run(struct start *start);
void start_done(struct start *start);

/* slots.c */
int slots_from_order(struct start *start);
/* Fails unless the order is the existing lease's. Leaves a slot for each of its boards. */
int slots_match_lease(struct start *start);
int slots_admit(struct start *start);
int slots_peek(struct start *start);

/* placement.c, in a transaction */
struct placing {
	struct slot_list *slots;
	const struct claim_list *claims; /* of those who came earlier */
	bool replacing;                  /* the quota has been seen to */
	bool parked;                     /* out: see struct claim */
	size_t *chosen;                  /* out: an index into session->boards for each slot */
};
/* FPGALEASE_BUSY if it cannot be done now. Changes nothing. */
int placement_choose(struct start *start, struct placing *placing);
/* Going by the record alone. */
bool placement_would_skip(const struct start *start, const struct board *board,
			  const struct slot *slot);
/* Lends the chosen boards to the lease, and takes their locks where it can. */
int placement_commit(struct start *start, const struct placing *placing);

/* queue.c */
/* Makes the lease and gets its boards, waiting its turn if the order says so. */
int queue_acquire(struct start *start);
/* Gets other boards for the slots, without waiting. */
int queue_replace(struct start *start, struct slot_list *slots);
/* In a transaction: the claims of live waiters. A write transaction also drops the dead ones. */
int queue_load(struct session *session, struct claim_list *ret);

/* prepare.c */
int prepare_boards(struct start *start);

/* target.c */
int target_choose(struct start *start);
/* In a write transaction: puts it on record, before it is made or fenced. */
int target_record(struct start *start);
/* Makes it, and finds out whether it can be fenced. */
int target_prepare(struct start *start);
/* In a write transaction: adds it to the lease and fences it. */
int target_fence(struct start *start);
int target_join(struct start *start);
/* After a failure: takes back what was done to it. */
void target_undo(struct start *start);
