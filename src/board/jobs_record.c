/* SPDX-License-Identifier: Apache-2.0 */
/* What the vendor's work leaves on record. */
#include "board/jobs.h"
#include "node/lifecycle.h"

#define STRIKES_TO_QUARANTINE 3

/* Only an image that loads elsewhere says anything about the board. */
static int count_strike(struct session *session, struct job *job)
{
	const struct image *image = &job->supply->image;
	int good = image->from_user ? 0
				    : store_is_good_image(session->store, job->board.type,
							  image->sha256, session->err);

	if (good <= 0)
		return good;
	job->load_failed = false;
	if (++job->board.contents.strikes >= STRIKES_TO_QUARANTINE) {
		job->quarantine = true;
		error_prefix(&job->error, "%d images that load elsewhere have failed in a row",
			     job->board.contents.strikes);
	}
	return 0;
}

int jobs_record(struct job_list *jobs)
{
	struct session *session = jobs->session;

	EACH (job, *jobs)
		if (job->programmed && !job->board.contents.from_user &&
		    !job->board.contents.cut_off)
			store_save_good_image(session->store, job->board.type,
					      &job->board.contents);
	EACH (job, *jobs) {
		struct board *board = session_board(session, job->board.hardware.id);

		if (!board || board->lease != jobs->lease->token)
			continue;
		if ((job->load_failed && job->supply && count_strike(session, job) < 0) ||
		    contents_name(session, board->type, &job->board.contents) < 0)
			return -1;
		board->contents = job->board.contents;
		board->reprogrammed = job->programmed;
		if (job->quarantine && !board->quarantined)
			board_quarantine(session, board, error_for_everyone(&job->error));
		else
			store_save_board(session->store, board);
	}
	return 0;
}
