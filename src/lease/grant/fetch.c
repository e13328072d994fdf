/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A request fetches its images before it takes boards, so that no board lies idle during a
 * download. Meanwhile it is a waiter that later requests may pass. After a wait it asks the
 * repository again, which is usually quick, so it then keeps its turn for a moment. If that was too
 * short and it was passed, it allows for that the next time, or a slow server would starve it.
 */
#include "lease/grant/queue.h"
#include "lease/holdings.h"
#include "node/history.h"
#include "util/clock.h"

#define KEEPS_TURN_MS 1000

bool fetch_is_due(const struct task *task)
{
	if (task->only_reserves || task->lease.state != LEASE_WAITING)
		return false;
	EACH (holding, task->lease.holdings) {
		const struct needed_image *needed = holding_image(task->session, holding);

		if (needed && !needed->ready)
			return true;
	}
	return false;
}

static int fetch_images(struct task *task)
{
	EACH (holding, task->lease.holdings) {
		struct needed_image *needed = holding_image(task->session, holding);

		if (needed && !needed->ready &&
		    images_fetch(task->session, needed, &task->lease) < 0)
			return -1;
	}
	return 0;
}

int fetch_before_grant(struct task *task, bool busy)
{
	struct session *session = task->session;
	struct search *search = &task->search;
	struct lease *lease = &task->lease;
	int64_t began_ms = clock_boot_ms();
	bool has_turn = !busy && search->queued_us;

	lease->passable_ms =
		began_ms + (has_turn ? KEEPS_TURN_MS + 2 * search->asking_again_ms : 0);
	lease->only_fetches = !busy && !search->queued_us;
	if (queue_save_waiter(task) < 0)
		return -1;
	session->own.progress_at_ms = began_ms;
	/* When its wait is over, a request for busy boards must look at them again. */
	session->give_up_ms = busy ? search->deadline_ms : 0;

	int result = fetch_images(task);

	session->give_up_ms = session->own.progress_at_ms = lease->passable_ms = 0;
	if (result < 0 && (!busy || clock_boot_ms() < search->deadline_ms)) {
		history_count(session, "leases", "", "failed", 1);
		return -1;
	}
	if (has_turn)
		search->asking_again_ms = clock_boot_ms() - began_ms;
	search->has_fetched = true;
	return queue_save_waiter(task);
}
