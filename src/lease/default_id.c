/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/default_id.h"

#include "lease/container_lock.h"
#include "node/leases.h"
#include "order/caller.h"

#include <ctype.h>

#define NAME_LENGTH 12

static int refuse_for_want_of_lease(struct session *session)
{
	CLEANUP(lease_done) struct lease last = { 0 };

	if (session_begin(session, STORE_READ) < 0)
		return -1;

	int none = session_end(session, store_load_last_ended(session->store, caller_uid(session),
							      &last, session->err));

	if (none < 0)
		return -1;
	if (!none && last.end_reason)
		return lease_refuse_as_ended(&last, session->err);
	return error_raise(session->err, REASON_NO_LEASE,
			   "get one with fpgalease acquire, or name one with --lease",
			   "you have no lease");
}

int default_id_find(struct session *session, struct order *order)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	char names[400] = "";
	size_t count = 0;

	if (order->container)
		return 0;
	if (session_read_live_leases(session, &leases) < 0)
		return -1;
	/* One that is ending already counts only if there is no other. */
	for (int ending = 0; ending <= 1 && count == 0; ending++) {
		EACH (lease, leases) {
			if (lease->owner != caller_uid(session) ||
			    (lease->state == LEASE_RELEASING) != ending)
				continue;
			TEXT_COPY(order->default_id, lease->container);
			TEXT_APPEND(names, "%s%s", count++ ? ", " : "", lease->container);
		}
	}
	if (count == 0)
		return refuse_for_want_of_lease(session);
	if (count > 1)
		return error_raise(session->err, REASON_ARGUMENT, "name one with --lease",
				   "you have %zu leases: %s", count, names);
	order->container = order->default_id;
	return 0;
}

int default_id_make(struct session *session, struct order *order)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	char name[NAME_LENGTH + 1] = "";

	for (const char *at = order->user ?: "root"; *at; at++)
		if (isascii(*at) && isalnum(*at))
			TEXT_APPEND(name, "%c", *at);
	for (int number = 1; !order->container; number++) {
		TEXT_FORMAT(order->default_id, "%s-%d", *name ? name : "lease", number);
		if (!lock_try(session->locks, LOCK_CONTAINER, order->default_id, false)) {
			if (errno == EAGAIN || errno == EACCES)
				continue;
			return error_raise(session->err, REASON_STORE, NULL, "cannot lock %s: %m",
					   order->default_id);
		}

		int none = container_read_lease(session, order->default_id, &lease);

		if (none < 0)
			return -1;
		if (none || !lease_is_live(&lease))
			order->container = order->default_id;
		else
			lock_drop(session->locks, LOCK_CONTAINER, order->default_id);
	}
	return 0;
}
