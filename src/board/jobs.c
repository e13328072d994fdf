/* SPDX-License-Identifier: Apache-2.0 */
#include "board/steps.h"

#include "board/health.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "node/history.h"
#include "node/reconcile.h"
#include "util/clock.h"

#include <string.h>

#define AWAIT_BOARD_MS 10000
#define AWAIT_NODE_MS 2000 /* shorter, since some designs do have fewer nodes than others */
#define LOOK_EVERY_MS 100

struct board_goal board_goal_of(const struct session *session, const struct lease *lease,
				const struct type_config *type, const struct needed_image *image)
{
	return (struct board_goal){
		.type = type,
		.can_scrub = vendor_can(session->vendor, type, VENDOR_SCRUB),
		.can_read_back = vendor_can(session->vendor, type, VENDOR_LOADED),
		.has_exact_identity =
			vendor_has_flag(session->vendor, type, FPGALEASE_PLUGIN_EXACT_IDENTITY),
		.image = image,
		.user = lease->user,
		.changes_hands = lease->state != LEASE_RUNNING,
		.reprogram = lease->reprogram,
	};
}

bool board_can_power_cycle(const struct session *session, const char *id)
{
	const struct board_config *section = config_find_board(session->config, id);

	return section && section->power_cycle.count;
}

struct job *jobs_add(struct job_list *jobs, const char *board, const struct board_goal *goal)
{
	struct job *job = APPEND(jobs->items, jobs->count);
	struct error why;

	if (!job) {
		error_oom(jobs->session->err);
		return NULL;
	}

	const struct board *record = session_board(jobs->session, board);

	job->goal = *goal;
	job->goal.can_power_cycle = board_can_power_cycle(jobs->session, board);
	TEXT_COPY(job->hardware.id, board);
	TEXT_COPY(job->hardware.card, record ? record->hardware.card : "");
	if (health_end_tools(jobs->session, job->hardware.id, &why) < 0)
		job_fail(job, &why);
	return job;
}

struct job *jobs_find(const struct job_list *jobs, const char *board)
{
	EACH (job, *jobs)
		if (text_equal(job->hardware.id, board))
			return job;
	return NULL;
}

void jobs_remove(struct job_list *jobs, struct job *job)
{
	hardware_done(&job->hardware);
	memmove(job, job + 1, (jobs->items + --jobs->count - job) * sizeof(*job));
}

void jobs_done(struct job_list *jobs)
{
	EACH (job, *jobs)
		hardware_done(&job->hardware);
	free(TAKE(jobs->items));
	jobs->count = 0;
}

void job_fail(struct job *job, const struct error *why)
{
	job->failed = true;
	job->taking_step = false;
	job->error = *why;
}

void job_note(struct job_list *jobs, const struct job *job, const char *event,
	      const struct vendor_call *call)
{
	history_note(jobs->session, event,
		     (struct note){ .lease = jobs->lease,
				    .board = job->hardware.id,
				    .ip = call->image.ip,
				    .sha256 = call->image.sha256,
				    .detail = vendor_failed(call) ? error_for_everyone(&call->error)
								  : call->identity,
				    .timed = true,
				    .duration_ms = call->duration_ms });
}

struct board *job_board(struct job_list *jobs, const struct job *job)
{
	struct board *board = session_board(jobs->session, job->hardware.id);

	if (board && (board->lease == jobs->lease->token || !jobs->lease->token))
		return board;
	error_record(jobs->session->err, REASON_MISSING, "try again", "board %s is gone",
		     job->hardware.id);
	return NULL;
}

static bool may_have_tenant_design(const struct contents *contents, const struct type_config *type)
{
	return contents->from_user ||
	       (contents->exposure != EXPOSED_TO_NOBODY && !type->assume_unchanged);
}

static int make_call(struct job_list *jobs, struct job *job, enum vendor_op op,
		     struct vendor_call *ret)
{
	const struct type_config *type = job->goal.type;
	const struct board *board = job_board(jobs, job);

	if (!board)
		return -1;
	if (!hardware_copy(&job->hardware, discovery_hardware(jobs->session, board)))
		return error_oom(jobs->session->err);
	*ret = (struct vendor_call){ op, type, &job->hardware, 1, .data = job };
	ret->flag = op == VENDOR_SCRUB && !type->scrub_ip &&
		    may_have_tenant_design(&board->contents, type);
	/* Only these show their output to the caller: a scrub's may tell of the last user. */
	if (op == VENDOR_CHECK || op == VENDOR_PROGRAM) {
		const struct image *image = &job->loading->image;

		ret->log_reader = jobs->lease->owner;
		ret->image = (struct fpgalease_image){ image->path, image->ip, image->sha256,
						       job->loading->identity };
	}
	return 0;
}

static int record_outcomes(struct job_list *jobs, const struct vendor_call *calls, size_t count,
			   outcome_fn *outcome)
{
	for (size_t i = 0; i < count; i++) {
		struct job *job = calls[i].data;
		struct board *board = job_board(jobs, job);
		bool scrubbing = job->step == STEP_SCRUB || job->step == STEP_LOAD_SCRUB_IP;

		if (!board || outcome(jobs, job, board, &calls[i]) < 0)
			return -1;
		if (scrubbing && job->failed && error_blames_board(&job->error) &&
		    !job_retry_after_power_cycle(job, &job->error))
			board_quarantine(jobs->session, board, ENDS_WITH_RESUME,
					 error_for_everyone(&job->error));
		store_save_board(jobs->session->store, board);
	}
	return 0;
}

