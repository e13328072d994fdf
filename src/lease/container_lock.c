/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/container_lock.h"

#include "lease/end.h"
#include "node/leases.h"
#include "node/recover.h"
#include "order/caller.h"
#include "store/wakeups.h"
#include "util/clock.h"

#define POLL_MS 10

static int check_lease(struct session *session, const struct lease *lease, int64_t attempt)
{
	if (lease_is_live(lease) &&
	    caller_check_owner(session, lease->container, lease->owner, lease->user) < 0)
		return -1;
	if (attempt == NO_ATTEMPT || attempt >= lease->attempt)
		return 0;
	return error_raise(session->err, REASON_SUPERSEDED, "nothing was changed",
			   "attempt %d of the lease %s is stale, since attempt %d is on record",
			   (int)attempt, lease->container, lease->attempt);
}

int container_read_lease(struct session *session, const char *container, struct lease *ret)
{
	lease_done(ret);
	*ret = (struct lease){ 0 };
	if (session_begin(session, STORE_READ) < 0)
		return -1;
	return session_end(session,
			   store_load_latest_lease(session->store, container, caller_uid(session),
						   ret, session->err));
}

/* `asked` names the lease whose call this one has asked to give up, or is "". */
static int deal_with_rival(struct session *session, const char *container, int64_t attempt,
			   enum lock_manner manner, char asked[TOKEN_NAME_SIZE])
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	int none = container_read_lease(session, container, &lease);

	if (none)
		return none < 0 ? -1 : 0;
	if (check_lease(session, &lease, attempt) < 0)
		return -1;
	if (lease_is_live(&lease) && (manner == LOCK_CANCELLING || attempt > lease.attempt)) {
		char name[TOKEN_NAME_SIZE];

		lock_name_token(lease.token, name);
		if (!text_equal(name, asked))
			lock_drop(session->locks, LOCK_CANCEL, asked);
		text_copy(asked, TOKEN_NAME_SIZE, name);
		lock_try(session->locks, LOCK_CANCEL, asked, true);
		wakeup_send(session->config->state_dir, lease.token);
	}
	return 0;
}

static int await_lock(struct session *session, const char *container, int64_t attempt,
		      enum lock_manner manner)
{
	char asked[TOKEN_NAME_SIZE] = "";
	struct lock_watch watch = { 0 };
	int result = 0;

	while (result == 0 && !lock_try(session->locks, LOCK_CONTAINER, container, false)) {
		if (errno != EAGAIN && errno != EACCES)
			result = error_raise(session->err, REASON_STORE, NULL, "cannot lock %s: %m",
					     container);
		else if (session_check_cancel(session) < 0 ||
			 deal_with_rival(session, container, attempt, manner, asked) < 0)
			result = -1;
		else
			clock_sleep_ms(POLL_MS);
		if (result == 0)
			lock_wake_holder(session->locks, LOCK_CONTAINER, container, &watch);
	}
	if (*asked)
		lock_drop(session->locks, LOCK_CANCEL, asked);
	return result;
}

int container_lock(struct session *session, const char *container, int64_t attempt,
		   enum lock_manner manner, struct lease *ret)
{
	container_unlock(session);
	if (await_lock(session, container, attempt, manner) < 0)
		return -1;
	session->own.container = container;

	int none = container_read_lease(session, container, ret);

	/* A waiter has the lock for as long as it lives, so this one has died. */
	if (none == 0 && ret->state == LEASE_WAITING)
		none = lease_end(session, ret, END_ABANDONED, NULL) < 0
			       ? -1
			       : container_read_lease(session, container, ret);
	if (none > 0 || (none == 0 && ret->state != LEASE_RUNNING)) {
		int recovered = recover_strays(session);

		if (recovered)
			none = recovered < 0 ? -1 : container_read_lease(session, container, ret);
	}
	if (none != 0)
		return none;
	return check_lease(session, ret, attempt) < 0 ? -1 : recover_cgroups(session, ret);
}

void container_unlock(struct session *session)
{
	if (session->own.container)
		lock_drop(session->locks, LOCK_CONTAINER, session->own.container);
	session->own.container = NULL;
	session->own.token = 0;
}
