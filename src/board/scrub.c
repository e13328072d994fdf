/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The steps of a scrub: the plugin's own, then the type's scrub_ip. Where the plugin has none, or
 * it leaves a user's own design in place, a fresh load stands in for it.
 */
#include "admission/admission.h"
#include "board/contents.h"
#include "board/steps.h"
#include "node/history.h"

/* Under assume_unchanged there may be no read-back to notice that a scrub unloaded the design. */
static bool trusts_record_alone(const struct job *job)
{
	return job->goal.type->assume_unchanged && job->goal.can_scrub;
}

/* In case the scrub is cut off. The job remembers the design, to record it again afterwards. */
static int set_design_aside(struct job_list *jobs, struct job *job)
{
	struct board *board = job_board(jobs, job);

	if (!board)
		return -1;
	job->before_scrub = board->contents;
	board->contents.ip[0] = board->contents.identity[0] = '\0';
	store_save_board(jobs->session->store, board);
	return 0;
}

static void finish_scrub(struct job *job, struct board *board)
{
	job->done.scrub = SCRUB_FINISHED;
	board->contents.dirty = false;
}

static int was_scrubbed(struct job_list *jobs, struct job *job, struct board *board,
			const struct vendor_call *call)
{
	struct contents *contents = &board->contents;

	if (trusts_record_alone(job)) {
		TEXT_COPY(contents->ip, job->before_scrub.ip);
		TEXT_COPY(contents->identity, job->before_scrub.identity);
	}
	if (contents->exposure != EXPOSED_TO_NOBODY)
		contents->exposure = EXPOSED_TO_ANYONE;
	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED) {
		job_note(jobs, job, "scrub", call);
		history_count(jobs->session, "scrubs", board->type, "", 1);
	}
	if (call->emptied ||
	    (vendor_failed(call) && (call->error.blameless || trusts_record_alone(job))))
		contents_forget_design(contents);

	if (vendor_failed(call))
		job_fail(job, &call->error);
	else if (call->status == FPGALEASE_PLUGIN_UNSUPPORTED || job->goal.type->scrub_ip)
		job->done.scrub = SCRUB_NEEDS_LOAD;
	else if (contents->from_user && !call->emptied &&
		 (*contents->identity || contents->cut_off))
		job->done.scrub = SCRUB_IN_DOUBT;
	else
		finish_scrub(job, board);
	return 0;
}

int step_scrub(struct job_list *jobs)
{
	struct session *session = jobs->session;

	EACH (job, *jobs)
		if (job->taking_step && trusts_record_alone(job) &&
		    (session_begin(session, STORE_WRITE) < 0 ||
		     session_end(session, set_design_aside(jobs, job)) < 0))
			return -1;
	return step_call(jobs, VENDOR_SCRUB, was_scrubbed);
}

static int own_design_was_read(UNUSED struct job_list *jobs, struct job *job, struct board *board,
			       const struct vendor_call *call)
{
	/* After a load that was cut off, any design at all may be the user's. */
	bool still_there = board->contents.cut_off
				   ? *call->identity
				   : text_equal(call->identity, board->contents.identity);

	if (vendor_failed(call) || still_there) {
		job->done.scrub = SCRUB_NEEDS_LOAD;
		return 0;
	}
	contents_forget_design(&board->contents);
	finish_scrub(job, board);
	return 0;
}

int step_look_for_own_design(struct job_list *jobs)
{
	return step_call(jobs, VENDOR_LOADED, own_design_was_read);
}

static int fetch_for(struct job_list *jobs, struct job *job, const char *ip)
{
	struct needed_image *needed = images_peek(jobs->session, job->goal.type, ip, NULL);

	job->loading = needed;
	return needed ? images_fetch(jobs->session, needed, jobs->lease) : -1;
}

static int check_and_load(struct job_list *jobs)
{
	bool any = false;

	if (step_check(jobs) < 0)
		return -1;
	EACH (job, *jobs)
		any |= job->taking_step;
	return any ? step_load(jobs) : session_check_cancel(jobs->session);
}

int step_load_scrub_ip(struct job_list *jobs)
{
	EACH (job, *jobs)
		if (job->taking_step && fetch_for(jobs, job, job->goal.type->scrub_ip) < 0)
			return error_prefix(jobs->session->err, "scrub_ip of type %s",
					    job->goal.type->name);
	return check_and_load(jobs);
}

/* For a board that a load ahead has left with no IP, the one last asked for will do. */
static int find_requested_ip(struct session *session, const struct board *board, char ip[ID_SIZE])
{
	struct requested_image_list requested = { 0 };
	const struct type_config *type = session_type_of(session, board);
	char failed[SHA256_HEX_SIZE];

	TEXT_COPY(failed, board->contents.failed_sha256);
	if (session_begin(session, STORE_READ) < 0)
		return -1;

	int result = store_load_requested(session->store, type->name, &requested, session->err);

	EACH (image, requested)
		if (admission_allows_image(type, image->ip) &&
		    !(*failed && text_equal(failed, image->sha256)))
			text_format(ip, ID_SIZE, "%s", image->ip);
	free(requested.items);
	return session_end(session, result);
}

int step_load_again(struct job_list *jobs)
{
	struct session *session = jobs->session;
	char ip[ID_SIZE];

	EACH (job, *jobs) {
		if (!job->taking_step)
			continue;

		const struct board *board = job_board(jobs, job);

		if (!board)
			return -1;
		TEXT_COPY(ip, board->contents.ip);
		if (!*ip && find_requested_ip(session, board, ip) < 0)
			return -1;
		job->done.tried_loading_again = true;
		job->taking_step = *ip && fetch_for(jobs, job, ip) == 0;
		if (*ip && !job->taking_step)
			session_log(session, LOG_WARNING, "cannot load board %s afresh: %s",
				    job->hardware.id, session->err->message);
	}
	return check_and_load(jobs);
}

int step_refuse(struct job_list *jobs)
{
	struct error why;

	EACH (job, *jobs) {
		if (!job->taking_step)
			continue;
		error_record(&why, REASON_UNSCRUBBED,
			     REMEDY("ask for an IP, or have the operator give type %s a scrub_ip "
				    "or scrub = never",
				    job->goal.type->name),
			     "board %s still has what its last user left, which only a fresh load "
			     "removes",
			     job->hardware.id);
		job_fail(job, &why);
	}
	return 0;
}
