/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/jobs.h"

#include "lease/lifecycle.h"
#include "lease/survey.h"
#include "policy/admission.h"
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

static void fail(struct job *job, const struct error *why)
{
	job->failed = true;
	job->error = *why;
	job->swappable = why->code == FPGALEASE_VENDOR || why->code == FPGALEASE_BAD_IMAGE ||
			 why->code == FPGALEASE_BUSY;
}

static bool any_failed(const struct job_list *jobs)
{
	EACH (job, *jobs) {
		if (job->failed && !job->replaced) {
			*jobs->session->err = job->error;
			return true;
		}
	}
	return false;
}

static void note(struct job_list *jobs, const struct job *job, const char *event,
		 const struct vendor_call *call)
{
	session_note(jobs->session, event,
		     (struct note){ jobs->lease, job->board.hardware.id,
				    call->op == VENDOR_LOADED ? NULL : call->image.ip,
				    vendor_failed(call) ? call->error.message : call->identity,
				    true, call->duration_ms });
}

static bool has_tenant_design(const struct job *job)
{
	const struct contents *contents = &job->board.contents;

	return contents->from_user ||
	       (contents->exposure != EXPOSED_TO_NOBODY && !job->type->assume_unchanged);
}

typedef void outcome_fn(struct job_list *jobs, struct job *job, const struct vendor_call *call);

/* Calls the plugin for each chosen board that has not failed. Returns how many calls it served. */
static int step(struct job_list *jobs, enum vendor_op op, outcome_fn *outcome)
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

/* Scrubbing and programming can move a board's device numbers. */
static int look_again(struct job_list *jobs)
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
		note(jobs, job, "read-back", call);
	contents_learn(&job->board.contents, call);
}

static void was_checked(struct job_list *jobs, struct job *job, const struct vendor_call *call)
{
	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED)
		note(jobs, job, "check", call);
	if (vendor_failed(call))
		fail(job, &call->error);
}

static void load_failed(struct job_list *jobs, struct job *job, const struct error *why)
{
	fail(job, why);
	job->load_failed = why->code == FPGALEASE_VENDOR;
	session_count(jobs->session, "programmings", job->type->name, "failed", 1);
}

static void was_programmed(struct job_list *jobs, struct job *job, const struct vendor_call *call)
{
	note(jobs, job, vendor_failed(call) ? "program-failed" : "program", call);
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
		     !text_equal(call->identity, supply->identity);

	if (call->status != FPGALEASE_PLUGIN_UNSUPPORTED)
		note(jobs, job, "read-back", call);
	if (wrong)
		error_fill(
			&why, FPGALEASE_VENDOR,
			"programming board %s failed: it reads back %s instead of %s, although the "
			"vendor's step succeeded; check the image and the board",
			job->board.hardware.id, *call->identity ? call->identity : "nothing",
			supply->identity);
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
			contents->from_user = contents->dirty = true;
			TEXT_COPY(contents->last_user, jobs->lease->user);
		}
	}
	store_save_lease(session->store, jobs->lease);
	return session_end(session, jobs_record(jobs));
}

/* Loads job->loading on the chosen boards. */
static int program(struct job_list *jobs)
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
	if (step(jobs, VENDOR_PROGRAM, was_programmed) < 0 || look_again(jobs) < 0)
		return -1;
	return step(jobs, VENDOR_LOADED, was_confirmed) < 0 ? -1 : 0;
}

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
		note(jobs, job, "scrub", call);
		session_count(jobs->session, "scrubs", job->type->name, "", 1);
	}
	if (vendor_failed(call))
		fail(job, &call->error);
	if (call->emptied || (call->status == FPGALEASE_PLUGIN_OK && contents->from_user) ||
	    (vendor_failed(call) && trusts_record_alone(jobs, job)))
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
	return step(jobs, VENDOR_CHECK, was_checked) < 0 ? -1 : program(jobs);
}

