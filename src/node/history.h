/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Events for `history` and counts for `metrics`. They go to the store with the session's next
 * write, and those of a transaction that is undone are dropped.
 */
#pragma once

#include "node/session.h"

struct note {
	const struct lease *lease;
	const char *board, *ip, *detail;
	bool timed;
	double duration_ms;
};

void history_note(struct session *session, const char *event, struct note note);
void history_count(struct session *session, const char *name, const char *type, const char *label,
		   double amount);

/* For session.c: before a write transaction's commit, and after it. */
void history_write(struct session *session);
void history_was_saved(struct session *session);
