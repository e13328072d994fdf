/* SPDX-License-Identifier: Apache-2.0 */
/* The order of a lease's steps, and the way back from a failure. */
#include "lease/bootstrap.h"
#include "lease/end.h"
#include "lease/holdings.h"
#include "lease/steps.h"
#include "lease/target.h"
#include "node/history.h"
#include "node/leases.h"
#include "node/reconcile.h"
#include "store/holders.h"

typedef int step_fn(struct task *task);

static int end_after_loading(struct task *task)
{
	return lease_end(task->session, &task->lease, END_LOADED, "loaded ahead of demand") < 0 ? -1
												: 0;
}

/* NULL when nothing is left to do. */
static step_fn *next_step(const struct task *task)
{
	const struct lease *lease = &task->lease;

	if (task->done.committed)
		return lease->load_only && lease->state < LEASE_RELEASING ? end_after_loading
									  : NULL;
	if (!task->done.admitted)
		return lease_admit;
	if (lease->state == LEASE_WAITING || holdings_lack_boards(lease))
		return lease_grant;
	if (!task->done.cgroup_made)
		return lease_make_cgroup;
	if (!task->only_reserves && holdings_are_requested(lease))
		return task->done.fetched ? lease_prepare : lease_fetch;
	return lease_commit;
}

/* If the file has changed, all that this call has decided is decided again. */
static int follow_file(struct task *task)
{
	int changed = session_reload(task->session);

	if (changed <= 0)
		return changed;
	jobs_done(&task->jobs);
	task->done.admitted = task->done.fetched = false;
	EACH (holding, task->lease.holdings)
		if (holding->progress == HOLDING_PREPARED)
			holding->progress = HOLDING_REQUESTED;
	return bootstrap_if_due(task->session, CHECK_HEALTH_LATER);
}

int lease_advance(struct task *task)
{
	while (next_step(task))
		if ((!task->done.committed && follow_file(task) < 0) || next_step(task)(task) < 0)
			return -1;
	return 0;
}

static enum end_reason end_reason_of(const struct error *why)
{
	if (*why->rule || why->code == FPGALEASE_BUSY)
		return END_REFUSED;
	return why->code == FPGALEASE_CANCELLED ? END_CANCELLED : END_FAILED;
}

/* The failure of a lease that is in the store is noted when that lease ends. */
static void note_refusal(struct task *task, const struct error *why, bool in_store)
{
	struct note note = { .lease = &task->lease, .detail = error_for_everyone(why) };

	if (!in_store)
		note.reason = end_reason_word(end_reason_of(why));
	if (end_reason_of(why) == END_REFUSED) {
		history_note(task->session, "refused", note);
		history_count(task->session, "refusals", "",
			      *why->rule ? why->rule : "no_free_board", 1);
	} else if (!in_store) {
		history_note(task->session, "failed", note);
	}
}

static void undo(struct task *task, const struct error *why)
{
	CLEANUP(lease_done) struct lease stored = { 0 };
	struct session *session = task->session;

	vendor_rest(session->vendor);
	queue_leave(task, error_for_everyone(why));
	target_undo(task);
	/* Remove the recovery file first; otherwise recovery would bring this failed lease back. */
	if (task->ends_on_failure)
		holder_remove(session->config->state_dir, task->lease.token, session->err);
	/* A scrub or a load may have moved device numbers, which the fences must follow. */
	if (task->jobs.count && reconcile_begin(session, STORE_WRITE) == 0)
		session_end(session, 0);

	/* Go by the store: after a failed transaction, task->lease has unsaved changes. */
	bool in_store = session_read_lease(session, task->lease.token, &stored) == 0;

	note_refusal(task, why, in_store && stored.state != LEASE_WAITING);
	if (in_store && task->ends_on_failure && lease_is_live(&stored) &&
	    lease_end(session, &stored, end_reason_of(why), error_for_everyone(why)) < 0)
		session_log(session, LOG_WARNING, "the next call will reclaim the boards: %s",
			    session->err->message);
}

void lease_undo(struct task *task)
{
	struct session *session = task->session;

	if (!session->own.token)
		return;
	/* A plugin's call knows that it was cancelled, but not by whom. */
	if (session->err->code == FPGALEASE_CANCELLED)
		session_check_cancel(session);

	struct error why = *session->err;

	session->own.progress_at_ms = 0;
	session->uncancellable++;
	undo(task, &why);
	session->uncancellable--;
	*session->err = why;
}
