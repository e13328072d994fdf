/* SPDX-License-Identifier: Apache-2.0 */
/* Which steps each board needs before a lease can have it, and their order. */
#include "admission/admission.h"
#include "board/jobs_steps.h"
#include "util/clock.h"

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

static bool needs_scrub(const struct job_list *jobs, const struct job *job)
{
	return !job->done && !jobs->lease->started_at &&
	       contents_need_scrub(&job->board.contents, job->type, jobs->lease->user);
}

static bool needs_programming(const struct job_list *jobs, const struct job *job)
{
	if (job->done || job->failed || !job->supply)
		return false;
	if (jobs->reprogram || job->needs_load || job->read == READ_FAILED ||
	    (job->read == READ_IMPOSSIBLE && !job->type->assume_unchanged))
		return true;
	return !contents_will_do(jobs->session, &job->board.contents, job->supply,
				 jobs->lease->user);
}

static void check_interval(struct job *job)
{
	int64_t last = job->board.contents.programmed_ms;
	struct error why;

	if (last && admission_check_interval(job->type, job->board.hardware.id,
					     clock_boot_ms() - last, &why) < 0)
		job_fail(job, &why);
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

static void refuse_unscrubbed(const struct job_list *jobs, struct job *job)
{
	struct error why;

	if (job->failed || !job->needs_load || job->supply ||
	    contents_last_used_by(&job->board.contents, jobs->lease->user))
		return;
	error_fill(&why, FPGALEASE_REFUSED,
		   "board %s still has what its last user left, which only a fresh load removes; "
		   "ask for an IP, or have the operator give type %s a scrub_ip or scrub = never",
		   job->board.hardware.id, job->type->name);
	job_fail(job, &why);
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
	if (step_check(jobs) < 0)
		return -1;
	if (any_failed(jobs))
		return 1;
	EACH (job, *jobs)
		job->chosen = needs_scrub(jobs, job);
	if (step_scrub(jobs) < 0)
		return -1;
	EACH (job, *jobs)
		refuse_unscrubbed(jobs, job);
	return any_failed(jobs);
}

int jobs_prepare(struct job_list *jobs)
{
	struct error why;

	EACH (job, *jobs)
		if (!job->done && !job->failed &&
		    vendor_clear_board(jobs->session->vendor, job->board.hardware.id, &why) < 0)
			job_fail(job, &why);

	int result = check_and_scrub(jobs);

	if (result != 0)
		return result;
	EACH (job, *jobs) {
		job->loading = job->supply;
		job->chosen |= !job->done && job->supply && !jobs->reprogram;
		job->chosen &= !job->board.contents.cut_off;
	}
	if (step_read(jobs) < 0)
		return -1;
	EACH (job, *jobs) {
		bool needed = needs_programming(jobs, job);

		if (needed && !job->type->scrub_ip)
			check_interval(job);
		/* Images for different shells can share an identity, though not a digest. */
		job->chosen = needed || (!job->done && job->supply && !*job->board.contents.sha256);
	}
	if (step_check(jobs) < 0)
		return -1;
	if (any_failed(jobs))
		return 1;
	EACH (job, *jobs)
		job->chosen = needs_programming(jobs, job);
	if (step_program(jobs) < 0)
		return -1;
	EACH (job, *jobs) {
		if (!job->done && !job->failed && !job->chosen && job->supply)
			skip(jobs, job);
		job->done = !job->failed;
	}
	return any_failed(jobs);
}
