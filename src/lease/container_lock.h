/* SPDX-License-Identifier: Apache-2.0 */
/* One call at a time works on a container. */
#pragma once

#include "node/session.h"

/* What to do about another call that has the lock. */
enum lock_manner {
	LOCK_AFTER_OTHERS, /* wait for it, but cancel it if it is a lower attempt's */
	LOCK_CANCELLING,   /* cancel it, unless it is a higher attempt's */
};

/*
 * Takes the container's lock until the session closes or takes another, and reads its latest lease.
 * Returns 1 if it has none. Fails for a stale attempt, and for another caller's live lease.
 */
int container_lock(struct session *session, const char *container, int64_t attempt,
		   enum lock_manner manner, struct lease *ret);
void container_unlock(struct session *session);
/*
 * Reads it without the lock, and returns 1 if there is none. It passes over another caller's
 * finished lease, which says nothing about this caller's attempts.
 */
int container_read_lease(struct session *session, const char *container, struct lease *ret);
