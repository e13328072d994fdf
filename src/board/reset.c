/* SPDX-License-Identifier: Apache-2.0 */
/* The steps that power-cycle a board, and that reset it through its plugin. */
#include "board/contents.h"
#include "board/steps.h"

bool job_retry_after_power_cycle(struct job *job, const struct error *why)
{
	if (!job->goal.can_power_cycle || job->done.power != POWER_UNTOUCHED ||
	    !error_blames_board(why))
		return false;
	job->done.power = POWER_CYCLE_DUE;
	job->failed = job->taking_step = false;
	return true;
}

/* Comes before the step, which may be cut off. A power cycle empties every region of the card. */
static int forget_designs(struct job_list *jobs)
{
	EACH (job, *jobs) {
		EACH (other, *jobs) {
			if (!job->taking_step ||
			    (other != job &&
			     (job->step != STEP_POWER_CYCLE ||
			      !hardware_shares_card(&job->hardware, &other->hardware))))
				continue;

			struct board *board = job_board(jobs, other);

			if (!board)
				return -1;
			contents_doubt_design(&board->contents);
			store_save_board(jobs->session->store, board);
			other->done.loaded = false;
			other->done.read = READ_NOT_YET;
		}
	}
	return 0;
}

static int take_step(struct job_list *jobs, enum vendor_op op, outcome_fn *outcome)
{
	if (session_begin(jobs->session, STORE_WRITE) < 0 ||
	    session_end(jobs->session, forget_designs(jobs)) < 0)
		return -1;
	return step_call(jobs, op, outcome);
}

static int was_power_cycled(struct job_list *jobs, struct job *job, UNUSED struct board *board,
			    const struct vendor_call *call)
{
	job_note(jobs, job, "power-cycle", call);
	/* Where it was only meant to avert a quarantine, the step that failed has the last word. */
	if (vendor_failed(call) && (job->goal.reset || call->error.code == FPGALEASE_CANCELLED))
		job_fail(job, &call->error);
	EACH (other, *jobs)
		if (!vendor_failed(call) &&
		    (other == job || hardware_shares_card(&job->hardware, &other->hardware)))
			other->done.power = POWER_CYCLED;
	return 0;
}

static bool card_is_cycled_earlier(const struct job_list *jobs, const struct job *job)
{
	for (const struct job *other = jobs->items; other < job; other++)
		if (other->taking_step && hardware_shares_card(&job->hardware, &other->hardware))
			return true;
	return false;
}

static int lock_cards(struct job_list *jobs)
{
	EACH (job, *jobs) {
		if (!job->taking_step)
			continue;

		int busy = card_is_cycled_earlier(jobs, job) ? 0 : card_lock(jobs, job);

		if (busy < 0)
			return -1;
		if (busy)
			session_log(jobs->session, LOG_WARNING,
				    "board %s is not power-cycled, since other regions of card %s "
				    "are in use",
				    job->hardware.id, job->hardware.card);
		job->done.power = POWER_CYCLE_TRIED;
		job->taking_step = !busy && !card_is_cycled_earlier(jobs, job);
	}
	return 0;
}

int step_power_cycle(struct job_list *jobs)
{
	if (!jobs_may_be_loaded(jobs))
		return 0;

	int result =
		lock_cards(jobs) < 0 ? -1 : take_step(jobs, VENDOR_POWER_CYCLE, was_power_cycled);

	EACH (job, *jobs)
		if (job->step == STEP_POWER_CYCLE)
			card_unlock(jobs, job);
	return result;
}

static int was_reset(struct job_list *jobs, struct job *job, UNUSED struct board *board,
		     const struct vendor_call *call)
{
	job->done.was_reset = true;
	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED)
		job_note(jobs, job, "reset", call);
	if (vendor_failed(call))
		job_fail(job, &call->error);
	return 0;
}

int step_reset(struct job_list *jobs)
{
	return jobs_may_be_loaded(jobs) ? take_step(jobs, VENDOR_SCRUB, was_reset) : 0;
}
