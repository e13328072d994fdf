/* SPDX-License-Identifier: Apache-2.0 */
/* The list of jobs, and the steps that read, check and program. */
#include "board/jobs_steps.h"

#include "node/lifecycle.h"
#include "node/survey.h"
#include "util/clock.h"

struct job *jobs_add(struct job_list *jobs, const struct board *board, struct supply *supply)
{
	struct session *session = jobs->session;
	const struct type_config *type = session_type_of(session, board);

	if (!type) {
		error_fill(session->err, FPGALEASE_UNAVAILABLE,
			   "type %s of board %s is no longer in %s; put it back, or start anew",
			   board->type, board->hardware.id, session->config->path);
		return NULL;
	}

	struct job *job = APPEND(jobs->items, jobs->count);

	if (job) {
		*job = (struct job){ *board, type, supply };
		job->board.hardware.nodes = NULL;
	}
	if (job && hardware_copy(&job->board.hardware, &board->hardware))
		return job;
	jobs->count -= job != NULL;
	error_oom(session->err);
	return NULL;
}

void jobs_done(struct job_list *jobs)
{
	EACH (job, *jobs)
		hardware_done(&job->board.hardware);
	free(TAKE(jobs->items));
	jobs->count = 0;
}

void job_fail(struct job *job, const struct error *why)
{
	job->failed = true;
	job->error = *why;
	job->swappable = why->code == FPGALEASE_VENDOR || why->code == FPGALEASE_BAD_IMAGE ||
			 why->code == FPGALEASE_BUSY || why->code == FPGALEASE_REFUSED;
}

void job_note(struct job_list *jobs, const struct job *job, const char *event,
	      const struct vendor_call *call)
{
	session_note(jobs->session, event,
		     (struct note){ jobs->lease, job->board.hardware.id,
				    call->op == VENDOR_LOADED ? NULL : call->image.ip,
				    vendor_failed(call) ? error_for_everyone(&call->error)
							: call->identity,
				    true, call->duration_ms });
}

static bool has_tenant_design(const struct job *job)
{
	const struct contents *contents = &job->board.contents;

	return contents->from_user ||
	       (contents->exposure != EXPOSED_TO_NOBODY && !job->type->assume_unchanged);
}

int step_call(struct job_list *jobs, enum vendor_op op, outcome_fn *outcome)
{
	AUTO_FREE struct vendor_call *calls = calloc(jobs->count + 1, sizeof(*calls));
	size_t count = 0;
	int served = 0;

	if (!calls)
		return error_oom(jobs->session->err);
	EACH (job, *jobs) {
		const struct supply *supply = op == VENDOR_SCRUB ? NULL : job->loading;

		if (!job->chosen || job->failed)
			continue;
		calls[count] = (struct vendor_call){ op,
						     job->type,
						     &job->board.hardware,
						     1,
						     .flag = op == VENDOR_SCRUB &&
							     has_tenant_design(job) &&
							     !job->type->scrub_ip,
						     .data = job };
		/* A scrub or a read-back may tell of the board's last user. */
		if (op == VENDOR_CHECK || op == VENDOR_PROGRAM)
			calls[count].log_reader = jobs->lease->owner;
		if (supply)
			calls[count].image =
				(struct fpgalease_image){ supply->image.path, supply->image.ip,
							  supply->image.sha256, supply->identity };
		count++;
	}
	if (count)
		vendor_run(jobs->session->vendor, calls, count);
	for (size_t i = 0; i < count; i++) {
		served += calls[i].status != FPGALEASE_PLUGIN_UNSUPPORTED;
		outcome(jobs, calls[i].data, &calls[i]);
		vendor_call_done(&calls[i]);
	}
	return served;
}

int step_look_again(struct job_list *jobs)
{
	if (survey_take(jobs->session) < 0)
		return -1;
	EACH (job, *jobs) {
		const struct sighting *seen =
			survey_find(jobs->session->survey, job->board.hardware.id);

		if (seen && seen->type == job->type && !job->board.frozen &&
		    !hardware_copy(&job->board.hardware, &seen->hardware))
			return error_oom(jobs->session->err);
	}
	return 0;
}

static void was_read(struct job_list *jobs, struct job *job, const struct vendor_call *call)
{
	job->read = call->status == FPGALEASE_PLUGIN_OK ? READ_OK
		    : vendor_failed(call)               ? READ_FAILED
							: READ_IMPOSSIBLE;
	if (job->read != READ_IMPOSSIBLE)
		job_note(jobs, job, "read-back", call);
	contents_learn(&job->board.contents, call);
}

int step_read(struct job_list *jobs)
{
	return step_call(jobs, VENDOR_LOADED, was_read);
}

