/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The scrub: the vendor's own, then the type's scrub_ip. Where the vendor has none, or it leaves a
 * user's own design in place, a fresh load stands in for it.
 */
#include "board/jobs_steps.h"

/* Whether a design that a scrub has unloaded could go unnoticed: any read-back may be unsupported.
 */
static bool trusts_record_alone(const struct job_list *jobs, const struct job *job)
{
	return job->type->assume_unchanged &&
	       vendor_can(jobs->session->vendor, job->type, VENDOR_SCRUB);
}

/* In case the scrub is cut off. The job remembers the design, and records it again afterwards. */
static int forget_designs(struct job_list *jobs)
{
	struct session *session = jobs->session;

	EACH (job, *jobs) {
		if (!job->chosen || job->failed || !trusts_record_alone(jobs, job))
			continue;
		if (session_begin(session, STORE_WRITE) < 0)
			return -1;

		struct board *board = session_board(session, job->board.hardware.id);

		if (board) {
			board->contents.ip[0] = board->contents.identity[0] = '\0';
			store_save_board(session->store, board);
		}
		if (session_end(session, 0) < 0)
			return -1;
	}
	return 0;
}

static void forget_design(struct contents *contents)
{
	contents->ip[0] = contents->identity[0] = contents->sha256[0] = '\0';
}

static void was_scrubbed(struct job_list *jobs, struct job *job, const struct vendor_call *call)
{
	struct contents *contents = &job->board.contents;

	job->needs_load = call->status == FPGALEASE_PLUGIN_UNSUPPORTED;
	if (contents->exposure != EXPOSED_TO_NOBODY)
		contents->exposure = EXPOSED_TO_ANYONE;
	if (job->needs_load)
		return;
	job_note(jobs, job, "scrub", call);
	session_count(jobs->session, "scrubs", job->type->name, "", 1);
	if (vendor_failed(call))
		job_fail(job, &call->error);
	if (call->emptied ||
	    (vendor_failed(call) && (call->error.blameless || trusts_record_alone(jobs, job))))
		forget_design(contents);
}

static void own_design_was_read(UNUSED struct job_list *jobs, struct job *job,
				const struct vendor_call *call)
{
	struct contents *contents = &job->board.contents;

	job->needs_load = vendor_failed(call) || text_equal(call->identity, contents->identity);
	if (!job->needs_load)
		forget_design(contents);
}

/* A scrub that only resets the board succeeds, and leaves a user's own design on it. */
static int look_for_own_designs(struct job_list *jobs)
{
	EACH (job, *jobs)
		job->chosen = job->scrubbing && !job->needs_load && !job->type->scrub_ip &&
			      job->board.contents.from_user && *job->board.contents.identity;
	return step_call(jobs, VENDOR_LOADED, own_design_was_read);
}

/* Makes the IP the job's next load. */
static int fetch_for(struct job_list *jobs, struct job *job, const char *ip)
{
	struct supply *supply = supply_peek(jobs->session, job->type, ip, NULL);

	if (!supply || supply_fetch(jobs->session, supply, jobs->lease) < 0)
		return -1;
	job->loading = supply;
	job->chosen = true;
	return 0;
}

/* Loads scrub_ip. A board that needs a load, and is to get no other, gets its own IP again. */
static int load_afresh(struct job_list *jobs)
{
	struct session *session = jobs->session;

	EACH (job, *jobs) {
		const struct contents *contents = &job->board.contents;

		job->chosen = false;
		if (!job->scrubbing || job->failed)
			continue;
		if (job->type->scrub_ip) {
			if (fetch_for(jobs, job, job->type->scrub_ip) < 0)
				return error_prefix(session->err, "scrub_ip of type %s",
						    job->type->name);
		} else if (job->needs_load && !job->supply && text_is_id(contents->ip) &&
			   fetch_for(jobs, job, contents->ip) < 0) {
			session_log(session, LOG_WARNING, "cannot load board %s afresh: %s",
				    job->board.hardware.id, session->err->message);
		}
	}
	return session_check_cancel(session) < 0 || step_check(jobs) < 0 ? -1 : step_program(jobs);
}

int step_scrub(struct job_list *jobs)
{
	EACH (job, *jobs)
		job->scrubbing = job->chosen && !job->failed;

	int served = forget_designs(jobs) < 0 ? -1 : step_call(jobs, VENDOR_SCRUB, was_scrubbed);

	if (served < 0 || (served && step_look_again(jobs) < 0) || look_for_own_designs(jobs) < 0 ||
	    load_afresh(jobs) < 0)
		return -1;
	EACH (job, *jobs) {
		job->chosen = job->scrubbing && !job->failed;
		if (!job->scrubbing)
			continue;
		job->board.contents.dirty = job->failed || job->needs_load;
		/* Any other IP than scrub_ip may fail through no fault of the board's. */
		job->quarantine = job->failed && error_blames_board(&job->error) &&
				  (job->type->scrub_ip || !job->needs_load);
		job->load_failed = job->programmed = false;
	}
	return 0;
}

int jobs_scrub(struct job_list *jobs)
{
	EACH (job, *jobs)
		job->chosen = true;
	return step_scrub(jobs) < 0 || step_read(jobs) < 0 ? -1 : 0;
}
