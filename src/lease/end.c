/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/end.h"

#include "board/health.h"
#include "board/jobs.h"
#include "board/openers.h"
#include "lease/processes.h"
#include "node/boards.h"
#include "node/fences.h"
#include "node/guards.h"
#include "node/history.h"
#include "node/leases.h"
#include "node/reconcile.h"
#include "store/holders.h"

struct ending {
	struct session *session;
	struct lease *lease;
	enum end_reason reason;
	const char *why;
	bool in_passing;
};

static bool holds_boards(const struct ending *ending)
{
	return lease_has_boards(ending->session, ending->lease->token);
}

/* A cgroup that is removed needs no fence, and only an empty one can be removed. */
static bool remove_cgroups(const struct lease *lease)
{
	EACH (cgroup, lease->cgroups)
		if (cgroup->origin == CGROUP_OF_EXECUTOR ? cgroup_state(&cgroup->ref) != CGROUP_GONE
							 : !cgroup_remove(&cgroup->ref))
			return false;
	return true;
}

static bool scrubs_now(const struct session *session, const struct lease *lease,
		       const struct board *board)
{
	if (!board || board->lease != lease->token)
		return false;

	const struct type_config *type = session_type_of(session, board);

	if (!type || type->scrub == SCRUB_NEVER)
		return false;
	return (type->scrub == SCRUB_ALWAYS || lease->scrubs_at_end) && board->contents.dirty &&
	       board->hardware.present && !board->quarantined;
}

bool lease_end_scrubs(const struct session *session, const struct lease *lease)
{
	EACH (board, session->boards)
		if (scrubs_now(session, lease, board))
			return true;
	return false;
}

/* The state is saved on its own first, so that it stands even if a fence cannot be applied. */
static int close_fences(struct ending *ending)
{
	struct session *session = ending->session;
	struct lease *lease = ending->lease;

	if (lease->state != LEASE_RELEASING) {
		if (session_begin(session, STORE_WRITE) < 0)
			return -1;

		int result = lease_move(session, lease, LEASE_RELEASING, ending->why);

		lease_save(session, lease);
		if (session_end(session, result) < 0)
			return -1;
	}
	if (!holds_boards(ending))
		return 0;
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(session,
			   guards_sync(session, NULL) < 0 ? -1 : fences_sync_lease(session, lease));
}

/* Record `releasing` in the recovery file too, so that a rebuilt store keeps the fence closed. */
static void note_releasing(struct ending *ending)
{
	struct session *session = ending->session;

	if (ending->lease->started_at && holds_boards(ending) &&
	    session_begin(session, STORE_WRITE) == 0)
		session_end(session, lease_record_holder(session, ending->lease));
}

