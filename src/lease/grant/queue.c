/* SPDX-License-Identifier: Apache-2.0 */
/*
 * First come, first served. A waiter is a lease in the store whose holdings have no boards yet. A
 * later request may have only the boards that earlier waiters leave over. overtake.c has the one
 * exception.
 */
#include "lease/grant/queue.h"

#include "lease/grant/placement.h"
#include "lease/steps.h"
#include "node/history.h"
#include "node/leases.h"
#include "store/wakeups.h"
#include "util/clock.h"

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

bool queue_has_claim(const struct lease *waiter)
{
	return !waiter->parked && (!waiter->passable_ms || clock_boot_ms() < waiter->passable_ms);
}

/* Reads no more of a long queue than it takes to find that the boards are busy. */
static int check_against_queue(struct placing *placing, struct outlook *outlook)
{
	int result = placement_check(placing), more = placing->task->lease.holdings.count > 0;

	outlook->held_back = outlook->overtakes = false;
	if (result == 0 && more)
		result = overtake_check(placing, outlook);
	for (size_t limit = 4; result == 0 && more && !outlook->overtakes; limit *= 4) {
		more = load_waiters_ahead(placing, limit);
		result = more < 0 ? -1 : placement_check(placing);
		outlook->held_back = result < 0;
	}
	/* A waiter that some boards have failed must not keep those boards from others. */
	outlook->parked = placing->parked || placing->task->search.tried.count;
	return result;
}

int queue_choose(struct task *task, struct outlook *outlook, struct board ***ret)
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

const char *queue_awaited_type(const struct task *task)
{
	return task->lease.holdings.items[0].type;
}

static bool is_in_store(const struct task *task)
{
	return task->session->own.wakeup >= 0;
}

/* In a write transaction. */
static int save_waiter(struct task *task)
{
	CLEANUP(lease_done) struct lease stored = { 0 };
	struct session *session = task->session;
	struct lease *lease = &task->lease;

	if (is_in_store(task)) {
		if (store_load_lease(session->store, lease->token, &stored, session->err) < 0)
			return -1;
		lease->overtaken = stored.overtaken;
		session->transaction.wakes_waiters = !lease->only_fetches;
	} else {
		session->own.wakeup =
			wakeup_listen(session->config->state_dir, lease->token, session->err);
		if (!is_in_store(task))
			return -1;
		lease->created_at = clock_wall_ms();
	}
	if (!lease->only_fetches && !task->search.queued_us) {
		task->search.queued_us = clock_boot_us();
		task->search.told_ahead = -1;
		history_count(session, "waits", queue_awaited_type(task), "", 1);
	}
	lease_save(session, lease);
	return 0;
}

int queue_save_waiter(struct task *task)
{
	return session_begin(task->session, STORE_WRITE) < 0
		       ? -1
		       : session_end(task->session, save_waiter(task));
}

void queue_note_end(struct task *task, const char *why)
{
	struct session *session = task->session;
	double waited_ms = (clock_boot_us() - task->search.queued_us) / 1000.0;

	session->transaction.wakes_waiters |= is_in_store(task);
	if (!task->search.queued_us)
		return;
	history_note(session, "waited",
		     (struct note){ &task->lease, .detail = why, .timed = true,
				    .duration_ms = waited_ms });
	history_count(session, "wait_seconds", queue_awaited_type(task), "", waited_ms / 1000);
}

void queue_stop_listening(struct task *task)
{
	if (is_in_store(task))
		wakeup_remove(task->session->config->state_dir, task->lease.token);
	close_at(&task->session->own.wakeup);
	task->search.queued_us = 0;
}

void queue_leave(struct task *task, const char *why)
{
	struct session *session = task->session;

	if (is_in_store(task) && session_begin(session, STORE_WRITE) == 0) {
		queue_note_end(task, why);
		lease_forget_waiter(session, &task->lease);
		session_end(session, 0);
	}
	queue_stop_listening(task);
}