/* How long to wait for the job's board, if discovery shows less of it than before the step. */
static int64_t patience_ms(const struct session *session, const struct job *job)
{
	const struct found_board *found = discovery_find(session->discovery, job->hardware.id);
	bool cut_short = job->failed && job->error.code == FPGALEASE_CANCELLED;

	if (!(job->taking_step || cut_short) ||
	    session_board(session, job->hardware.id)->config_pinned)
		return 0;
	if (!found || !found->hardware.present)
		return AWAIT_BOARD_MS;
	if (found->hardware.node_count >= job->hardware.node_count)
		return 0;
	return job->step == STEP_POWER_CYCLE ? AWAIT_BOARD_MS : AWAIT_NODE_MS;
}

/* Others can open a node under its new number until the fences have followed it. */
static int follow_nodes(struct job_list *jobs)
{
	struct session *session = jobs->session;

	EACH (job, *jobs) {
		const struct board *board = session_board(session, job->hardware.id);

		if (board &&
		    !hardware_same_nodes(&board->hardware, discovery_hardware(session, board)))
			return reconcile_begin(session, STORE_WRITE) < 0 ? -1
									 : session_end(session, 0);
	}
	return 0;
}

/* A load or a scrub can make a board's nodes go, and come back a little later under new numbers. */
static int await_nodes(struct job_list *jobs)
{
	struct session *session = jobs->session;

	for (int64_t began_ms = clock_boot_ms();; clock_sleep_ms(LOOK_EVERY_MS)) {
		bool awaited = false;

		discovery_forget(session);
		if (discovery_ensure(session) < 0)
			return -1;
		EACH (job, *jobs)
			awaited |= clock_boot_ms() - began_ms < patience_ms(session, job);
		if (!awaited)
			return follow_nodes(jobs);
	}
}

/* Makes those calls again, one at a time, that need their whole card and can have it. */
static int repeat_with_card(struct job_list *jobs, struct vendor_call *calls, size_t count)
{
	for (struct vendor_call *call = calls; call < calls + count; call++) {
		int busy =
			call->needs_card && vendor_failed(call) ? card_lock(jobs, call->data) : 1;

		if (busy < 0)
			return -1;
		if (busy)
			continue;
		call->has_card = true;
		vendor_run(jobs->session->vendor, call, 1);
		card_unlock(jobs, call->data);
	}
	return 0;
}

int step_call(struct job_list *jobs, enum vendor_op op, outcome_fn *outcome)
{
	struct session *session = jobs->session;
	AUTO_FREE struct vendor_call *calls = calloc(jobs->count + 1, sizeof(*calls));
	size_t count = 0;
	bool served = false;

	if (!calls)
		return error_oom(session->err);
	if (discovery_ensure(session) < 0)
		return -1;
	EACH (job, *jobs)
		if (job->taking_step && make_call(jobs, job, op, &calls[count++]) < 0)
			return -1;
	if (count == 0)
		return 0;
	vendor_run(session->vendor, calls, count);

	int result =
		repeat_with_card(jobs, calls, count) < 0 ? -1 : session_begin(session, STORE_WRITE);

	if (result == 0)
		result = session_end(session, record_outcomes(jobs, calls, count, outcome));
	for (size_t i = 0; i < count; i++) {
		served |= calls[i].status != FPGALEASE_PLUGIN_UNSUPPORTED;
		vendor_call_done(&calls[i]);
	}
	if (!served || (op != VENDOR_SCRUB && op != VENDOR_PROGRAM && op != VENDOR_HEALTH &&
			op != VENDOR_POWER_CYCLE))
		return result;
	discovery_forget(session);
	if (result < 0)
		return -1;
	/* Even after a cancel, since nobody else would notice the nodes coming back. */
	session->uncancellable++;
	result = await_nodes(jobs);
	session->uncancellable--;
	return result;
}

/* Marks the jobs that need the earliest step, and gives that step. */
static int choose_step(struct job_list *jobs, enum board_step *ret)
{
	*ret = STEP_READY;
	EACH (job, *jobs) {
		if (job->failed)
			continue;

		const struct board *board = job_board(jobs, job);

		if (!board)
			return -1;
		job->step = board_next_step(&board->contents, &job->goal, &job->done);
		job->loading = job->goal.image;
		if (job->step < *ret)
			*ret = job->step;
	}
	EACH (job, *jobs)
		job->taking_step = !job->failed && job->step == *ret;
	return 0;
}

static size_t count_failed(const struct job_list *jobs)
{
	size_t failed = 0;

	EACH (job, *jobs)
		failed += job->failed;
	return failed;
}

int jobs_run(struct job_list *jobs)
{
	static int (*const take[])(struct job_list * jobs) = {
		[STEP_POWER_CYCLE] = step_power_cycle,
		[STEP_RESET] = step_reset,
		[STEP_HEALTH] = step_health,
		[STEP_CHECK] = step_check,
		[STEP_SCRUB] = step_scrub,
		[STEP_LOOK_FOR_OWN_DESIGN] = step_look_for_own_design,
		[STEP_LOAD_SCRUB_IP] = step_load_scrub_ip,
		[STEP_LOAD_AGAIN] = step_load_again,
		[STEP_REFUSE] = step_refuse,
		[STEP_READ_BACK] = step_read_back,
		[STEP_LOAD] = step_load,
		[STEP_READY] = step_keep,
	};
	size_t failed = count_failed(jobs);
	enum board_step step;

	do {
		if (choose_step(jobs, &step) < 0 || take[step](jobs) < 0)
			return -1;
		if (count_failed(jobs) > failed)
			return 1;
	} while (step != STEP_READY);
	return 0;
}
