/* SPDX-License-Identifier: Apache-2.0 */
/* The id of a lease, for an order that names none. Both leave any other order as it is. */
#pragma once

#include "node/session.h"
#include "order/order.h"

/* That of the caller's only lease. */
int default_id_find(struct session *session, struct order *order);
/* A new one, from the user's name. Its container's lock is then held. */
int default_id_make(struct session *session, struct order *order);
