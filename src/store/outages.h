/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A second record of each drain and quarantine: a small file in state_dir/out-of-service for each
 * such board. It is changed and synced under the store's write lock, before the store is. A board
 * is out of service if either says so, which settles whatever a cut-off call leaves.
 */
#pragma once

#include "store/records.h"

/* Writes the board's record, or removes it if the board is neither drained nor quarantined. */
int outage_save(const char *state_dir, const struct board *board, struct error *err);
/*
 * Gives each record as a board with its id, drained, quarantined and reason. A damaged one counts
 * as a drain. Release *ret with board_list_done(), after a failure too.
 */
int outage_list(const char *state_dir, struct board_list *ret, struct error *err);
