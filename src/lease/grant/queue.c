/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Getting boards, first come first served. A waiter is a lease in the store whose holdings have no
 * boards yet. A later request may have only the boards that earlier waiters leave over.
 */
#include "lease/grant/queue.h"
#include "board/cards.h"
#include "board/health.h"
#include "lease/grant/placement.h"
#include "lease/holdings.h"
#include "lease/reclaim.h"
#include "lease/steps.h"
#include "lease/target.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "node/history.h"
#include "node/leases.h"
#include "node/reconcile.h"
#include "store/wakeups.h"
#include "util/clock.h"

/*
 * Releases wake every waiter. What nobody announces, such as the death of a holder, the first in
 * line looks for often, and each one behind it half as often.
 */
#define LOOK_EVERY_MS 100
#define LOOK_AT_LEAST_EVERY_MS 5000
#define DISCOVER_EVERY_MS 5000 /* for boards that have come back, and for edits of the file */
#define OPENERS_EVERY_MS 500   /* for boards that a process has closed */
#define RIVAL_RECLAIM_MS 300

/* What a look at the node and the queue has shown. */
struct outlook {
	bool parked;
	bool held_back; /* there are boards, but earlier waiters come first */
	int waiters_ahead;
};

/* Returns 1 if there may be more than `limit`. Waiters that are stopped or gone hold nobody up. */
static int load_waiters_ahead(struct placing *placing, size_t limit)
{
	struct session *session = placing->task->session;
	const struct lease *lease = &placing->task->lease;
	const char *state_dir = session->config->state_dir;
	struct lease_list *ahead = &placing->ahead;
	size_t kept = 0;

	if (store_load_waiters(session->store,
			       lease->state == LEASE_WAITING && lease->serial ? lease->serial
									      : INT64_MAX,
			       limit, ahead, session->err) < 0)
		return -1;

	bool more = ahead->count == limit;

	EACH (waiter, *ahead) {
		enum waiter_state state = wakeup_state(state_dir, waiter->token);

		if (state == WAITER_GONE && session->transaction.writing)
			lease_forget_waiter(session, waiter);
		if (state != WAITER_LISTENING) {
			lease_done(waiter);
			continue;
		}
		/* If it has been stopped, the next look will find this unread. */
		wakeup_send(state_dir, waiter->token);
		ahead->items[kept++] = *waiter;
	}
	ahead->count = kept;
	return more;
}

/* Reads no more of a long queue than it takes to find that the boards are busy. */
static int check_against_queue(struct placing *placing, struct outlook *outlook)
{
	int result = placement_check(placing), more = placing->task->lease.holdings.count > 0;

	outlook->held_back = false;
	for (size_t limit = 4; result == 0 && more; limit *= 4) {
		more = load_waiters_ahead(placing, limit);
		result = more < 0 ? -1 : placement_check(placing);
		outlook->held_back = result < 0;
	}
	/* A waiter that some boards have failed must not keep those boards from others. */
	outlook->parked = placing->parked || placing->task->search.tried.count;
	return result;
}

static int choose(struct task *task, struct outlook *outlook, struct board ***ret)
{
	struct placing placing = { task };

	*ret = calloc(task->lease.holdings.count + 1, sizeof(struct board *));
	if (!*ret)
		return error_oom(task->session->err);

	bool found = check_against_queue(&placing, outlook) == 0 &&
		     placement_choose(&placing, *ret) == 0;

	lease_list_done(&placing.ahead);
	free(placing.allotments);
	return found ? 0 : task->session->err->code == FPGALEASE_BUSY ? 1 : -1;
}

int queue_choose(struct task *task, struct board ***ret)
{
	struct outlook outlook;

	return choose(task, &outlook, ret);
}

/* Returns 1 if some leases are gone that had the boards: dead ones, or else overdue ones. */
static int make_room(struct task *task, bool *elsewhere)
{
	return reclaim_in_way_of(task, elsewhere) ?: overdue_end_for(task);
}

/* The type under which a wait is shown and counted. */
static const char *awaited_type(const struct task *task)
{
	return task->lease.holdings.items[0].type;
}

static void note_end_of_wait(struct task *task, const char *why)
{
	struct session *session = task->session;
	double waited_ms = (clock_boot_us() - task->search.queued_us) / 1000.0;

	history_note(session, "waited",
		     (struct note){ &task->lease, .detail = why, .timed = true,
				    .duration_ms = waited_ms });
	history_count(session, "wait_seconds", awaited_type(task), "", waited_ms / 1000);
	session->transaction.wakes_waiters = true;
}

static void stop_listening(struct task *task)
{
	wakeup_remove(task->session->config->state_dir, task->lease.token);
	close_at(&task->session->own.wakeup);
	task->search.queued_us = 0;
}

void queue_leave(struct task *task, const char *why)
{
	struct session *session = task->session;

	if (session_begin(session, STORE_WRITE) == 0) {
		note_end_of_wait(task, why);
		lease_forget_waiter(session, &task->lease);
		session_end(session, 0);
	}
	stop_listening(task);
}

static int lend_boards(struct task *task, struct board **chosen)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;
	bool is_new = lease->state == LEASE_WAITING;

	if (task->search.queued_us)
		note_end_of_wait(task, NULL);
	if (is_new) {
		lease->created_at = clock_wall_ms();
		lease->parked = false;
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

/* Returns 1 if the boards are busy. */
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

	int result = choose(task, &outlook, &chosen);

	result = session_end(session, result == 0 ? lend_boards(task, chosen) : result);
	if (result == 0 && task->search.queued_us) {
		stop_listening(task);
		observer_progress(&session->observer, "waiting", awaited_type(task), 1, 1);
	}
	return result;
}

