/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What each board was doing when, pieced together from the history and the live leases. Both
 * functions belong in a transaction, unless the node has no store, and add to the builder's root:
 * `since` and `until`, the period that they cover, and `complete`, which is false if that begins
 * later than was asked because older events have been dropped. The filter's since_at is -1 for
 * "from the first span".
 */
#pragma once

#include "node/session.h"
#include "util/builder.h"

/* `users` and `ips`, with their board-hours. Its memory grows with those, not with the events. */
int spans_put_usage(struct session *session, const struct history_filter *filter,
		    struct builder *builder);
/* `spans`, for the timeline, and `boards`, the id and type of each board on the node. */
int spans_put_list(struct session *session, const struct history_filter *filter,
		   struct builder *builder);
