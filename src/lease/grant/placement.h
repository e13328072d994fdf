/* SPDX-License-Identifier: Apache-2.0 */
/* Which boards a lease gets. All of this happens in a transaction. */
#pragma once

#include "lease/task.h"

/* What the claims on one board have come to. */
struct allotment {
	bool set_aside; /* for a claim that is particular about its board */
	/* The request's own holding that is to get this very board, or NULL. */
	const struct holding *holding;
};

/* The holdings of task->lease that have no board, set against the node and the queue. */
struct placing {
	struct task *task;
	struct lease_list ahead; /* the waiters that came earlier */
	bool parked;             /* set by placement_check(); see struct lease */
	/* Set by claims_settle(). */
	struct allotment *allotments; /* one for each board; the caller frees them */
	const struct holding *unmet;  /* the request's first that can have no board now, or NULL */
};

/* claims.c */

int claims_settle(struct placing *placing);

/* availability.c */

/* Fails with FPGALEASE_BUSY, and says why, if they cannot all have a board now. */
int placement_check(struct placing *placing);
/* Free, and neither open in some process, nor failed for this request. */
bool placement_offers(const struct placing *placing, const struct board *board);
/* How long ago it was programmed; very long if it never was. */
int64_t placement_rested_ms(const struct board *board);

/* placement.c */

/* After placement_check(). `ret` gets a board for each holding, by its index. Changes nothing. */
int placement_choose(const struct placing *placing, struct board **ret);
/*
 * Numbers each type's free boards from 0, in the order in which they would be given up for an image
 * that none has. `ranks` has an item for each of session->boards.
 */
#define NO_RANK SIZE_MAX
int placement_rank(struct session *session, size_t *ranks);
/* Tells the forecast of demand about a lease that has just got its boards. */
int placement_record_demand(struct task *task);
