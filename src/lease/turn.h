/* SPDX-License-Identifier: Apache-2.0 */
/* One call at a time works on a container. */
#pragma once

#include "node/session.h"

enum turn {
	TURN_WAIT, /* for whichever call has it, unless that is a lower attempt's */
	TURN_END,  /* cancels that call, unless it is a higher attempt's */
};

/*
 * Takes the container's turn until the session closes or takes another, and reads its latest
 * lease. Returns 1 if it has none. Fails for a stale attempt, and for another caller's live lease.
 */
int turn_take(struct session *session, const char *container, int64_t attempt, enum turn turn,
	      struct lease *ret);
void turn_give_up(struct session *session);
