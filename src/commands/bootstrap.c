/* SPDX-License-Identifier: Apache-2.0 */
#include "board/jobs.h"
#include "commands/describe.h"
#include "commands/operations.h"
#include "lease/release.h"
#include "lease/start.h"
#include "node/lifecycle.h"
#include "node/survey.h"
#include "store/holders.h"

static int reclaim_all(struct session *session)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (session_begin(session, STORE_READ) < 0 ||
	    session_end(session, store_load_live_leases(session->store, &leases, session->err)) < 0)
		return -1;
	EACH (lease, leases)
		if (lease_is_dead(lease) || lease_is_overdue(lease))
			release_reclaim(session, lease->container, lease->token,
					RECLAIM_OVERDUE_TOO);
	return 0;
}

struct probe {
	struct session *session;
	struct hardware hardware;
	struct vendor_call loaded;
};

static int record_probe(struct probe *probe, const struct vendor_call *health)
{
	struct session *session = probe->session;
	struct board *board = session_board(session, probe->hardware.id);

	if (!board)
		return 0;
	contents_learn(&board->contents, &probe->loaded);
	if (contents_name(session, board->type, &board->contents) < 0)
		return -1;
	TEXT_COPY(board->temperature, health->temperature);
	if (vendor_failed(health) && error_blames_board(&health->error))
		board_quarantine(session, board, error_for_everyone(&health->error));
	else
		store_save_board(session->store, board);
	return 0;
}

/* Each board is let go as soon as it has answered, however slow the others are. */
static bool probed(struct vendor_call *call)
{
	struct probe *probe = call->data;
	struct session *session = probe->session;

	if (call->op == VENDOR_LOADED) {
		probe->loaded = *call;
		call->op = VENDOR_HEALTH;
		return true;
	}
	if (vendor_failed(&probe->loaded) && probe->loaded.error.code != FPGALEASE_CANCELLED)
		session_log(session, LOG_WARNING, "%s", error_for_everyone(&probe->loaded.error));
	if (vendor_failed(call) && call->error.code != FPGALEASE_CANCELLED &&
	    !error_blames_board(&call->error))
		session_log(session, LOG_WARNING, "%s", error_for_everyone(&call->error));
	if (session_begin(session, vendor_failed(call) ? STORE_WRITE_DURABLY : STORE_WRITE) < 0 ||
	    session_end(session, record_probe(probe, call)) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
	lock_drop(session->locks, LOCK_BOARD, probe->hardware.id);
	return false;
}

/* Reads back and checks the boards that are free. */
static int probe_boards(struct session *session)
{
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;

	AUTO_FREE struct probe *probes = calloc(session->boards.count + 1, sizeof(*probes));
	AUTO_FREE struct vendor_call *calls = calloc(session->boards.count + 1, sizeof(*calls));
	struct claim_list claims = { 0 };
	int result = probes && calls ? queue_load(session, &claims) : error_oom(session->err);
	size_t count = 0, clear = 0;

	free(claims.items);
	EACH (board, session->boards) {
		const struct type_config *type = session_type_of(session, board);

		if (result < 0 || !type || !board_is_free(board) ||
		    survey_check(session, type) < 0 ||
		    !lock_try(session->locks, LOCK_BOARD, board->hardware.id, false))
			continue;
		probes[count].session = session;
		if (!hardware_copy(&probes[count].hardware, &board->hardware))
			result = error_oom(session->err);
		calls[count] =
			(struct vendor_call){ VENDOR_LOADED,           type,
					      &probes[count].hardware, 1,
					      .then = probed,          .data = &probes[count] };
		count++;
	}
	result = session_end(session, result);
	for (size_t i = 0; i < count && result == 0; i++) {
		if (vendor_clear_board(session->vendor, probes[i].hardware.id, session->err) == 0)
			calls[clear++] = calls[i];
		else
			lock_drop(session->locks, LOCK_BOARD, probes[i].hardware.id);
	}
	vendor_run(session->vendor, calls, clear);
	for (size_t i = 0; i < clear; i++)
		vendor_call_done(&calls[i]);
	for (size_t i = 0; i < count; i++)
		hardware_done(&probes[i].hardware);
	return result;
}

static bool has_thawed(const struct session *session)
{
	EACH (board, session->boards)
		if (board->frozen && !board->lease)
			return true;
	return false;
}

bool node_is_fencing(const struct session *session)
{
	struct token_list holders = { 0 };
	struct error ignored;

	if (session->config->enabled)
		return true;
	EACH (board, session->boards)
		if (board->lease)
			return true;

	/* The store may have been lost, and not yet rebuilt. */
	int result = holder_list(session->config->state_dir, &holders, &ignored);

	free(holders.items);
	return result < 0 || holders.count;
}

/* On a disabled node it keeps the leases and their fences in order, and opens no free board. */
static int bootstrap(struct session *session)
{
	bool enabled = session->config->enabled;

	if ((enabled && survey_explore(session) < 0) || reconcile_afresh(session, true) < 0 ||
	    reclaim_all(session) < 0 ||
	    (has_thawed(session) && reconcile_afresh(session, false) < 0) ||
	    (enabled && probe_boards(session) < 0))
		return -1;
	/* A health check may have reset a card, and so moved its numbers. */
	if (reconcile_afresh(session, false) < 0)
		return -1;
	vendor_rest(session->vendor);
	vendor_clear_strays(session->vendor);
	return session_check_cancel(session);
}

static int open_and_read(struct session *session)
{
	if (session_open_store(session) < 0 || session_begin(session, STORE_READ) < 0)
		return -1;
	return session_end(session, 0);
}

int bootstrap_if_due(struct session *session)
{
	if (open_and_read(session) < 0)
		return -1;
	if (session->read_only || !node_is_fencing(session))
		return 0;
	return reconcile_is_due(session) || has_thawed(session) ? bootstrap(session) : 0;
}

int op_bootstrap(struct session *session, const struct fpgalease_request *request,
		 json_object **ret)
{
	if (!session->config->enabled) {
		session_log(session, LOG_NOTICE, "FPGA boards are disabled in %s",
			    session->config->path);
		if (!session_store_exists(session))
			return op_status(session, request, ret);
	}
	if (open_and_read(session) < 0 ||
	    (node_is_fencing(session) ? bootstrap(session) < 0 || survey_check(session, NULL) < 0
				      : reclaim_all(session) < 0))
		return -1;
	if (session->fence_failure.code) {
		*session->err = session->fence_failure;
		return -1;
	}
	return op_status(session, request, ret);
}
