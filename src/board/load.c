/* SPDX-License-Identifier: Apache-2.0 */
/* The steps that read back, check and load an image. */
#include "admission/admission.h"
#include "board/contents.h"
#include "board/steps.h"
#include "board/strikes.h"
#include "node/boards.h"
#include "node/history.h"
#include "node/leases.h"
#include "util/clock.h"

static int was_read(struct job_list *jobs, struct job *job, struct board *board,
		    const struct vendor_call *call)
{
	if (call->status == FPGALEASE_PLUGIN_UNSUPPORTED) {
		job->done.read = READ_IMPOSSIBLE;
		return 0;
	}
	job->done.read = vendor_failed(call) ? READ_FAILED : READ_DONE;
	job_note(jobs, job, "read-back", call);
	return contents_learn(jobs->session, board, call);
}

int step_read_back(struct job_list *jobs)
{
	return step_call(jobs, VENDOR_LOADED, was_read);
}

static int was_checked(struct job_list *jobs, struct job *job, UNUSED struct board *board,
		       const struct vendor_call *call)
{
	job->done.checked = job->loading == job->goal.image;
	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED)
		job_note(jobs, job, "check", call);
	if (vendor_failed(call))
		job_fail(job, &call->error);
	return 0;
}

int step_check(struct job_list *jobs)
{
	return step_call(jobs, VENDOR_CHECK, was_checked);
}

static int load_failed(struct job_list *jobs, struct job *job, struct board *board,
		       const struct error *why)
{
	job_fail(job, why);
	if (why->code != FPGALEASE_CANCELLED)
		history_count(jobs->session, "programmings", board->type, "failed", 1);
	if (job->step != STEP_LOAD || !error_blames_board(why))
		return 0;
	if (strikes_is_last(&board->contents, &job->loading->image) &&
	    job_retry_after_power_cycle(job, why))
		return 0;
	return strikes_note_failure(jobs->session, board, &job->loading->image, why);
}

static int was_programmed(struct job_list *jobs, struct job *job, struct board *board,
			  const struct vendor_call *call)
{
	job_note(jobs, job, vendor_failed(call) ? "program-failed" : "program", call);
	history_count(jobs->session, "program_seconds", board->type, "", call->duration_ms / 1000);
	return vendor_failed(call) ? load_failed(jobs, job, board, &call->error) : 0;
}

static int compare_read_back(const struct job *job, const struct vendor_call *call,
			     struct error *err)
{
	const char *found = call->identity, *expected = job->loading->identity;

	if (vendor_failed(call)) {
		*err = call->error;
		return -1;
	}
	if (text_equal(found, expected) && *call->sha256) {
		found = call->sha256;
		expected = job->loading->image.sha256;
	}
	if (call->status == FPGALEASE_PLUGIN_UNSUPPORTED || text_equal(found, expected))
		return 0;
	return error_raise(err, REASON_READ_BACK, "check the image and the board",
			   "programming board %s failed: it reads back %s instead of %s, although "
			   "the vendor's step succeeded",
			   job->hardware.id, *found ? found : "nothing", expected);
}

static int was_confirmed(struct job_list *jobs, struct job *job, struct board *board,
			 const struct vendor_call *call)
{
	const struct image *image = &job->loading->image;
	struct contents *contents = &board->contents;
	struct error why;

	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED)
		job_note(jobs, job, "read-back", call);
	if (compare_read_back(job, call, &why) < 0)
		return load_failed(jobs, job, board, &why);
	TEXT_COPY(contents->ip, image->ip);
	TEXT_COPY(contents->identity, job->loading->identity);
	TEXT_COPY(contents->sha256, image->sha256);
	contents->cut_off = false;
	contents->from_user = image->from_user;
	contents->exposure = EXPOSED_TO_NOBODY;
	if (job->done.scrub == SCRUB_NEEDS_LOAD) {
		job->done.scrub = SCRUB_FINISHED;
		contents->dirty = contents->from_user;
	}
	/* A running lease's holder can program it again, whatever becomes of this call. */
	EACH (holding, jobs->lease->holdings)
		if (!job->goal.changes_hands && text_equal(holding->board, board->hardware.id))
			board_hand_over(jobs->session, board, jobs->lease, holding);
	job->done.loaded = job->step == STEP_LOAD;
	strikes_note_success(jobs->session, board);
	history_count(jobs->session, "programmings", board->type, "done", 1);
	return 0;
}

