/* SPDX-License-Identifier: Apache-2.0 */
/* The scrub: the vendor's own, then the type's scrub_ip. */
#include "lease/jobs_steps.h"

/* Whether a design that a scrub has unloaded could go unnoticed: any read-back may be unsupported.
 */
static bool trusts_record_alone(const struct job_list *jobs, const struct job *job)
{
	const struct plugin_info *plugin = vendor_plugin(jobs->session->vendor, job->type);

	return job->type->assume_unchanged && plugin && plugin->operations & 1u << VENDOR_SCRUB;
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

static void was_scrubbed(struct job_list *jobs, struct job *job, const struct vendor_call *call)
{
	struct contents *contents = &job->board.contents;

	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED) {
		job_note(jobs, job, "scrub", call);
		session_count(jobs->session, "scrubs", job->type->name, "", 1);
	}
	if (vendor_failed(call))
		job_fail(job, &call->error);
	if (call->emptied || (call->status == FPGALEASE_PLUGIN_OK && contents->from_user) ||
	    (vendor_failed(call) && (call->error.blameless || trusts_record_alone(jobs, job))))
		contents->ip[0] = contents->identity[0] = contents->sha256[0] = '\0';
	if (contents->exposure != EXPOSED_TO_NOBODY)
		contents->exposure = EXPOSED_TO_ANYONE;
}

static int load_wiping_design(struct job_list *jobs)
{
	EACH (job, *jobs) {
		job->chosen &= job->type->scrub_ip != NULL;
		if (!job->chosen || job->failed)
			continue;

		struct supply *wiper =
			supply_peek(jobs->session, job->type, job->type->scrub_ip, NULL);

		if (!wiper || supply_fetch(jobs->session, wiper, jobs->lease) < 0)
			return error_prefix(jobs->session->err, "scrub_ip of type %s",
					    job->type->name);
		job->loading = wiper;
	}
	return step_check(jobs) < 0 ? -1 : step_program(jobs);
}

int step_scrub(struct job_list *jobs)
{
	AUTO_FREE bool *scrubbed = calloc(jobs->count + 1, sizeof(*scrubbed));

	if (!scrubbed)
		return error_oom(jobs->session->err);
	for (size_t i = 0; i < jobs->count; i++)
		scrubbed[i] = jobs->items[i].chosen && !jobs->items[i].failed;

	int served = forget_designs(jobs) < 0 ? -1 : step_call(jobs, VENDOR_SCRUB, was_scrubbed);

	if (served < 0 || (served && step_look_again(jobs) < 0) || load_wiping_design(jobs) < 0)
		return -1;
	for (size_t i = 0; i < jobs->count; i++) {
		struct job *job = &jobs->items[i];

		job->chosen = scrubbed[i] && !job->failed;
		if (!scrubbed[i])
			continue;
		job->board.contents.dirty = job->failed;
		job->quarantine = job->failed && error_blames_board(&job->error);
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
