/* SPDX-License-Identifier: Apache-2.0 */
/* Gets the images onto a lease's boards. */
#include "board/health.h"
#include "lease/holdings.h"
#include "lease/steps.h"
#include "node/ahead.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "node/leases.h"
#include "node/reconcile.h"
#include "util/clock.h"

/* A running lease keeps its state, and its record changes only once the load has succeeded. */
static int show_state(struct task *task, enum lease_state state)
{
	return task->lease.state < state ? lease_move(task->session, &task->lease, state, NULL) : 0;
}

static int save_state(struct task *task)
{
	struct session *session = task->session;

	if (task->lease.started_at)
		return session_read(session);
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	lease_save(session, &task->lease);
	return session_end(session, 0);
}

int lease_fetch(struct task *task)
{
	struct session *session = task->session;

	session->own.progress_at_ms = clock_boot_ms();
	if (show_state(task, LEASE_FETCHING) < 0)
		return -1;
	EACH (holding, task->lease.holdings) {
		struct needed_image *needed = holding_image(session, holding);

		if (needed && ((!needed->ready && save_state(task) < 0) ||
			       images_fetch(session, needed, &task->lease) < 0))
			return -1;
	}
	task->done.fetched = true;
	return 0;
}

/* Whether the board, as it is now, can still be used. */
static int check_board(const struct task *task, const struct board *board,
		       const struct opener_list *openers, struct error *err)
{
	if (!board->hardware.present)
		return error_raise(err, REASON_MISSING, "see fpgalease status",
				   "board %s has become missing", board->hardware.id);
	if (board->quarantined && !task->lease.started_at)
		return error_raise(err, REASON_MISSING, "see fpgalease status",
				   "board %s has become quarantined", board->hardware.id);
	return openers_check(openers, board, err);
}

static int add_job(struct task *task, const struct holding *holding,
		   const struct opener_list *openers)
{
	struct session *session = task->session;
	const struct board *board = session_board(session, holding->board);

	if (!board)
		return error_raise(session->err, REASON_MISSING, "try again", "board %s is gone",
				   holding->board);

	struct board_goal goal =
		board_goal_of(session, &task->lease, holding_type(session, holding),
			      holding_image(session, holding));

	goal.health_unknown = board->unchecked || task->checks_health;
	goal.reset = holding->to_reset;

	struct error why;
	/* A power cycle may be just what brings a missing board back. */
	bool usable = (goal.reset && board_can_power_cycle(session, holding->board)) ||
		      check_board(task, board, openers, &why) == 0;
	struct job *job = jobs_add(&task->jobs, holding->board, &goal);

	if (job && !usable)
		job_fail(job, &why);
	return job ? 0 : -1;
}

/*
 * Whether the holding should let load_ahead finish its work on the board. A load that is cut short
 * leaves the board's image unknown, and a board that is taken as it is needs that image if only a
 * load can remove what its last user left.
 */
static bool takes_over_load(const struct task *task, const struct holding *holding,
			    const struct board *board)
{
	const struct session *session = task->session;

	if (*holding->wanted)
		return holding_is_loaded_ahead(task, holding);
	return board->contents.dirty &&
	       !vendor_can(session->vendor, holding_type(session, holding), VENDOR_SCRUB);
}

/* A bootstrap may be checking a board, or load_ahead loading it, and may yet change its record. */
static int lock_boards(struct task *task)
{
	struct session *session = task->session;

	EACH (holding, task->lease.holdings) {
		const struct board *board = session_board(session, holding->board);
		bool loading = board && ahead_works_on(session, board);

		if ((loading && !takes_over_load(task, holding, board) &&
		     ahead_cut_short(session) < 0) ||
		    session_lock(session, LOCK_BOARD, holding->board, false) < 0)
			return -1;
		/* A load may have given the board's nodes new numbers. */
		if (loading)
			discovery_forget(session);
	}
	return 0;
}

static int add_jobs(struct task *task)
{
	CLEANUP(opener_list_done) struct opener_list openers = { 0 };
	struct session *session = task->session;
	struct lease *lease = &task->lease;

	if (lock_boards(task) < 0 || show_state(task, LEASE_PROGRAMMING) < 0 ||
	    save_state(task) < 0 ||
	    (!lease->started_at && openers_scan(session, lease->token, &openers) < 0))
		return -1;
	EACH (holding, lease->holdings)
		if (holding->progress == HOLDING_REQUESTED &&
		    !jobs_find(&task->jobs, holding->board) && add_job(task, holding, &openers) < 0)
			return -1;
	return 0;
}

static const struct job *find_failed(const struct job_list *jobs)
{
	EACH (job, *jobs)
		if (job->failed)
			return job;
	return NULL;
}

static bool another_board_may_do(const struct lease *lease, const struct error *why)
{
	if (lease->named || lease->started_at || lease->whole_card)
		return false;
	return why->code == FPGALEASE_VENDOR || why->code == FPGALEASE_BAD_IMAGE ||
	       why->code == FPGALEASE_BUSY || why->code == FPGALEASE_REFUSED ||
	       why->reason == REASON_MISSING;
}

static int take_back_failed(struct task *task)
{
	struct session *session = task->session;

	EACH (holding, task->lease.holdings) {
		struct job *job = jobs_find(&task->jobs, holding->board);
		struct board *board = session_board(session, holding->board);

		if (!job || !job->failed || !board)
			continue;
		if (!text_list_add(&task->search.tried, holding->board))
			return error_oom(session->err);
		board_take_back(session, board, &task->lease);
		lock_drop(session->locks, LOCK_BOARD, holding->board);
		jobs_remove(&task->jobs, job);
		holding->board[0] = '\0';
	}
	lease_save(session, &task->lease);
	return 0;
}

/* The holdings of failed boards are left empty, so the lease's next step is to get others. */
static int give_up_failed_boards(struct task *task)
{
	struct session *session = task->session;

	task->search.failure = *session->err = find_failed(&task->jobs)->error;
	EACH (job, task->jobs)
		if (job->failed && !another_board_may_do(&task->lease, &job->error))
			return -1;
	vendor_rest(session->vendor);
	EACH (job, task->jobs)
		if (job->failed && job->error.reason == REASON_TIMEOUT)
			health_end_tools(session, job->hardware.id, session->err);
	if (reconcile_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(session, take_back_failed(task));
}

int lease_prepare(struct task *task)
{
	if (add_jobs(task) < 0)
		return -1;
	/*
	 * The file may have changed while add_jobs() waited for the boards' locks. lease_advance()
	 * then reads it, and comes back here.
	 */
	if (config_file_has_changed(task->session->config))
		return 0;
	if (!find_failed(&task->jobs) && jobs_run(&task->jobs) < 0)
		return -1;
	if (find_failed(&task->jobs))
		return give_up_failed_boards(task);
	EACH (holding, task->lease.holdings) {
		const struct job *job = jobs_find(&task->jobs, holding->board);

		if (job) {
			holding->progress = HOLDING_PREPARED;
			holding->reprogrammed = job->done.loaded;
		}
	}
	return 0;
}
