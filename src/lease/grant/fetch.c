/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A request fetches its images before it takes boards, so that no board lies idle during a
 * download. Meanwhile it is a waiter that later requests may pass. After a wait it asks the
 * repository again, which is usually quick, so it then keeps its turn for a moment.
 */
#include "lease/grant/queue.h"
#include "lease/holdings.h"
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

int fetch_before_grant(struct task *task, bool busy)
{
	struct session *session = task->session;
	struct search *search = &task->search;
	struct lease *lease = &task->lease;

	if (busy && !search->deadline_ms)
		search->deadline_ms = clock_boot_ms() + task->order->wait_ms;
	lease->passable_ms = clock_boot_ms() + (search->queued_us ? KEEPS_TURN_MS : 0);
	lease->only_fetches = !busy && !search->queued_us;
	if (queue_save_waiter(task) < 0)
		return -1;
	session->own.progress_at_ms = clock_boot_ms();
	EACH (holding, lease->holdings) {
		struct needed_image *needed = holding_image(session, holding);

		if (needed && !needed->ready && images_fetch(session, needed, lease) < 0)
			return -1;
	}
	session->own.progress_at_ms = lease->passable_ms = 0;
	search->has_fetched = true;
	return queue_save_waiter(task);
}
