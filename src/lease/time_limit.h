/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A lease's time limit. No timer ends a lease: bootstrap does, or a request that needs its boards.
 */
#pragma once

#include "node/session.h"

/* Refuses a whole length that is more than the max_lease_time of one of the lease's types. */
int time_limit_check(struct session *session, const struct lease *lease, int64_t length_ms);
/* Counts from now: for a lease that is starting, and for a reservation that has no limit yet. */
void time_limit_set(const struct session *session, struct lease *lease, bool starting);
/* Whether it is past its limit, and another call may end it for that. */
bool time_limit_may_end(const struct lease *lease);

/* Outside a transaction, and with the container's lock. Both save the lease. */
int time_limit_extend(struct session *session, struct lease *lease, int64_t by_ms);
/* Leaves it no more than that, and tells its holder. */
int time_limit_give_grace(struct session *session, struct lease *lease, int64_t grace_ms);

/* Outside a transaction: tells the holder of a held lease, once, that its limit is near. */
int time_limit_warn(struct session *session, const struct lease *lease);
