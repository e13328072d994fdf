/* SPDX-License-Identifier: Apache-2.0 */
/* Having a card of several regions to oneself, for the length of one step. */
#include "board/contents.h"
#include "board/steps.h"
#include "node/ahead.h"

/* Whether it is a region of the job's card that none of these jobs works on. */
static bool is_bystander(const struct job_list *jobs, const struct job *job,
			 const struct board *board)
{
	return hardware_shares_card(&board->hardware, &job->hardware) &&
	       !jobs_find(jobs, board->hardware.id);
}

/* In a write transaction, so that no request is given a region between our look and our lock. */
static int lock_regions(struct job_list *jobs, const struct job *job)
{
	struct session *session = jobs->session;

	/* A region that is ready would not be looked at again. */
	EACH (other, *jobs)
		if (other->done.loaded && hardware_shares_card(&other->hardware, &job->hardware))
			return 1;
	EACH (board, session->boards)
		if (hardware_shares_card(&board->hardware, &job->hardware) && board->lease &&
		    (board->lease != jobs->lease->token || is_bystander(jobs, job, board)))
			return 1;
	EACH (board, session->boards) {
		if (is_bystander(jobs, job, board) &&
		    !lock_try(session->locks, LOCK_BOARD, board->hardware.id, false)) {
			card_unlock(jobs, job);
			return 1;
		}
	}
	EACH (board, session->boards) {
		if (is_bystander(jobs, job, board)) {
			contents_doubt_design(&board->contents);
			store_save_board(session->store, board);
		}
	}
	return 0;
}

int card_lock(struct job_list *jobs, const struct job *job)
{
	struct session *session = jobs->session;

	if (!*job->hardware.card)
		return 0;
	/* load_ahead never takes a whole card, and gives way to a step that needs one. */
	if (jobs->loads_ahead)
		return 1;
	if (session_read(session) < 0)
		return -1;

	const struct board *loading = session_board(session, session->node.ahead.board);

	if ((loading && is_bystander(jobs, job, loading) && ahead_cut_short(session) < 0) ||
	    session_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(session, lock_regions(jobs, job));
}

void card_unlock(struct job_list *jobs, const struct job *job)
{
	EACH (board, jobs->session->boards)
		if (is_bystander(jobs, job, board) &&
		    (!board->lease || board->lease != jobs->lease->token))
			lock_drop(jobs->session->locks, LOCK_BOARD, board->hardware.id);
}
