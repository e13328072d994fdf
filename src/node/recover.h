/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Gives the store back what it has lost, from the recovery files that store/holders.h and
 * store/outages.h describe.
 */
#pragma once

#include "node/session.h"
#include "store/holders.h"

/* recover.c: leases */

/* In a write transaction: restores the leases of running containers that the store has lost. */
int recover_holders(struct session *session, bool *recovered);
/*
 * The same outside a transaction, and with their fences. Call it before acting on a lease that is
 * absent or has not started, since its fence may be in place. Returns 1 if the store may have
 * changed.
 */
int recover_strays(struct session *session);
/* With the container's lock, outside a transaction. Call it before judging or ending a lease. */
int recover_cgroups(struct session *session, struct lease *lease);

/* recover_boards.c, in a write transaction */

/* Gives a lease the boards of its recovery file, whoever the store says has them, and saves it. */
int recover_boards(struct session *session, struct lease *lease, const struct board_list *held);
/* Copies drains and quarantines between the store and the recovery files, so that both have all. */
int recover_outages(struct session *session);
/* Takes back boards whose lease the store lacks. recover_holders() must follow. */
int recover_orphans(struct session *session);
/* Takes it as last used by a stranger, who may have programmed it. */
void distrust_board(struct session *session, struct board *board);
/* For a store that is new or was set back: what it lacks may have been any use of any board. */
int distrust_store(struct session *session);
