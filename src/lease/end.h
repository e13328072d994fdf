/* SPDX-License-Identifier: Apache-2.0 */
/* Ending a lease. This is never cancelled, and any later call can finish what one has begun. */
#pragma once

#include "node/session.h"

/*
 * Ends a live lease, as just read from the store, whose container's lock the caller has. Returns 1
 * if it stays releasing because processes are left. A lease that has begun to end keeps its first
 * reason. `why` is a sentence for the history, or NULL.
 */
int lease_end(struct session *session, struct lease *lease, enum end_reason reason,
	      const char *why);
/*
 * The same for a call that ends somebody else's lease on the way to its own work. It waits only
 * briefly for processes to die. A process that released the lease itself is still spared, unless
 * the lease is past its time limit.
 */
int lease_end_in_passing(struct session *session, struct lease *lease, enum end_reason reason,
			 const char *why);
/* Whether ending it now would scrub a board. */
bool lease_end_scrubs(const struct session *session, const struct lease *lease);