/* Scrubs the chosen boards. */
static int scrub(struct job_list *jobs)
{
	AUTO_FREE bool *scrubbed = calloc(jobs->count + 1, sizeof(*scrubbed));

	if (!scrubbed)
		return error_oom(jobs->session->err);
	for (size_t i = 0; i < jobs->count; i++)
		scrubbed[i] = jobs->items[i].chosen && !jobs->items[i].failed;

	int served = forget_designs(jobs) < 0 ? -1 : step(jobs, VENDOR_SCRUB, was_scrubbed);

	if (served < 0 || (served && look_again(jobs) < 0) || load_wiping_design(jobs) < 0)
		return -1;
	for (size_t i = 0; i < jobs->count; i++) {
		struct job *job = &jobs->items[i];

		job->chosen = scrubbed[i] && !job->failed;
		if (!scrubbed[i])
			continue;
		job->board.contents.dirty = job->failed;
		job->quarantine = job->failed && job->error.code == FPGALEASE_VENDOR;
		job->load_failed = job->programmed = false;
	}
	return 0;
}

int jobs_scrub(struct job_list *jobs)
{
	EACH (job, *jobs)
		job->chosen = true;
	return scrub(jobs) < 0 || step(jobs, VENDOR_LOADED, was_read) < 0 ? -1 : 0;
}

static bool needs_scrub(const struct job_list *jobs, const struct job *job)
{
	return !job->done && !jobs->lease->started_at &&
	       contents_need_scrub(&job->board.contents, job->type, jobs->lease->user);
}

static bool needs_programming(const struct job_list *jobs, const struct job *job)
{
	if (job->done || job->failed || !job->supply)
		return false;
	if (jobs->reprogram || job->read == READ_FAILED ||
	    (job->read == READ_IMPOSSIBLE && !job->type->assume_unchanged))
		return true;
	return !contents_will_do(&job->board.contents, job->supply, jobs->lease->user);
}

static void check_interval(struct job *job)
{
	int64_t last = job->board.contents.programmed_ms;
	struct error why;

	if (last && admission_check_interval(job->type, job->board.hardware.id,
					     clock_boot_ms() - last, &why) < 0)
		fail(job, &why);
}

static void skip(struct job_list *jobs, struct job *job)
{
	struct contents *contents = &job->board.contents;

	/* With the digest on record, a file replaced under this name will be noticed. */
	TEXT_COPY(contents->ip, job->supply->image.ip);
	TEXT_COPY(contents->sha256, job->supply->image.sha256);
	session_note(jobs->session, "skip",
		     (struct note){ jobs->lease, job->board.hardware.id, contents->ip });
	session_count(jobs->session, "programmings", job->type->name, "avoided", 1);
}

/*
 * The scrub goes first where the record says that nothing will be programmed: there is then no
 * image to refuse, and one read-back after it is enough.
 */
static int check_and_scrub(struct job_list *jobs)
{
	EACH (job, *jobs) {
		job->loading = job->supply;
		job->chosen = needs_scrub(jobs, job) && needs_programming(jobs, job);
	}
	if (step(jobs, VENDOR_CHECK, was_checked) < 0)
		return -1;
	if (any_failed(jobs))
		return 1;
	EACH (job, *jobs)
		job->chosen = needs_scrub(jobs, job);
	if (scrub(jobs) < 0)
		return -1;
	return any_failed(jobs);
}

int jobs_prepare(struct job_list *jobs)
{
	struct error why;

	EACH (job, *jobs)
		if (!job->done && !job->failed &&
		    vendor_clear_board(jobs->session->vendor, job->board.hardware.id, &why) < 0)
			fail(job, &why);

	int result = check_and_scrub(jobs);

	if (result != 0)
		return result;
	EACH (job, *jobs) {
		job->loading = job->supply;
		job->chosen |= !job->done && job->supply && !jobs->reprogram;
		job->chosen &= !job->board.contents.cut_off;
	}
	if (step(jobs, VENDOR_LOADED, was_read) < 0)
		return -1;
	EACH (job, *jobs) {
		bool needed = needs_programming(jobs, job);

		if (needed && !job->type->scrub_ip)
			check_interval(job);
		/* Images for different shells can share an identity, though not a digest. */
		job->chosen = needed || (!job->done && job->supply && !*job->board.contents.sha256);
	}
	if (step(jobs, VENDOR_CHECK, was_checked) < 0)
		return -1;
	if (any_failed(jobs))
		return 1;
	EACH (job, *jobs)
		job->chosen = needs_programming(jobs, job);
	if (program(jobs) < 0)
		return -1;
	EACH (job, *jobs) {
		if (!job->done && !job->failed && !job->chosen && job->supply)
			skip(jobs, job);
		job->done = !job->failed;
	}
	return any_failed(jobs);
}
