/* SPDX-License-Identifier: Apache-2.0 */
/* What each board was doing when, pieced together from the history and the present status. */
#pragma once

#include "cli/call.h"

enum span_kind {
	SPAN_LEASE,
	SPAN_OUT_OF_SERVICE,
	SPAN_PROGRAM,
	SPAN_FAILED_PROGRAM,
};

/* The strings point into the status or the history. All but `board` may be NULL. */
struct span {
	enum span_kind kind;
	const char *board, *container, *user, *ip;
	const char *state; /* out of service: "drained" or "quarantined" */
	int64_t start_ms, end_ms;
};

struct spans {
	/*
	 * The caller sets the period, to which spans are cut, and the filters. A since_ms of -1
	 * and a NULL filter exclude nothing.
	 */
	int64_t since_ms, until_ms;
	const char *container, *board, *user;

	struct span *items;
	size_t count;
};

/* Read `status` before `history`. Returns false when out of memory. Release with spans_done(). */
bool spans_collect(struct spans *spans, const struct fpgalease_result *status,
		   const struct fpgalease_result *history);
void spans_done(struct spans *spans);

/* The time for which one user, or one IP, held boards. */
struct share {
	const char *name; /* NULL for no user, or no known IP */
	int64_t ms;
};

struct shares {
	struct share *items; /* the largest first */
	size_t count;
};

/* Sums the leases by user or by IP. Returns false when out of memory. Use shares_done() after. */
bool spans_add_up(const struct spans *spans, bool by_user, struct shares *shares);
void shares_done(struct shares *shares);

/* `history --usage` and `history --timeline`. Each prints to call->out. */
int show_usage(struct call *call, const struct spans *spans);
int show_timeline(struct call *call, const struct spans *spans,
		  const struct fpgalease_result *status);
