/* SPDX-License-Identifier: Apache-2.0 */
/* The last step of a call: the lease gets its boards and its cgroup gets the fence, or neither. */
#include "board/members.h"
#include "lease/holdings.h"
#include "lease/steps.h"
#include "lease/target.h"
#include "lease/time_limit.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "node/fences.h"
#include "node/guards.h"
#include "node/history.h"
#include "node/leases.h"
#include "node/reconcile.h"

/* Types of one plugin share its runtime, and so its variables. */
static bool uses_plugin_of(const struct session *session, const struct holding *holding,
			   const struct type_config *type)
{
	const struct type_config *own = holding_type(session, holding);

	return own && text_equal(own->plugin_path, type->plugin_path);
}

static int ask_plugin_for_environment(struct task *task, const struct type_config *type)
{
	struct session *session = task->session;
	AUTO_FREE struct hardware *boards = calloc(task->lease.holdings.count, sizeof(*boards));
	CLEANUP(vendor_call_done) struct vendor_call call = { VENDOR_ENVIRONMENT, type, boards };

	if (!boards)
		return error_oom(session->err);
	EACH (holding, task->lease.holdings) {
		const struct board *board = session_board(session, holding->board);

		if (board && uses_plugin_of(session, holding, type))
			boards[call.board_count++] = *discovery_hardware(session, board);
	}
	vendor_run(session->vendor, &call, 1);
	if (vendor_failed(&call)) {
		*session->err = call.error;
		return -1;
	}
	EACH (entry, call.env)
		if (!text_list_add(&task->env, *entry))
			return error_oom(session->err);
	return 0;
}

/* The variables by which the vendors' runtimes find the lease's boards. */
static int ask_for_environment(struct task *task)
{
	const struct holding_list *holdings = &task->lease.holdings;

	text_list_done(&task->env);
	EACH (holding, *holdings) {
		const struct type_config *type = holding_type(task->session, holding);
		const struct holding *first = holdings->items;

		while (type && !uses_plugin_of(task->session, first, type))
			first++;
		if (type && first == holding && ask_plugin_for_environment(task, type) < 0)
			return -1;
	}
	return 0;
}

static int hand_boards_over(struct task *task, bool starting)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;

	EACH (holding, lease->holdings) {
		struct board *board = session_board(session, holding->board);

		if (!board || board->lease != lease->token ||
		    (starting && !board->hardware.present))
			return error_raise(session->err, REASON_MISSING, "see fpgalease status",
					   "board %s went missing while it was being prepared",
					   holding->board);
		if (holding->progress != HOLDING_PREPARED)
			continue;
		TEXT_COPY(holding->ip, board->contents.ip);
		TEXT_COPY(holding->sha256, board->contents.sha256);
		if (!lease->load_only)
			board_hand_over(session, board, lease, holding);
	}
	return 0;
}

static int apply_fences(struct task *task)
{
	struct session *session = task->session;
	const struct lease *lease = &task->lease;

	if ((lease->holdings.count && lease_record_holder(session, lease) < 0) ||
	    guards_sync(session, NULL) < 0)
		return -1;
	return task->renews_fences ? fences_sync_lease(session, lease) : target_fence(task);
}

static int commit(struct task *task, bool starting)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;

	if (hand_boards_over(task, starting) < 0 || target_add_to_lease(task) < 0)
		return -1;
	if (starting) {
		if (lease_move(session, lease, LEASE_RUNNING, NULL) < 0)
			return -1;
		history_count(session, "leases", "", "granted", 1);
	}
	if (task->order->process.pid && members_add(lease, &task->order->process, session->err) < 0)
		return -1;
	time_limit_set(session, lease, starting);
	lease->reprogram &= !lease->started_at;
	lease->progress_done = lease->progress_total = 0;
	if (!lease->load_only)
		lease_touch(lease);
	lease_save(session, lease);
	return lease->started_at ? apply_fences(task) : 0;
}

int lease_commit(struct task *task)
{
	struct session *session = task->session;
	const struct lease *lease = &task->lease;
	bool starting = !lease->started_at && !task->only_reserves && !lease->load_only;

	session->own.progress_at_ms = 0;
	if (discovery_ensure(session) < 0 || ask_for_environment(task) < 0)
		return -1;
	vendor_rest(session->vendor);
	/*
	 * A hand-over is synced to disk, because a board with its own power supply keeps its user's
	 * data through a crash of the host, and then still needs its scrub.
	 */
	if (session_check_cancel(session) < 0 ||
	    reconcile_begin(session, starting && lease->holdings.count ? STORE_WRITE_DURABLY
								       : STORE_WRITE) < 0)
		return -1;
	/* lease_advance() then reads the newer file, and comes back here. */
	if (session_config_is_outdated(session) || config_file_has_changed(session->config))
		return session_end(session, 0);
	if (session_end(session, commit(task, starting)) < 0)
		return -1;
	task->done.committed = true;
	task->target.fenced = false;
	jobs_done(&task->jobs);
	return 0;
}
