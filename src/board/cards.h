/* SPDX-License-Identifier: Apache-2.0 */
/* Which boards a request's --where and --whole-card stand for. */
#pragma once

#include "node/session.h"

/*
 * Whether the board meets the lease's conditions. For a whole card, one region that does is enough.
 */
bool lease_may_have(const struct session *session, const struct lease *lease,
		    const struct board *board);
/* Whether `region` is offered, and on the same card as `board`, which it may be. */
bool card_offers(const struct board *board, const struct board *region);
size_t card_count_regions(const struct session *session, const struct board *board);
/* How many holdings of the type make one card for the lease; 1 unless it takes whole cards. */
size_t cards_size(const struct session *session, const struct lease *lease, const char *type);
/* For --whole-card: replaces each holding with one for every region of a card. */
int cards_add_regions(struct session *session, const struct lease *lease,
		      struct holding_list *holdings);
