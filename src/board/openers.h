/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A fence stops a process from opening a board, but takes back no descriptor or mapping that the
 * process has. So before a board changes hands, we look in /proc for processes that have it open.
 * Those that run as root do not count: vendors' daemons keep every board open.
 */
#pragma once

#include "node/session.h"

/*
 * Outside a transaction: looks who has the boards of that lease open, or with 0 the free boards,
 * and replaces session->openers. A board that somebody has open needs a scrub from then on.
 */
int openers_scan(struct session *session, int64_t token);
/* Fails with FPGALEASE_BUSY if the latest scan found the board open. `err` may be NULL. */
int openers_check(const struct session *session, const struct board *board, struct error *err);
