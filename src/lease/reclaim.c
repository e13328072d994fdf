/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/reclaim.h"

#include "board/cards.h"
#include "lease/end.h"
#include "lease/holdings.h"
#include "lease/notice.h"
#include "lease/processes.h"
#include "lease/time_limit.h"
#include "node/leases.h"
#include "node/reconcile.h"
#include "node/recover.h"

/* With the container's lock. The lease is read again, since it may have changed before that. */
static int reclaim_locked(struct session *session, int64_t token, bool thoroughly)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	int gone = session_read_lease(session, token, &lease);

	if (gone == 0 && lease.state < LEASE_RUNNING)
		gone = recover_strays(session) < 0 ? -1
						   : session_read_lease(session, token, &lease);
	if (gone < 0)
		return -1;
	if (gone || !lease_is_live(&lease))
		return 1;
	if (recover_cgroups(session, &lease) < 0)
		return -1;

	bool dead = lease_is_dead(&lease);

	if (session->only_looks && (!dead || lease_end_scrubs(session, &lease)))
		return 0;
	if (dead ? !thoroughly && processes_will_stay(session, &lease)
		 : !thoroughly || !time_limit_may_end(&lease))
		return 0;
	if (!dead)
		notice_tell_holder(session, &lease,
				   "the lease %s has reached its time limit, and is ended now",
				   lease.container);

	enum end_reason reason = dead                 ? END_ABANDONED
				 : *lease.released_by ? END_RELEASED
						      : END_TIME_LIMIT;
	const char *why = dead ? "reclaimed: its processes are gone or never started"
			  : *lease.released_by ? lease.released_by
					       : "its time limit has passed";
	int left = lease_end_in_passing(session, &lease, reason, why);

	return left < 0 ? -1 : !left;
}

/* Returns whether the lease is gone. `thoroughly` also ends an overdue one. */
static bool reclaim(struct session *session, const struct lease *lease, bool thoroughly)
{
	bool locked_already = text_equal(lease->container, session->own.container);
	struct error kept = *session->err;

	if (lease->token == session->own.token ||
	    (!locked_already && !lock_try(session->locks, LOCK_CONTAINER, lease->container, false)))
		return false;

	int result = reclaim_locked(session, lease->token, thoroughly);

	if (!locked_already)
		lock_drop(session->locks, LOCK_CONTAINER, lease->container);
	if (result < 0)
		session_log(session, LOG_WARNING, "cannot reclaim the lease %s: %s",
			    lease->container, session->err->message);
	*session->err = kept;
	return result > 0;
}

int reclaim_all(struct session *session)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (session_read_live_leases(session, &leases) < 0)
		return -1;
	EACH (lease, leases)
		if (lease_is_dead(lease) || lease_is_overdue(lease))
			reclaim(session, lease, true);
		else if (!session->only_looks && time_limit_warn(session, lease) < 0)
			return -1;
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(session, processes_record_leftovers(session, &(struct lease){ 0 }));
}

bool reclaim_overdue(struct session *session, const struct lease *lease)
{
	return reclaim(session, lease, true);
}

int reclaim_releasing(struct session *session)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (session_begin(session, STORE_READ) < 0 ||
	    session_end(session, store_load_leases(session->store, LEASE_RELEASING, LEASE_RELEASING,
						   &leases, session->err)) < 0)
		return -1;
	EACH (lease, leases)
		if (lease->holdings.count)
			reclaim(session, lease, false);
	return 0;
}

int reclaim_in_cgroup(struct session *session, const struct cgroup_ref *cgroup)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (session_begin(session, STORE_READ) < 0 ||
	    session_end(session,
			store_load_leases_in(session->store, cgroup, &leases, session->err)) < 0)
		return -1;
	EACH (lease, leases)
		reclaim(session, lease, false);
	return 0;
}

/* Reclaiming may mean a scrub, which a request for another board must not wait for. */
static bool is_in_way(const struct task *task, const struct board *board)
{
	EACH (holding, task->lease.holdings) {
		const struct type_config *type = holding_type(task->session, holding);
		bool counts_for_quota = type->max_boards_per_user &&
					text_equal(board->quota_user, task->lease.quota_user);

		if (*holding->board)
			continue;
		if (board->config_pinned)
			return true;
		if (session_type_of(task->session, board) == type &&
		    ((*holding->selector ? text_equal(holding->selector, board->hardware.id)
					 : lease_may_have(task->session, &task->lease, board)) ||
		     counts_for_quota))
			return true;
	}
	return false;
}

static int list_holders_in_way(const struct task *task, struct token_list *ret)
{
	EACH (board, task->session->boards) {
		bool listed = !board->lease || board->lease == task->lease.token;

		EACH (token, *ret)
			listed |= *token == board->lease;
		if (listed || !is_in_way(task, board))
			continue;

		int64_t *added = APPEND(ret->items, ret->count);

		if (!added)
			return error_oom(task->session->err);
		*added = board->lease;
	}
	return 0;
}

static int reclaim_holders(struct task *task, bool *elsewhere, bool *damaged)
{
	CLEANUP(token_list_done) struct token_list holders = { 0 };
	struct session *session = task->session;
	int gone = 0;

	*elsewhere = false;
	if (list_holders_in_way(task, &holders) < 0)
		return -1;
	EACH (token, holders) {
		CLEANUP(lease_done) struct lease lease = { 0 };
		int absent = session_read_lease(session, *token, &lease);

		if (absent < 0)
			return -1;
		absent = absent || !lease_is_live(&lease);
		/* Only damage to the store parts a board from its lease. */
		*damaged |= absent && lease_has_boards(session, *token);
		if (absent || (lease_is_dead(&lease) && reclaim(session, &lease, false)))
			gone = 1;
		else if (lease.state >= LEASE_RUNNING && lease_is_dead(&lease))
			*elsewhere |= lease_is_attended(session, &lease);
	}
	return gone;
}

int reclaim_in_way_of(struct task *task, bool *elsewhere)
{
	bool damaged = false;
	int gone = reclaim_holders(task, elsewhere, &damaged);

	if (gone < 0 || !damaged)
		return gone;
	if (reconcile_afresh(task->session, true) < 0)
		return -1;
	return reclaim_holders(task, elsewhere, &damaged) < 0 ? -1 : 1;
}
