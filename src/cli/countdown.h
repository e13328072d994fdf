/* SPDX-License-Identifier: Apache-2.0 */
/* Following a lease's time limit, to warn before it. `extend` and `release --grace` can move it. */
#pragma once

#include "cli/call.h"

struct countdown {
	struct call *call;
	char lease[ID_SIZE]; /* "" for the caller's only lease */
	int64_t ends_ms;     /* 0 without a limit */
	int64_t warn_ms;     /* 0 once the warning is given */
};

void countdown_set(struct countdown *countdown, int64_t ends_ms);
/* When that lease ends by this machine's clock, or 0. */
int64_t countdown_end_of(const struct fpgalease_result *lease);
/* Asks for the limit again. Returns false if the lease is gone. */
bool countdown_refresh(struct countdown *countdown);
/* How long until countdown_check() has something to do, as a timeout for poll(). */
int countdown_timeout(const struct countdown *countdown);
/* Gives the warning if that is due. Returns true once the limit is reached. */
bool countdown_check(struct countdown *countdown);

/* For `enter`: leaves a process behind that warns on the terminal for as long as this one lives. */
void countdown_in_background(struct call *call);
