/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Events for `history` and counts for `metrics`. They go to the store with the session's next
 * write, and those of a transaction that is undone are dropped.
 */
#pragma once

#include "node/session.h"
#include "node/wanted.h"

/*
 * An event gets the container, user and tags of its lease. If the note names neither a board nor an
 * IP, it also gets the image that all of the lease's boards have.
 */
struct note {
	const struct lease *lease;
	const char *board, *ip, *detail;
	bool timed;
	double duration_ms;
	const char *sha256; /* of `ip` */
	const char *reason; /* on the event that ends a lease */
	int64_t at;         /* 0 for now */
};

/*
 * The image that the lease got on a board. Before that it is the one asked for, whose digest is
 * known once this call has found the image.
 */
struct image_name history_image_of(const struct session *session, const struct holding *holding);

void history_note(struct session *session, const char *event, struct note note);
void history_count(struct session *session, const char *name, const char *type, const char *label,
		   double amount);

/* For session.c: before a write transaction's commit, and after it. */
void history_write(struct session *session);
void history_was_saved(struct session *session);
