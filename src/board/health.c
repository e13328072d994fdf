/* SPDX-License-Identifier: Apache-2.0 */
#include "board/health.h"

#include "board/contents.h"
#include "board/steps.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "util/clock.h"

#define PASSES_TO_RECOVER 3
#define MOST_RECOVERIES 3 /* a board that fails again after so many needs an operator */
#define RECOVERY_COUNTS_FOR_MS (24 * 3600 * 1000)

/* A read-back of one board, and then its health check. */
struct probe {
	struct session *session;
	struct hardware hardware;
	const struct type_config *type;
	struct vendor_call read_back;
	bool awaits_power_cycle; /* its check has failed, and it is still locked */
};

struct probe_list {
	struct probe *items;
	size_t count;
};

static void probe_list_done(struct probe_list *probes)
{
	EACH (probe, *probes)
		hardware_done(&probe->hardware);
	free(probes->items);
}

static void record_failure(struct session *session, struct board *board, const struct error *why)
{
	board->health_passes = 0;
	if (board->quarantined)
		return;
	if (clock_wall_ms() - board->recovered_at > RECOVERY_COUNTS_FOR_MS)
		board->recoveries = 0;
	board_quarantine(session, board,
			 board->recoveries < MOST_RECOVERIES ? ENDS_WITH_HEALTH : ENDS_WITH_RESUME,
			 error_for_everyone(why));
}

static int record_health(struct session *session, struct board *board,
			 const struct vendor_call *call)
{
	if (call->error.code == FPGALEASE_CANCELLED && vendor_failed(call))
		return 0;
	TEXT_COPY(board->temperature, call->temperature);
	board->unchecked = false;
	if (vendor_failed(call)) {
		if (error_blames_board(&call->error))
			record_failure(session, board, &call->error);
		return 0;
	}
	if (!board->quarantined || board->quarantine_end != ENDS_WITH_HEALTH ||
	    ++board->health_passes < PASSES_TO_RECOVER)
		return 0;
	board->recoveries++;
	board->recovered_at = clock_wall_ms();
	return board_end_quarantine(session, board, "its health check passes again");
}

static int was_checked_for_lease(struct job_list *jobs, struct job *job, struct board *board,
				 const struct vendor_call *call)
{
	if (vendor_failed(call) && job_retry_after_power_cycle(job, &call->error))
		return 0;
	job->done.healthy = true;
	if (vendor_failed(call) &&
	    (error_blames_board(&call->error) || call->error.code == FPGALEASE_CANCELLED))
		job_fail(job, &call->error);
	return record_health(jobs->session, board, call);
}

int step_health(struct job_list *jobs)
{
	return step_call(jobs, VENDOR_HEALTH, was_checked_for_lease);
}

static int record_probe(struct probe *probe, const struct vendor_call *health)
{
	struct session *session = probe->session;
	struct board *board = session_board(session, probe->hardware.id);

	if (!board)
		return 0;
	probe->awaits_power_cycle = vendor_failed(health) && error_blames_board(&health->error) &&
				    !board->quarantined &&
				    board_can_power_cycle(session, board->hardware.id);
	board->unchecked |= probe->awaits_power_cycle;
	if (contents_learn(session, board, &probe->read_back) < 0 ||
	    (!probe->awaits_power_cycle && record_health(session, board, health) < 0))
		return -1;
	store_save_board(session->store, board);
	return 0;
}

static void warn_of_failure(struct session *session, const struct vendor_call *call)
{
	if (vendor_failed(call) && call->error.code != FPGALEASE_CANCELLED)
		session_log(session, LOG_WARNING, "%s", error_for_everyone(&call->error));
}

