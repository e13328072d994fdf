/* SPDX-License-Identifier: Apache-2.0 */
/* Refuses a request that is certain to fail, before it waits for a board or takes one. */
#include "admission/admission.h"
#include "lease/holdings.h"
#include "lease/steps.h"
#include "lease/time_limit.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "node/leases.h"
#include "order/caller.h"

static int check_rules(struct task *task, const struct holding *holding)
{
	const struct lease *lease = &task->lease;
	struct image_name name = wanted_image(holding->wanted);
	struct admission admission = {
		.type = holding_type(task->session, holding),
		.user = *lease->user ? lease->user : NULL,
		.ip = *name.ip ? name.ip : NULL,
		.own_image = text_equal(holding->wanted, WANTED_OWN_IMAGE),
		.count = holdings_count_type(lease, holding->type),
	};

	if (!admission.type)
		return holdings_refuse_type(task->session, holding->type);
	return lease->load_only ? 0 : admission_check_request(&admission, task->session->err);
}

static int await_type(struct task *task, const struct holding *holding)
{
	return *holding->board
		       ? 0
		       : discovery_await_idle(task->session, holding_type(task->session, holding));
}

static int find_image(struct task *task, const struct holding *holding)
{
	CLEANUP(account_done) struct account reader = { 0 };
	struct session *session = task->session;
	const struct type_config *type = holding_type(session, holding);
	bool is_own = text_equal(holding->wanted, WANTED_OWN_IMAGE);

	if (discovery_ensure(session) < 0 || discovery_check(session, type) < 0)
		return -1;
	/* The executor may bring a reservation's own image only later. */
	if (!*holding->wanted || (is_own && task->only_reserves))
		return 0;

	int as_root = is_own ? caller_find_reader(session, task->lease.user, task->order->account,
						  &reader)
			     : 1;
	struct own_image own = { task->lease.image, as_root ? NULL : &reader };

	return as_root >= 0 && images_peek(session, type, holding->wanted, &own) ? 0 : -1;
}

/* Passes over a holding that asks the same as the one before it. */
static int each_request(struct task *task,
			int (*visit)(struct task *task, const struct holding *holding))
{
	const struct holding *last = NULL;

	EACH (holding, task->lease.holdings) {
		if (holding->progress != HOLDING_REQUESTED ||
		    (last && text_equal(last->type, holding->type) &&
		     text_equal(last->wanted, holding->wanted)))
			continue;
		if (visit(task, holding) < 0)
			return -1;
		last = holding;
	}
	return 0;
}

static bool has_quota(const struct task *task)
{
	EACH (holding, task->lease.holdings)
		if (holding_type(task->session, holding)->max_boards_per_user)
			return true;
	return false;
}

/* A uid and every name of one account are one user. */
static int find_quota_user(struct task *task)
{
	struct lease *lease = &task->lease;
	CLEANUP(account_done) struct account account = { 0 };
	int unknown = *lease->user && has_quota(task)
			      ? account_find_ids(lease->user, &account, task->session->err)
			      : 1;

	if (unknown == 0)
		unknown = account_find_uid(account.uid, &account, task->session->err);
	TEXT_COPY(lease->quota_user, unknown ? lease->user : account.name);
	return unknown < 0 ? -1 : 0;
}

/*
 * Checks again a lease that got its boards earlier and has not started. Its user, and so its quota,
 * may be known only now. The file may also have changed, and a board whose settings have changed is
 * given back.
 */
static int review_boards(struct task *task)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;

	EACH (holding, lease->holdings) {
		struct board *board = session_board(session, holding->board);

		if (holding_check_quota(task, holding, &(struct lease_list){ 0 }) < 0)
			return -1;
		if (!board || !board->config_pinned || lease->by_reserve)
			continue;
		error_record(&task->search.failure, REASON_NO_BOARD, "try again",
			     "the settings of board %s changed while it was being prepared",
			     holding->board);
		board_take_back(session, board, lease);
		lock_drop(session->locks, LOCK_BOARD, holding->board);
		holding->board[0] = '\0';
		discovery_forget(session);
	}
	lease_save(session, lease);
	return 0;
}

int lease_admit(struct task *task)
{
	struct session *session = task->session;
	const struct lease *lease = &task->lease;

	task->done.admitted = true;
	if (!holdings_are_requested(lease))
		return 0;
	if (session_require_enabled(session) < 0 || each_request(task, check_rules) < 0 ||
	    each_request(task, await_type) < 0 || each_request(task, find_image) < 0)
		return -1;
	if (lease->started_at)
		return 0;
	if (time_limit_check(session, lease, lease->asked_time_ms) < 0 || find_quota_user(task) < 0)
		return -1;
	if (lease->state == LEASE_WAITING)
		return 0;
	return session_begin(session, STORE_WRITE) < 0 ? -1
						       : session_end(session, review_boards(task));
}
