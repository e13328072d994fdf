/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/release.h"

#include "board/jobs.h"
#include "board/openers.h"
#include "node/adopt.h"
#include "node/fences.h"
#include "node/lifecycle.h"
#include "node/survey.h"

#define DYING_MS 10000
#define RECLAIM_DYING_MS 200

struct ending {
	struct session *session;
	struct lease *lease;
	bool failed;
	const char *why;
	int64_t patience_ms;
	struct job_list jobs;
};

static bool holds_boards(const struct ending *ending)
{
	return session_has_boards_of(ending->session, ending->lease->token);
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

static bool scrubs_now(const struct ending *ending, const struct board *board)
{
	if (board->lease != ending->lease->token)
		return false;

	const struct type_config *type = session_type_of(ending->session, board);

	return type && type->scrub == SCRUB_ALWAYS && board->contents.dirty &&
	       board->hardware.present && !board->quarantined;
}

static bool scrubs_any(const struct ending *ending)
{
	EACH (board, ending->session->boards)
		if (scrubs_now(ending, board))
			return true;
	return false;
}

static int mark_releasing(struct ending *ending)
{
	struct session *session = ending->session;
	struct lease *lease = ending->lease;

	if (lease->state != LEASE_RELEASING) {
		if (session_begin(session, STORE_WRITE) < 0)
			return -1;
		EACH (board, session->boards) {
			if (board->lease == lease->token) {
				board->phase = LEASE_RELEASING;
				store_save_board(session->store, board);
			}
		}

		int result = lease_move(session, lease, LEASE_RELEASING, ending->why);

		store_save_lease(session->store, lease);
		if (session_end(session, result) < 0)
			return -1;
	}
	if (!holds_boards(ending))
		return 0;
	/* Under the write lock, so that no renewal of the fence from before can overtake this. */
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(
		session, fences_guard(session, NULL) < 0 ? -1 : fences_apply(session, lease, NULL));
}

/* Returns 1 if a process is left that may have a board open. */
static int clear_cgroups(struct ending *ending, bool shut)
{
	struct error why;
	int left = 0;

	EACH (cgroup, ending->lease->cgroups) {
		if (cgroup->origin != CGROUP_OF_EXECUTOR) {
			if (cgroup_destroy(&cgroup->ref, ending->patience_ms, &why) == 0)
				continue;
			session_log(ending->session, LOG_WARNING, "%s", why.message);
			left = 1;
		} else if (holds_boards(ending)) {
			enum cgroup_state state = cgroup_state(&cgroup->ref);

			if (state != CGROUP_GONE && !shut)
				return -1;
			left |= state != CGROUP_GONE && state != CGROUP_EMPTY;
		}
	}
	return left;
}

static int scrub(struct ending *ending)
{
	struct session *session = ending->session;

	if (reconcile_afresh(session, false) < 0 || openers_scan(session, ending->lease->token) < 0)
		return -1;
	EACH (board, session->boards) {
		/* Whoever still has it open could write to it after the scrub. */
		if (!scrubs_now(ending, board) || openers_check(session, board, NULL) < 0)
			continue;
		if (session_lock(session, LOCK_BOARD, board->hardware.id, false) < 0 ||
		    vendor_clear_board(session->vendor, board->hardware.id, session->err) < 0 ||
		    !jobs_add(&ending->jobs, board, NULL))
			return -1;
	}

	int result = jobs_scrub(&ending->jobs);

	vendor_rest(session->vendor);
	return result;
}

/* The board's next user would do it too, but a cut-off tool should not go on until then. */
static void clear_boards(struct ending *ending)
{
	struct session *session = ending->session;
	struct error why;

	EACH (board, session->boards)
		if (board->lease == ending->lease->token &&
		    (board->contents.cut_off || !ending->lease->started_at) &&
		    lock_try(session->locks, LOCK_BOARD, board->hardware.id, false) &&
		    vendor_clear_board(session->vendor, board->hardware.id, &why) < 0)
			session_log(session, LOG_WARNING, "%s", why.message);
}

static int give_back(struct ending *ending)
{
	struct session *session = ending->session;
	struct lease *lease = ending->lease;
	bool failed = ending->failed && !lease->started_at;
	bool held = holds_boards(ending);

	if (ending->jobs.count && (jobs_record(&ending->jobs) < 0 || reconcile(session, false) < 0))
		return -1;
	if (!failed && lease->state != LEASE_RELEASING &&
	    lease_move(session, lease, LEASE_RELEASING, ending->why) < 0)
		return -1;
	EACH (board, session->boards) {
		if (board->lease == lease->token) {
			board_take_back(session, board, lease);
			/* The next holder is chosen under the write lock, so not before the commit.
			 */
			lock_drop(session->locks, LOCK_BOARD, board->hardware.id);
		}
	}
	if (lease_move(session, lease, failed ? LEASE_FAILED : LEASE_RELEASED,
		       failed ? ending->why : NULL) < 0)
		return -1;
	if (failed)
		session_count(session, "leases", "", "failed", 1);
	store_save_lease(session->store, lease);
	/* Its cgroups are gone, or shut already; this opens a drained board to root. */
	if (held && fences_guard(session, NULL) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
	return holder_remove(session->config->state_dir, lease->token, session->err);
}

/* Or a store that is rebuilt meanwhile would open its fence again. */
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

static int end(struct ending *ending)
{
	struct session *session = ending->session;

	if (!remove_cgroups(ending->lease) || scrubs_any(ending)) {
		/* Even if the store cannot say so, the container's processes must go. */
		bool shut = mark_releasing(ending) == 0;
		int left = clear_cgroups(ending, shut);

		if (left > 0)
			note_releasing(ending);
		if (left != 0)
			return left;
	}
	look_for_missing(ending);
	/* A board that could not be scrubbed stays dirty, and its next holder sees to it. */
	if (scrubs_any(ending) && scrub(ending) < 0)
		session_log(session, LOG_WARNING, "cannot scrub now: %s", session->err->message);
	clear_boards(ending);
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(session, give_back(ending));
}

static int end_with_patience(struct session *session, struct lease *lease, bool failed,
			     const char *why, int64_t patience_ms)
{
	struct ending ending = { session,     lease,
				 failed,      why,
				 patience_ms, .jobs = { .session = session, .lease = lease } };
	struct lease *shown = TAKE(session->shown);

	session->uncancellable++;

	int result = end(&ending);

	session->uncancellable--;
	session->shown = shown;
	jobs_done(&ending.jobs);
	return result;
}

int release_lease(struct session *session, struct lease *lease, bool failed, const char *why)
{
	return end_with_patience(session, lease, failed, why, DYING_MS);
}

static bool may_end_overdue(const struct lease *lease)
{
	EACH (cgroup, lease->cgroups)
		if (cgroup->origin == CGROUP_OF_EXECUTOR)
			return false;
	return lease_is_overdue(lease);
}

/* Spares the store a write for each look at a lease that still waits for its executor. */
static bool is_still_awaited(const struct lease *lease)
{
	bool awaited = false;

	EACH (cgroup, lease->cgroups) {
		enum cgroup_state state = cgroup_state(&cgroup->ref);

		if (cgroup->origin != CGROUP_OF_EXECUTOR && state == CGROUP_POPULATED)
			return false;
		awaited |= state == CGROUP_POPULATED || state == CGROUP_UNKNOWN;
	}
	return awaited;
}

static int reclaim(struct session *session, const char *container, int64_t token,
		   enum reclaim which)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	int gone = session_read_lease(session, container, token, &lease);

	if (gone == 0 && lease.state < LEASE_RUNNING)
		gone = adopt_strays(session) < 0
			       ? -1
			       : session_read_lease(session, container, token, &lease);
	if (gone < 0)
		return -1;
	if (gone || !lease_is_live(&lease))
		return 1;
	if (adopt_cgroups(session, &lease) < 0)
		return -1;

	bool dead = lease_is_dead(&lease);

	if (dead ? which == RECLAIM_DEAD && is_still_awaited(&lease)
		 : which == RECLAIM_DEAD || !may_end_overdue(&lease))
		return 0;

	int left = end_with_patience(session, &lease, !lease.by_reserve,
				     dead ? "reclaimed: its container is gone or never started"
					  : "max_lease_time has passed",
				     which == RECLAIM_DEAD ? RECLAIM_DYING_MS : DYING_MS);

	return left < 0 ? -1 : !left;
}

int release_reclaim(struct session *session, const char *container, int64_t token,
		    enum reclaim which)
{
	bool own = text_equal(container, session->container);
	struct error kept = *session->err;
	char name[ID_SIZE];

	TEXT_COPY(name, container);
	if (token == session->token ||
	    (!own && !lock_try(session->locks, LOCK_CONTAINER, name, false)))
		return 0;

	int result = reclaim(session, name, token, which);

	if (!own)
		lock_drop(session->locks, LOCK_CONTAINER, name);
	if (result < 0)
		session_log(session, LOG_WARNING, "cannot reclaim the lease of container %s: %s",
			    name, session->err->message);
	*session->err = kept;
	return result > 0;
}
