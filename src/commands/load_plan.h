/* SPDX-License-Identifier: Apache-2.0 */
/* What load_ahead should do next. */
#pragma once

#include "node/session.h"

struct load_plan {
	const struct type_config *type;
	char board[BOARD_ID_SIZE];
	struct requested_image image; /* all zero if the board is only to be scrubbed */
};

/*
 * In a transaction, after a discovery. Returns 1 with a plan for a free board that is not among
 * `visited`, and 0 if nothing is worth doing.
 */
int load_plan_make(struct session *session, const struct text_list *visited, struct load_plan *ret);
