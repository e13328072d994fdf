/* SPDX-License-Identifier: Apache-2.0 */
/* Health checks. A board that is leased is never checked. */
#pragma once

#include "node/session.h"

/*
 * Reads back and checks every free board, and quarantines those that fail. It also checks the
 * boards that are in quarantine for their health, and ends that once they have recovered. Unless
 * `patience_ms` is 0, it leaves unchecked the boards that take longer.
 */
int health_check_free_boards(struct session *session, int64_t patience_ms);
/* Checks one board that is out of service, and fails if the check does. */
int health_check_board(struct session *session, const struct board *board);

/*
 * Outside a transaction, and with the board's lock: kills the vendor's tools that a cut-off call
 * left working on it. If one will not die, that is FPGALEASE_BUSY, and the board is quarantined.
 */
int health_end_tools(struct session *session, const char *id, struct error *err);
/* Outside a transaction: ends those quarantines whose tool has gone. */
int health_end_stuck_quarantines(struct session *session);
