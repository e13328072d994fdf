/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A changed file must not take a board, or any of its nodes, from its holder. So a leased board
 * that the file now describes otherwise is frozen: it stays as it is on record.
 */
#pragma once

#include "node/survey.h"

/* Whether the survey has the board as it is on record, but for numbers that the kernel gave it. */
bool frozen_is_recognised(const struct session *session, const struct board *board);
/* Before a survey is recorded: freezes and thaws. Only a new file freezes. */
void frozen_review(struct session *session, bool new_file, bool *moved);
/*
 * Returns 1 if the sighting is of a frozen board, which then fences its nodes too. Both set *moved
 * if a frozen board's nodes change.
 */
int frozen_record(struct session *session, const struct sighting *seen, bool *moved);
