/* SPDX-License-Identifier: Apache-2.0 */
/* The step that gives a lease its boards. */
#include "board/cards.h"
#include "board/health.h"
#include "lease/grant/placement.h"
#include "lease/grant/queue.h"
#include "lease/holdings.h"
#include "lease/reclaim.h"
#include "lease/steps.h"
#include "lease/target.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "node/leases.h"
#include "node/reconcile.h"
#include "util/clock.h"

#define RIVAL_RECLAIM_MS 300

int grant_make_room(struct task *task, bool *elsewhere)
{
	return reclaim_in_way_of(task, elsewhere) ?: overdue_end_for(task);
}

static int lend_boards(struct task *task, struct board **chosen, bool overtakes)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;
	bool is_new = lease->state == LEASE_WAITING;

	queue_note_end(task, NULL);
	if (overtakes)
		store_count_overtake(session->store, queue_awaited_type(task), lease->serial);
	if (is_new) {
		if (!lease->only_fetches)
			lease->created_at = clock_wall_ms();
		lease->parked = lease->only_fetches = false;
		if (lease->by_reserve)
			lease_touch(lease);
		store_forget_finished(session->store, lease);
		if (lease_move(session, lease, LEASE_RESERVED, NULL) < 0)
			return -1;
	}
	for (size_t i = 0; i < lease->holdings.count; i++)
		if (chosen[i])
			board_lend(session, chosen[i], lease, &lease->holdings.items[i]);
	lease_save(session, lease);
	return is_new ? placement_record_demand(task) : 0;
}

/* Returns 1 if the boards are busy. It grants nothing while an image has yet to be fetched. */
static int try_to_grant(struct task *task)
{
	struct session *session = task->session;
	AUTO_FREE struct board **chosen = NULL;
	struct outlook outlook;
	/* Any other request learns of open boards as it prepares them, and takes others then. */
	bool avoids_open_boards =
		task->lease.holdings.count && (task->order->wait_ms || task->only_reserves);

	if (health_end_stuck_quarantines(session) < 0 ||
	    (avoids_open_boards && openers_scan(session, 0, &task->search.openers) < 0) ||
	    reconcile_begin(session, STORE_WRITE) < 0)
		return -1;

	int result = queue_choose(task, &outlook, &chosen);

	if (result != 0 || fetch_is_due(task))
		return session_end(session, result);
	if (session_end(session, lend_boards(task, chosen, outlook.overtakes)) < 0)
		return -1;
	if (task->search.queued_us)
		observer_progress(&session->observer, "waiting", queue_awaited_type(task), 1, 1);
	queue_stop_listening(task);
	return 0;
}

/* A board in service that could be this lease's, but is busy, and has not been given its image. */
static bool has_untried_board(const struct task *task)
{
	EACH (holding, task->lease.holdings)
		EACH (board, task->session->boards)
			if (!*holding->board &&
			    session_type_of(task->session, board) ==
				    holding_type(task->session, holding) &&
			    lease_may_have(task->session, &task->lease, board) &&
			    board_is_usable(board) && board->lease != task->lease.token &&
			    !text_list_has(&task->search.tried, board->hardware.id))
				return true;
	return false;
}

static int put_back_in_queue(struct task *task)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;

	EACH (holding, lease->holdings) {
		struct board *board = session_board(session, holding->board);

		if (board) {
			board_take_back(session, board, lease);
			lock_drop(session->locks, LOCK_BOARD, holding->board);
		}
		holding->board[0] = '\0';
		holding->progress = HOLDING_REQUESTED;
	}
	store_delete_cgroup(session->store, lease->token, task->target.cgroup.ref.path);
	lease->state = LEASE_WAITING;
	lease_save(session, lease);
	return 0;
}

/*
 * When a board fails, the lease takes another if one is free, and otherwise ends with that failure.
 * The exception is an image that the board refused while some busy board is still untried: the
 * request then waits for that board, or fails as busy.
 */
static int replace_boards(struct task *task)
{
	struct session *session = task->session;
	const struct error *failure = &task->search.failure;
	bool elsewhere;

	if (reclaim_in_way_of(task, &elsewhere) >= 0 && try_to_grant(task) == 0) {
		session_log(session, LOG_WARNING, "%s; trying another board", failure->message);
		return 0;
	}
	*session->err = *failure;
	if (failure->code != FPGALEASE_BAD_IMAGE || !has_untried_board(task))
		return -1;
	if (!task->order->wait_ms) {
		error_set_reason(session->err, REASON_NO_FREE_BOARD);
		error_set_remedy(session->err, "try later, or use --wait");
		return error_prefix(session->err, "only a board that is busy might take the image");
	}
	vendor_rest(session->vendor);
	jobs_done(&task->jobs);
	target_undo(task);
	task->done.cgroup_made = task->done.fetched = false;
	return session_begin(session, STORE_WRITE) < 0
		       ? -1
		       : session_end(session, put_back_in_queue(task));
}

int lease_grant(struct task *task)
{
	struct session *session = task->session;
	struct search *search = &task->search;
	int64_t wait_ms = task->order->wait_ms;
	bool elsewhere;

	if (task->lease.state != LEASE_WAITING)
		return replace_boards(task);

	int busy = try_to_grant(task);

	if (busy == 0 && fetch_is_due(task))
		return fetch_before_grant(task, false);
	if (busy <= 0)
		return busy;

	struct error why = *session->err;
	int gone = grant_make_room(task, &elsewhere);

	if (gone < 0)
		return -1;

	bool too_late = search->deadline_ms && clock_boot_ms() >= search->deadline_ms;

	if (!gone && (too_late || (!elsewhere && !wait_ms))) {
		*session->err = why;
		return search->queued_us
			       ? error_prefix(session->err, "gave up after %g s", wait_ms / 1000.0)
			       : -1;
	}
	/* Another request may be reclaiming the very boards that this one would have. */
	if (!search->deadline_ms)
		search->deadline_ms =
			clock_boot_ms() + (elsewhere && !wait_ms ? RIVAL_RECLAIM_MS : wait_ms);
	if (!gone && wait_ms && !search->has_fetched && fetch_is_due(task))
		return fetch_before_grant(task, true);
	if (!gone && wait_for_boards(task) < 0)
		return -1;
	/* What was found before a wait may be out of date after it. */
	images_drop(session);
	discovery_forget(session);
	task->done.admitted = false;
	return 0;
}
