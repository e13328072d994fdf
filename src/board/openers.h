/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A fence stops a process from opening a board, but takes back no descriptor or mapping that the
 * process has. So before a board changes hands, we look in /proc for processes that have it open.
 * Vendors' daemons keep every board open, so root's processes count only if they may be a lease's.
 */
#pragma once

#include "node/session.h"

struct opener {
	char board[BOARD_ID_SIZE];
	pid_t pid;
	uid_t uid;
};

struct opener_list {
	struct opener *items;
	size_t count;
};

void opener_list_done(struct opener_list *list);
/*
 * Outside a transaction: looks who has the boards of that lease open, or with 0 the free boards,
 * and replaces *ret. A board that somebody has open needs a scrub from then on.
 */
int openers_scan(struct session *session, int64_t token, struct opener_list *ret);
/* Whether a process in that cgroup, even root's, has or may have a board of the lease open. */
bool openers_are_in(struct session *session, int64_t token, const char *cgroup);
/*
 * Whether a process of root's that may have left the lease's cgroups has one of its boards open.
 * Those of other users need not keep the lease from ending, since openers_scan() finds them.
 */
bool openers_have_left(struct session *session, const struct lease *lease, struct error *why);
/* Fails with FPGALEASE_BUSY if the scan found the board open. `err` may be NULL. */
int openers_check(const struct opener_list *openers, const struct board *board, struct error *err);