/* Each board is unlocked as soon as it has answered, however slow the others are. */
static bool has_answered(struct vendor_call *call)
{
	struct probe *probe = call->data;
	struct session *session = probe->session;

	if (call->op == VENDOR_LOADED) {
		warn_of_failure(session, call);
		probe->read_back = *call;
		call->op = VENDOR_HEALTH;
		return true;
	}
	if (!error_blames_board(&call->error))
		warn_of_failure(session, call);
	if (session_begin(session, vendor_failed(call) ? STORE_WRITE_DURABLY : STORE_WRITE) < 0 ||
	    session_end(session, record_probe(probe, call)) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
	if (!probe->awaits_power_cycle)
		lock_drop(session->locks, LOCK_BOARD, probe->hardware.id);
	return false;
}

static bool may_recover(const struct board *board)
{
	return board->quarantined && board->quarantine_end == ENDS_WITH_HEALTH && !board->drained &&
	       !board->lease && board->hardware.offered && board->hardware.present &&
	       !board->config_pinned;
}

/* In a write transaction, so that no request is given a board between our look and our lock. */
static int lock_free_boards(struct session *session, struct probe_list *ret)
{
	EACH (board, session->boards) {
		const struct type_config *type = session_type_of(session, board);

		if (!type || !(board_is_free(board) || may_recover(board)) ||
		    discovery_check(session, type) < 0 ||
		    !lock_try(session->locks, LOCK_BOARD, board->hardware.id, false))
			continue;

		struct probe *probe = APPEND(ret->items, ret->count);

		if (!probe || !hardware_copy(&probe->hardware, &board->hardware))
			return error_oom(session->err);
		probe->session = session;
		probe->type = type;
	}
	return 0;
}

static int check_again_after_power_cycle(struct session *session, const struct probe_list *probes)
{
	static const struct lease nobody;
	CLEANUP(jobs_done) struct job_list jobs = { .session = session, .lease = &nobody };

	EACH (probe, *probes)
		if (probe->awaits_power_cycle &&
		    !jobs_add(&jobs, probe->hardware.id, &(struct board_goal){ probe->type }))
			return -1;
	if (!jobs.count)
		return 0;
	EACH (job, jobs) {
		job->step = STEP_POWER_CYCLE;
		job->taking_step = !job->failed;
	}
	if (step_power_cycle(&jobs) < 0)
		return -1;
	EACH (job, jobs) {
		job->step = STEP_HEALTH;
		job->taking_step = !job->failed;
	}
	return step_health(&jobs);
}

int health_check_free_boards(struct session *session, int64_t patience_ms)
{
	CLEANUP(probe_list_done) struct probe_list probes = { 0 };

	if (discovery_ensure(session) < 0 || session_begin(session, STORE_WRITE) < 0 ||
	    session_end(session, lock_free_boards(session, &probes)) < 0)
		return -1;

	AUTO_FREE struct vendor_call *calls = calloc(probes.count + 1, sizeof(*calls));
	size_t count = 0;

	if (!calls)
		return error_oom(session->err);
	EACH (probe, probes) {
		if (health_end_tools(session, probe->hardware.id, session->err) < 0)
			lock_drop(session->locks, LOCK_BOARD, probe->hardware.id);
		else
			calls[count++] =
				(struct vendor_call){ VENDOR_LOADED,        probe->type,
						      &probe->hardware,     1,
						      .then = has_answered, .data = probe };
	}
	session->give_up_ms = patience_ms ? clock_boot_ms() + patience_ms : 0;
	vendor_run(session->vendor, calls, count);
	session->give_up_ms = 0;
	for (size_t i = 0; i < count; i++)
		vendor_call_done(&calls[i]);

	/* A caller in a hurry leaves that to the board's next lease, which finds it unchecked. */
	int result = patience_ms ? 0 : check_again_after_power_cycle(session, &probes);

	EACH (probe, probes) {
		if (probe->awaits_power_cycle) {
			vendor_rest(session->vendor);
			lock_drop(session->locks, LOCK_BOARD, probe->hardware.id);
		}
	}
	return result;
}

int health_check_board(struct session *session, const struct board *board)
{
	CLEANUP(vendor_call_done)
	struct vendor_call call = { VENDOR_HEALTH, session_type_of(session, board),
				    &board->hardware, 1 };

	if (session_lock(session, LOCK_BOARD, board->hardware.id, false) < 0 ||
	    vendor_clear_board(session->vendor, board->hardware.id, session->err) < 0)
		return -1;
	vendor_run(session->vendor, &call, 1);
	vendor_rest(session->vendor);
	if (!vendor_failed(&call))
		return 0;
	*session->err = call.error;
	return -1;
}

int health_end_tools(struct session *session, const char *id, struct error *err)
{
	if (vendor_clear_board(session->vendor, id, err) == 0)
		return 0;

	struct error why = *err;

	if (why.code == FPGALEASE_BUSY && session_begin(session, STORE_WRITE) == 0) {
		struct board *board = session_board(session, id);

		if (board && !board->quarantined)
			board_quarantine(session, board, ENDS_WITH_TOOL, why.message);
		session_end(session, 0);
	}
	*err = why;
	return -1;
}

static bool tool_has_gone(const struct session *session, const struct board *board)
{
	return board->quarantined && board->quarantine_end == ENDS_WITH_TOOL &&
	       !vendor_has_tools_on(session->vendor, board->hardware.id);
}

int health_end_stuck_quarantines(struct session *session)
{
	bool any = false;
	int result = 0;

	EACH (board, session->boards)
		any |= tool_has_gone(session, board);
	if (!any)
		return 0;
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	EACH (board, session->boards)
		if (result == 0 && tool_has_gone(session, board))
			result =
				board_end_quarantine(session, board, "the vendor's tool has ended");
	return session_end(session, result);
}
