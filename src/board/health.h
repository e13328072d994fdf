/* SPDX-License-Identifier: Apache-2.0 */
/* Health checks. A board that is leased is never checked. */
#pragma once

#include "node/session.h"

/* Reads back and checks every free board, and quarantines those that fail. */
int health_check_free_boards(struct session *session);
/* Fails as the check does. It is for a board that is out of service, which no lease can be given.
 */
int health_check_board(struct session *session, const struct board *board);
