/* SPDX-License-Identifier: Apache-2.0 */
/* Sleeping in the queue. */
#include "lease/grant/queue.h"
#include "store/wakeups.h"
#include "util/clock.h"

/*
 * A release wakes every waiter. Nothing announces the death of a holder, so the first waiter looks
 * for that often, and each one behind it half as often.
 */
#define LOOK_EVERY_MS 100
#define LOOK_AT_LEAST_EVERY_MS 30000
#define DISCOVER_EVERY_MS 5000 /* for boards that have come back, and for edits of the file */
#define OPENERS_EVERY_MS 500   /* for boards that a process has closed */

/* Needs no write lock. Returns 1 while another try would be in vain. */
static int look(struct task *task, struct outlook *outlook)
{
	struct session *session = task->session;
	AUTO_FREE struct board **chosen = NULL;

	if (session_begin(session, STORE_READ) < 0)
		return -1;

	int busy = session_config_is_outdated(session) ? 0 : queue_choose(task, outlook, &chosen);

	/* A board is missing. The next try reports that, unless a new discovery finds it. */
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

int wait_for_boards(struct task *task)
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
			task->lease.parked = outlook.parked;
			task->lease.only_fetches = false;
			if (queue_save_waiter(task) < 0)
				return -1;
			continue;
		}

		int gone = grant_make_room(task, &elsewhere);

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
			observer_progress(&session->observer, "waiting", queue_awaited_type(task),
					  0, 0);
		if (sleep_a_while(task, &outlook) < 0)
			return -1;
	}
	return 0;
}