/* Until the load is confirmed, and whatever becomes of this process, the contents are unknown. */
static int mark_cut_off(struct job_list *jobs)
{
	const struct lease *lease = jobs->lease;

	EACH (job, *jobs) {
		if (!job->taking_step)
			continue;

		struct board *board = job_board(jobs, job);

		if (!board)
			return -1;

		struct contents *contents = &board->contents;

		contents_forget_design(contents);
		contents->cut_off = true;
		contents->programmed_ms = clock_boot_ms();
		if (job->loading->image.from_user) {
			/* If the load fails, what another user left is still there. */
			bool mixed =
				contents->dirty && !contents_last_used_by(contents, lease->user);

			contents->from_user = contents->dirty = true;
			TEXT_COPY(contents->last_user, mixed ? "" : lease->user);
		}
		store_save_board(jobs->session->store, board);
	}
	/* Otherwise a rebuilt store would take the boards to carry what the lease asked for. */
	return lease->started_at ? lease_record_holder(jobs->session, lease) : 0;
}

/* Scrubs are exempt. A reset is refused at its start, rather than left without its image. */
bool jobs_may_be_loaded(struct job_list *jobs)
{
	bool all = true;
	struct error why;

	EACH (job, *jobs) {
		bool leads_to_load = job->step == STEP_LOAD || (job->goal.reset && job->goal.image);

		if (!job->taking_step || !leads_to_load || job->goal.type->scrub_ip ||
		    job->done.power == POWER_CYCLE_DUE ||
		    (job->done.power == POWER_CYCLED && job->step == STEP_LOAD))
			continue;

		int64_t last =
			session_board(jobs->session, job->hardware.id)->contents.programmed_ms;

		if (last && admission_check_interval(job->goal.type, job->hardware.id,
						     clock_boot_ms() - last, &why) < 0) {
			job_fail(job, &why);
			all = false;
		}
	}
	return all;
}

static void show_progress(struct job_list *jobs, bool finished)
{
	EACH (job, *jobs)
		if (job->taking_step)
			observer_progress(&jobs->session->observer, "programming", job->hardware.id,
					  finished, finished);
}

int step_load(struct job_list *jobs)
{
	struct session *session = jobs->session;

	if (!jobs_may_be_loaded(jobs))
		return 0;
	if (session_check_cancel(session) < 0 || session_begin(session, STORE_WRITE_DURABLY) < 0 ||
	    session_end(session, mark_cut_off(jobs)) < 0)
		return -1;
	show_progress(jobs, false);
	if (step_call(jobs, VENDOR_PROGRAM, was_programmed) < 0 ||
	    step_call(jobs, VENDOR_LOADED, was_confirmed) < 0)
		return -1;
	show_progress(jobs, true);
	return 0;
}

/* With the digest on record, a file that is replaced under this name will be noticed. */
static int record_kept_image(struct job_list *jobs, const struct job *job)
{
	const struct image *image = &job->goal.image->image;
	struct board *board = job_board(jobs, job);

	if (!board)
		return -1;
	TEXT_COPY(board->contents.ip, image->ip);
	TEXT_COPY(board->contents.sha256, image->sha256);
	store_save_board(jobs->session->store, board);
	if (jobs->loads_ahead)
		return 0;
	history_note(
		jobs->session, "skip",
		(struct note){ jobs->lease, job->hardware.id, image->ip, .sha256 = image->sha256 });
	history_count(jobs->session, "programmings", board->type, "avoided", 1);
	return 0;
}

int step_keep(struct job_list *jobs)
{
	struct session *session = jobs->session;

	EACH (job, *jobs)
		if (job->taking_step && job->goal.image && !job->done.loaded &&
		    (session_begin(session, STORE_WRITE) < 0 ||
		     session_end(session, record_kept_image(jobs, job)) < 0))
			return -1;
	return 0;
}
