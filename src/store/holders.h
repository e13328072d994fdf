/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A second record of each started lease that has boards: a small file in state_dir/holders, named
 * by its token. It is how a store that was emptied, replaced or set back learns who has which
 * board. It need not outlive a reboot, so it is never synced. Used under the store's write lock.
 */
#pragma once

#include "store/records.h"

int holder_write(const char *state_dir, const struct node_record *node, const struct lease *lease,
		 const struct board_list *boards, struct error *err);
/* Whether any lease has ever had such a record here. */
bool holder_was_written(const char *state_dir);
int holder_remove(const char *state_dir, int64_t token, struct error *err);

/* Release *ret with token_list_done(). */
int holder_list(const char *state_dir, struct token_list *ret, struct error *err);

/*
 * Gives the lease, running or releasing, and of its boards the id, type, model, nodes, wanted IP,
 * and whether they are programmable and cut off. A board is pinned if the configuration has changed
 * since it was leased. Returns 1 if there is no such record of this boot.
 */
int holder_read(const char *state_dir, const struct node_record *node, int64_t token,
		struct lease *lease, struct board_list *boards, struct error *err);
