/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What other calls need to know of load_ahead, whose process is in commands/load_ahead.c. That
 * process takes no lease. It holds only the lock of the free board that it works on, so a request
 * can be granted that board at any time, and then waits for the lock or has the work cut short.
 */
#pragma once

#include "node/session.h"

/* The process is asked to give up as if it worked on a lease with this token, which none has. */
#define AHEAD_TOKEN (-1)
/* Names for LOCK_LOAD_AHEAD. One process works, and one more may wait to see what has changed. */
#define AHEAD_WORKING "working"
#define AHEAD_NEXT "next"

/* Whether the work of session->node.ahead is on this board, and is still under way. */
bool ahead_works_on(const struct session *session, const struct board *board);
/* With the lock AHEAD_WORKING: ends the tools that a killed process has left on its board. */
int ahead_clear_up(struct session *session);
/*
 * Outside a transaction: cuts the work short, and waits until its process has ended. A new process
 * takes it up again after this call.
 */
int ahead_cut_short(struct session *session);
/* Cuts the work short, and lets no other process begin any until the session is closed. */
int ahead_forbid(struct session *session);
