/* SPDX-License-Identifier: Apache-2.0 */
/* What a caller of the privileged entry point may do. Root may do everything. */
#pragma once

#include "node/session.h"
#include "order/order.h"

uid_t caller_uid(const struct session *session);
/* Checks the user, account, process and cgroup. Fills in the user of one who acts for itself. */
int caller_check_order(struct session *session, struct order *order);
/* For the lease, or the waiting request, of that container. */
int caller_check_owner(struct session *session, const char *container, int64_t owner,
		       const char *user);
/*
 * The account whose rights read a user's image. Returns 1 where they are root's.
 * Release *ret with account_done().
 */
int caller_find_reader(struct session *session, const char *user, const char *account,
		       struct account *ret);
