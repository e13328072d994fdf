/* SPDX-License-Identifier: Apache-2.0 */
/* Ending leases. A release is never cancelled. */
#pragma once

#include "node/session.h"

/*
 * Ends a live lease, as just read from the store, whose container's turn the caller has. Returns 1
 * if it stays releasing because processes are left. With `failed`, one that never started is
 * recorded as failed.
 */
int release_lease(struct session *session, struct lease *lease, bool failed, const char *why);

enum reclaim {
	RECLAIM_DEAD,
	RECLAIM_OVERDUE_TOO, /* in cgroups that we made */
};

/*
 * Ends the lease if it is due to be, and no call is working on it. Returns 1 if it is then gone.
 * Trouble with one lease is logged, since it is no reason to fail somebody else's call.
 */
int release_reclaim(struct session *session, const char *container, int64_t token,
		    enum reclaim which);
