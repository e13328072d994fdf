/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A changed file must not take a board, or any of its nodes, from its holder. So a leased board
 * that the file now describes otherwise is pinned to its old configuration: it stays as it is on
 * record.
 */
#pragma once

#include "node/discovery.h"

/* Whether discovery finds the board as it is on record, but for numbers that the kernel gave it. */
bool pinned_is_recognised(const struct session *session, const struct board *board);
/* Before a discovery is recorded: pins and unpins boards. Only a new file pins. */
void pinned_review(struct session *session, bool new_file, bool *moved);
/*
 * Returns 1 if what was found is a pinned board, whose fence then covers the found nodes too. Both
 * functions set *moved if a pinned board's nodes change.
 */
int pinned_record(struct session *session, const struct found_board *seen, bool *moved);
