/* SPDX-License-Identifier: Apache-2.0 */
/* Gets the images onto a lease's boards, on other boards if need be. */
#include "board/openers.h"
#include "lease/start.h"
#include "node/lifecycle.h"
#include "util/clock.h"

/* Lists the slots' boards that have no job yet, once nothing else can touch them. */
static int add_jobs(struct start *start, const struct slot_list *slots)
{
	struct session *session = start->session;

	if (start->contended) {
		EACH (slot, *slots)
			if (session_lock(session, LOCK_BOARD, slot->board, false) < 0)
				return -1;
		if (session_begin(session, STORE_READ) < 0 || session_end(session, 0) < 0)
			return -1;
		start->contended = false;
	}
	if (!start->lease.started_at && openers_scan(session, start->lease.token) < 0)
		return -1;
	EACH (slot, *slots) {
		const struct board *board = session_board(session, slot->board);
		struct job *job = board ? jobs_add(&start->jobs, board, slot->supply) : NULL;

		if (!job)
			return board ? -1
				     : error_set(session->err, FPGALEASE_UNAVAILABLE,
						 "board %s is gone; try again", slot->board);
		if (!board->hardware.present || (board->quarantined && !start->lease.started_at)) {
			job->failed = job->swappable = true;
			error_fill(&job->error, FPGALEASE_UNAVAILABLE,
				   "board %s has become %s; see fpgalease status", slot->board,
				   board->hardware.present ? "quarantined" : "missing");
		} else if (openers_check(session, board, &job->error) < 0) {
			job->failed = job->swappable = true;
		}
	}
	return 0;
}

static int advance(struct start *start, enum lease_state to)
{
	if (start->lease.state >= to)
		return 0;
	return lease_move(start->session, &start->lease, to, NULL);
}

static int fetch(struct start *start)
{
	struct session *session = start->session;

	if (advance(start, LEASE_FETCHING) < 0)
		return -1;
	EACH (slot, start->slots) {
		if (slot->supply && !slot->supply->ready) {
			if (session_begin(session, STORE_WRITE) < 0)
				return -1;
			store_save_lease(session->store, &start->lease);
			if (session_end(session, 0) < 0)
				return -1;
			start->dated = true;
		}
		if (slot->supply && supply_fetch(session, slot->supply, &start->lease) < 0)
			return -1;
	}
	return advance(start, LEASE_PROGRAMMING);
}

static struct slot *slot_of(const struct start *start, const struct job *job)
{
	EACH (slot, start->slots)
		if (text_equal(slot->board, job->board.hardware.id))
			return slot;
	return NULL;
}

/*
 * Gives the lease other boards for those that failed, or keeps the error. The failed boards stay
 * with the lease until it runs, so that they are not chosen again.
 */
static int replace_failed(struct start *start)
{
	struct session *session = start->session;
	struct slot_list others = { 0 };
	struct error why = *session->err;
	int result = start->lease.named || start->lease.started_at ? -1 : 0;

	EACH (job, start->jobs) {
		if (!job->failed || job->replaced)
			continue;

		struct slot *other = APPEND(others.items, others.count);
		const struct slot *slot = slot_of(start, job);

		if (!other || !slot || !job->swappable) {
			result = -1;
			break;
		}
		*other = *slot;
		other->board[0] = '\0';
	}
	if (result == 0)
		result = queue_replace(start, &others);
	if (result < 0) {
		free(others.items);
		*session->err = why;
		return -1;
	}
	session_log(session, LOG_WARNING, "%s; trying another board", why.message);
	EACH (job, start->jobs)
		job->replaced = job->failed;
	EACH (other, others)
		start->slots.items[other->position] = *other;
	result = add_jobs(start, &others);
	free(others.items);
	return result;
}

int prepare_boards(struct start *start)
{
	struct session *session = start->session;

	if (start->slots.count == 0)
		return 0;
	session->shown = &start->lease;
	session->shown_ms = clock_boot_ms();
	start->jobs = (struct job_list){ .session = session,
					 .lease = &start->lease,
					 .reprogram = start->lease.reprogram };
	if (fetch(start) < 0 || add_jobs(start, &start->slots) < 0)
		return -1;

	int failed;

	while ((failed = jobs_prepare(&start->jobs)) > 0)
		if (replace_failed(start) < 0)
			return -1;
	return failed;
}