/* A board that discovery missed once would otherwise stay missing until the next request. */
static void look_for_missing(struct ending *ending)
{
	struct session *session = ending->session;
	bool missing = false;

	EACH (board, session->boards)
		missing |= board->lease == ending->lease->token && !board->hardware.present;
	if (missing && reconcile_afresh(session, false) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
}

static int scrub(struct ending *ending)
{
	struct session *session = ending->session;
	CLEANUP(jobs_done) struct job_list jobs = { .session = session, .lease = ending->lease };
	CLEANUP(opener_list_done) struct opener_list openers = { 0 };
	int result;

	if (reconcile_afresh(session, false) < 0 ||
	    openers_scan(session, ending->lease->token, &openers) < 0)
		return -1;
	EACH (holding, ending->lease->holdings) {
		const struct board *board = session_board(session, holding->board);

		/* Whoever still has it open could write to it after the scrub. */
		if (!scrubs_now(session, ending->lease, board) ||
		    openers_check(&openers, board, NULL) < 0)
			continue;

		struct board_goal goal = board_goal_of(session, ending->lease,
						       session_type_of(session, board), NULL);

		if (ending->lease->scrubs_at_end)
			goal.user = ""; /* nobody is known to get it next */
		if (session_lock(session, LOCK_BOARD, board->hardware.id, false) < 0 ||
		    !jobs_add(&jobs, holding->board, &goal))
			return -1;
	}
	do
		result = jobs_run(&jobs);
	while (result > 0);
	/* A failure that is the board's own has been logged as its quarantine. */
	EACH (job, jobs)
		if (job->failed && !error_blames_board(&job->error) &&
		    job->error.reason != REASON_UNSCRUBBED)
			session_log(session, LOG_WARNING, "cannot scrub now: %s",
				    error_for_everyone(&job->error));

	/* A scrub can move device numbers, which the fences must follow. */
	struct error why = *session->err;

	if (reconcile_begin(session, STORE_WRITE) < 0 || session_end(session, 0) < 0)
		return -1;
	*session->err = why;
	return result;
}

/*
 * Ends vendor tools that a cut-off call left running, so that they do not go on until the board's
 * next lease ends them.
 */
static void end_vendor_tools(struct ending *ending)
{
	struct session *session = ending->session;
	struct error why;

	EACH (holding, ending->lease->holdings) {
		const struct board *board = session_board(session, holding->board);

		if (board && board->lease == ending->lease->token &&
		    (board->contents.cut_off || board->contents.dirty ||
		     !ending->lease->started_at) &&
		    lock_try(session->locks, LOCK_BOARD, holding->board, false) &&
		    health_end_tools(session, holding->board, &why) < 0)
			session_log(session, LOG_WARNING, "%s", why.message);
	}
}

/* A reservation that nobody took up has not failed. */
static bool failed_to_start(const struct lease *lease)
{
	enum end_reason reason = lease->end_reason;

	return !lease->started_at &&
	       (reason == END_FAILED || reason == END_CANCELLED || reason == END_REFUSED ||
		(reason == END_ABANDONED && !lease->by_reserve));
}

static int give_boards_back(struct ending *ending)
{
	struct session *session = ending->session;
	struct lease *lease = ending->lease;
	bool failed = failed_to_start(lease);
	bool held = holds_boards(ending);

	if (!failed && lease->state != LEASE_RELEASING &&
	    lease_move(session, lease, LEASE_RELEASING, ending->why) < 0)
		return -1;
	EACH (board, session->boards) {
		if (board->lease == lease->token) {
			board_take_back(session, board, lease);
			/* Safe before the commit: lending the board takes the write lock. */
			lock_drop(session->locks, LOCK_BOARD, board->hardware.id);
		}
	}
	if (lease_move(session, lease, failed ? LEASE_FAILED : LEASE_RELEASED,
		       failed                ? ending->why
		       : *lease->released_by ? lease->released_by
					     : NULL) < 0)
		return -1;
	if (failed)
		history_count(session, "leases", "", "failed", 1);
	lease_save(session, lease);
	if (processes_record_leftovers(session, lease) < 0)
		return -1;
	/* The lease's own fences are closed already. This opens a drained board to root. */
	if (held && guards_sync(session, NULL) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
	return holder_remove(session->config->state_dir, lease->token, session->err);
}

static int end(struct ending *ending)
{
	struct session *session = ending->session;
	bool was_releasing = ending->lease->state == LEASE_RELEASING;
	struct error why;

	if (ending->lease->state == LEASE_WAITING) {
		if (session_begin(session, STORE_WRITE) < 0)
			return -1;
		lease_forget_waiter(session, ending->lease);
		return session_end(session, 0);
	}
	if (!remove_cgroups(ending->lease) || lease_end_scrubs(session, ending->lease)) {
		/* Even if the store cannot be written, the container's processes must go. */
		bool fences_closed = close_fences(ending) == 0;
		int left = processes_end(session, ending->lease, ending->in_passing, fences_closed);

		if (left > 0)
			note_releasing(ending);
		if (left != 0)
			return left;
	}
	if (openers_have_left(session, ending->lease, &why)) {
		if (!was_releasing || !ending->in_passing)
			session_log(session, LOG_WARNING, "%s", why.message);
		if (close_fences(ending) < 0)
			return -1;
		note_releasing(ending);
		return 1;
	}
	look_for_missing(ending);
	if (lease_end_scrubs(session, ending->lease)) {
		/* A board that fails here stays dirty, and is scrubbed for its next holder. */
		if (scrub(ending) < 0)
			session_log(session, LOG_WARNING, "cannot scrub now: %s",
				    session->err->message);
		vendor_rest(session->vendor);
	}
	end_vendor_tools(ending);
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(session, give_boards_back(ending));
}

static int end_uncancellably(struct ending ending)
{
	struct session *session = ending.session;
	int64_t progress_at_ms = session->own.progress_at_ms;

	/* The progress of this scrub is not that of the caller's own lease. */
	session->own.progress_at_ms = 0;
	session->uncancellable++;
	ending.lease->end_reason = ending.lease->end_reason ?: ending.reason;

	int result = end(&ending);

	session->uncancellable--;
	session->own.progress_at_ms = progress_at_ms;
	return result;
}

int lease_end(struct session *session, struct lease *lease, enum end_reason reason, const char *why)
{
	return end_uncancellably((struct ending){ session, lease, reason, why, false });
}

int lease_end_in_passing(struct session *session, struct lease *lease, enum end_reason reason,
			 const char *why)
{
	return end_uncancellably((struct ending){ session, lease, reason, why, true });
}