/* Joins the queue, or records that the waiter is now parked, or no longer. */
static int save_waiter(struct task *task, bool parked)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;

	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	if (!task->search.queued_us) {
		session->own.wakeup =
			wakeup_listen(session->config->state_dir, lease->token, session->err);
		if (session->own.wakeup < 0)
			return session_end(session, -1);
		task->search.queued_us = clock_boot_us();
		task->search.told_ahead = -1;
		lease->created_at = clock_wall_ms();
		history_count(session, "waits", awaited_type(task), "", 1);
	} else {
		session->transaction.wakes_waiters = true;
	}
	lease->parked = parked;
	lease_save(session, lease);
	return session_end(session, 0);
}

/* Needs no write lock. Returns 1 while another try would be in vain. */
static int look(struct task *task, struct outlook *outlook)
{
	struct session *session = task->session;
	AUTO_FREE struct board **chosen = NULL;

	if (session_begin(session, STORE_READ) < 0)
		return -1;

	int busy = session_config_is_outdated(session) ? 0 : choose(task, outlook, &chosen);

	/* The next try fails with it, unless a new discovery finds the board. */
	if (busy < 0 && session->err->code == FPGALEASE_UNAVAILABLE)
		busy = 0;
	if (busy > 0 && task->search.queued_us)
		outlook->waiters_ahead =
			store_count_waiters_ahead(session->store, &task->lease, session->err);
	return session_end(session, outlook->waiters_ahead < 0 ? -1 : busy);
}

static int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static int sleep_a_while(struct task *task, const struct outlook *outlook)
{
	int64_t longest = outlook->held_back ? WAITER_STOPPED_AFTER_MS + LOOK_EVERY_MS
					     : LOOK_AT_LEAST_EVERY_MS;
	int64_t period =
		least((int64_t)LOOK_EVERY_MS << least(outlook->waiters_ahead, 10), longest);
	int64_t until_ms = least(task->search.deadline_ms, overdue_next_ms(task->session));
	int woken = session_sleep(task->session, least(period, until_ms - clock_boot_ms()));

	/* All were woken at once, and the first in line needs the processor most. */
	if (woken > 0 && outlook->waiters_ahead)
		clock_sleep_ms(least(2 * (int64_t)outlook->waiters_ahead, 50));
	return woken;
}

/* Returns when another try is worth making, or at the deadline. */
static int await_boards(struct task *task)
{
	struct session *session = task->session;
	const struct search *search = &task->search;
	int64_t began_ms = clock_boot_ms();
	struct outlook outlook = { 0 };
	bool elsewhere;

	/* A worker left idle for hours would pin what it has loaded. */
	vendor_rest(session->vendor);
	while (clock_boot_ms() < search->deadline_ms) {
		int busy = session_check_cancel(session) < 0 ? -1 : look(task, &outlook);

		if (busy <= 0)
			return busy;
		if (task->order->wait_ms &&
		    (!search->queued_us || outlook.parked != task->lease.parked)) {
			if (save_waiter(task, outlook.parked) < 0)
				return -1;
			continue;
		}

		int gone = make_room(task, &elsewhere);

		if (gone != 0)
			return gone < 0 ? -1 : 0;
		if (search->openers.count ? clock_boot_ms() - began_ms >= OPENERS_EVERY_MS
					  : !outlook.waiters_ahead &&
						    clock_boot_ms() - began_ms >= DISCOVER_EVERY_MS)
			return 0;
		/* Far back in a long queue, every change of place would be too many messages. */
		if (search->queued_us && outlook.waiters_ahead != search->told_ahead &&
		    (search->told_ahead < 0 || outlook.waiters_ahead < 5)) {
			task->search.told_ahead = outlook.waiters_ahead;
			queue_explain_wait(task, outlook.waiters_ahead);
		}
		if (search->queued_us)
			observer_progress(&session->observer, "waiting", awaited_type(task), 0, 0);
		if (sleep_a_while(task, &outlook) < 0)
			return -1;
	}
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
 * A lease that has had a board fail takes another if one is free, and otherwise ends with that
 * failure. But an image is bad only if no board can take it, so there the lease is busy, or waits.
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

	if (busy <= 0)
		return busy;
	if (search->deadline_ms && clock_boot_ms() >= search->deadline_ms)
		return search->queued_us
			       ? error_prefix(session->err, "gave up after %g s", wait_ms / 1000.0)
			       : -1;

	struct error why = *session->err;
	int gone = make_room(task, &elsewhere);

	if (gone < 0)
		return -1;
	if (!gone && !elsewhere && !wait_ms) {
		*session->err = why;
		return -1;
	}
	/* Another request may be reclaiming the very boards that this one would have. */
	if (!search->deadline_ms)
		search->deadline_ms =
			clock_boot_ms() + (elsewhere && !wait_ms ? RIVAL_RECLAIM_MS : wait_ms);
	if (!gone && await_boards(task) < 0)
		return -1;
	/* What was found before a wait may be out of date after it. */
	images_drop(session);
	discovery_forget(session);
	task->done.admitted = false;
	return 0;
}
