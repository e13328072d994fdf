/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/grant/queue.h"
#include "lease/reclaim.h"
#include "lease/time_limit.h"
#include "node/boards.h"
#include "node/leases.h"
#include "util/clock.h"

int64_t overdue_next_ms(const struct session *session)
{
	int64_t next_ms = INT64_MAX, now_ms = clock_boot_ms();

	EACH (board, session->boards)
		if (board->expires_ms > now_ms && board->expires_ms < next_ms)
			next_ms = board->expires_ms;
	return next_ms;
}

static struct board *find_longest_overdue(const struct session *session)
{
	struct board *found = NULL;

	EACH (board, session->boards)
		if (board->expires_ms && board->expires_ms <= clock_boot_ms() &&
		    board->lease_state != LEASE_RELEASING &&
		    (!found || board->expires_ms < found->expires_ms))
			found = board;
	return found;
}

static bool is_chosen(const struct task *task, struct board **chosen, const struct lease *lease)
{
	EACH (holding, lease->holdings)
		for (size_t i = 0; i < task->lease.holdings.count; i++)
			if (chosen[i] && text_equal(chosen[i]->hardware.id, holding->board))
				return true;
	return false;
}

/* Keeps the leases whose boards were chosen, and the last one if it was in the way of the quota. */
static void keep_needed(const struct task *task, struct board **chosen, struct lease_list *leases)
{
	size_t kept = 0;

	EACH (lease, *leases) {
		bool for_quota = lease == &leases->items[leases->count - 1] && *lease->quota_user &&
				 text_equal(lease->quota_user, task->lease.quota_user);

		if (for_quota || is_chosen(task, chosen, lease))
			leases->items[kept++] = *lease;
		else
			lease_done(lease);
	}
	leases->count = kept;
}

/* Pretends that one overdue lease after another has ended, until the task could have its boards. */
static int find_leases_to_end(struct task *task, struct lease_list *ret)
{
	struct session *session = task->session;

	for (struct board *overdue; (overdue = find_longest_overdue(session));) {
		AUTO_FREE struct board **chosen = NULL;
		struct lease *lease = APPEND(ret->items, ret->count);

		if (!lease)
			return error_oom(session->err);
		overdue->expires_ms = 0;
		if (store_load_lease(session->store, overdue->lease, lease, session->err) < 0)
			return -1;
		if (!time_limit_may_end(lease) || lease_is_attended(session, lease)) {
			lease_done(&ret->items[--ret->count]);
			continue;
		}
		EACH (board, session->boards)
			if (board->lease == lease->token)
				board_forget_holder(board);
		if (queue_choose(task, &(struct outlook){ 0 }, &chosen) == 0) {
			keep_needed(task, chosen, ret);
			return 0;
		}
	}
	lease_list_done(ret);
	return 0;
}

int overdue_end_for(struct task *task)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	struct session *session = task->session;
	bool gone = false;

	if (task->lease.load_only || !find_longest_overdue(session))
		return 0;
	if (session_begin(session, STORE_READ) < 0)
		return -1;

	int result = find_leases_to_end(task, &leases);

	/* Undoing the transaction has the boards read again, without what was pretended. */
	session_end(session, -1);
	if (result < 0 || session_read(session) < 0)
		return -1;
	EACH (lease, leases)
		gone |= reclaim_overdue(session, lease);
	return gone;
}
