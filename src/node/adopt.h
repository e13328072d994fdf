/* SPDX-License-Identifier: Apache-2.0 */
/* Gives the store back what it has lost, from the second records in store/{holders,outages}.h. */
#pragma once

#include "node/session.h"
#include "store/holders.h"

/* adopt.c: leases */

/* In a write transaction: gives back to running containers the leases that the store has lost. */
int adopt_holders(struct session *session, bool *adopted);
/*
 * The same outside a transaction, with their fences. Comes before acting on a lease that is absent
 * or has not started, since its fence may be in place. Returns 1 if the store may have changed.
 */
int adopt_strays(struct session *session);
/* With the container's lock, outside a transaction. Comes before judging or ending its lease. */
int adopt_cgroups(struct session *session, struct lease *lease);

/* adopt_boards.c, in a write transaction */

/* Lends the boards of its second record to a lease. */
int adopt_boards(struct session *session, const struct lease *lease, const struct board_list *held);
/* Gives the store and the second record each other's outages. */
int adopt_outages(struct session *session);
/* Takes back boards whose lease the store lacks. adopt_holders() must follow. */
int adopt_orphans(struct session *session);
/* Takes it as last used by a stranger who may have programmed it. */
void adopt_distrust(struct session *session, struct board *board);
/* For a store that is new or was set back: what it lacks may have been any use of any board. */
int adopt_distrust_store(struct session *session);