static void was_checked(struct job_list *jobs, struct job *job, const struct vendor_call *call)
{
	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED)
		job_note(jobs, job, "check", call);
	if (vendor_failed(call))
		job_fail(job, &call->error);
}

int step_check(struct job_list *jobs)
{
	return step_call(jobs, VENDOR_CHECK, was_checked);
}

static void load_failed(struct job_list *jobs, struct job *job, const struct error *why)
{
	job_fail(job, why);
	job->load_failed = error_blames_board(why);
	session_count(jobs->session, "programmings", job->type->name, "failed", 1);
}

static void was_programmed(struct job_list *jobs, struct job *job, const struct vendor_call *call)
{
	job_note(jobs, job, vendor_failed(call) ? "program-failed" : "program", call);
	session_count(jobs->session, "program_seconds", job->type->name, "",
		      call->duration_ms / 1000);
	if (vendor_failed(call))
		load_failed(jobs, job, &call->error);
}

static void was_confirmed(struct job_list *jobs, struct job *job, const struct vendor_call *call)
{
	const struct supply *supply = job->loading;
	struct contents *contents = &job->board.contents;
	struct error why = call->error;
	bool wrong = call->status == FPGALEASE_PLUGIN_OK &&
		     (!text_equal(call->identity, supply->identity) ||
		      (*call->sha256 && !text_equal(call->sha256, supply->image.sha256)));

	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED)
		job_note(jobs, job, "read-back", call);
	if (wrong) {
		bool by_digest = text_equal(call->identity, supply->identity);

		error_fill(&why, FPGALEASE_VENDOR,
			   "programming board %s failed: it reads back %s instead of %s, although "
			   "the vendor's step succeeded; check the image and the board",
			   job->board.hardware.id,
			   by_digest         ? call->sha256
			   : *call->identity ? call->identity
					     : "nothing",
			   by_digest ? supply->image.sha256 : supply->identity);
	}
	if (wrong || vendor_failed(call)) {
		load_failed(jobs, job, &why);
		return;
	}
	TEXT_COPY(contents->ip, supply->image.ip);
	TEXT_COPY(contents->identity, supply->identity);
	TEXT_COPY(contents->sha256, supply->image.sha256);
	contents->cut_off = false;
	contents->from_user = supply->image.from_user;
	contents->exposure = EXPOSED_TO_NOBODY;
	contents->strikes = 0;
	if (job->needs_load)
		contents->dirty = contents->from_user;
	job->needs_load = false;
	job->programmed = true;
	session_count(jobs->session, "programmings", job->type->name, "done", 1);
	observer_progress(&jobs->session->observer, "programming", job->board.hardware.id, 1, 1);
}

/* Until it is confirmed, and whatever becomes of this process, the board's contents are unknown. */
static int mark_cut_off(struct job_list *jobs)
{
	struct session *session = jobs->session;

	if (session_check_cancel(session) < 0 || session_begin(session, STORE_WRITE_DURABLY) < 0)
		return -1;
	EACH (job, *jobs) {
		struct contents *contents = &job->board.contents;

		if (!job->chosen || job->failed)
			continue;
		contents->cut_off = true;
		contents->ip[0] = contents->identity[0] = contents->sha256[0] = '\0';
		contents->programmed_ms = clock_boot_ms();
		if (job->loading->image.from_user) {
			/* If the load fails, what another user left is still there. */
			bool mixed = contents->dirty &&
				     !contents_last_used_by(contents, jobs->lease->user);

			contents->from_user = contents->dirty = true;
			TEXT_COPY(contents->last_user, mixed ? "" : jobs->lease->user);
		}
	}
	store_save_lease(session->store, jobs->lease);

	int result = jobs_record(jobs);

	/* Or a rebuilt store would take the boards to carry what the lease asked for. */
	if (result == 0 && jobs->lease->started_at)
		result = lease_record_holder(session, jobs->lease);
	return session_end(session, result);
}

int step_program(struct job_list *jobs)
{
	bool any = false;

	EACH (job, *jobs)
		any |= job->chosen && !job->failed;
	if (!any)
		return 0;
	if (mark_cut_off(jobs) < 0)
		return -1;
	EACH (job, *jobs)
		if (job->chosen && !job->failed)
			observer_progress(&jobs->session->observer, "programming",
					  job->board.hardware.id, 0, 0);
	if (step_call(jobs, VENDOR_PROGRAM, was_programmed) < 0 || step_look_again(jobs) < 0)
		return -1;
	return step_call(jobs, VENDOR_LOADED, was_confirmed) < 0 ? -1 : 0;
}
