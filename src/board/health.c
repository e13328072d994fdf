/* SPDX-License-Identifier: Apache-2.0 */
#include "board/health.h"

#include "board/contents.h"
#include "node/boards.h"
#include "node/discovery.h"

/* A read-back of one board, and then its health check. */
struct probe {
	struct session *session;
	struct hardware hardware;
	const struct type_config *type;
	struct vendor_call read_back;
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

static int record_probe(struct probe *probe, const struct vendor_call *health)
{
	struct session *session = probe->session;
	struct board *board = session_board(session, probe->hardware.id);

	if (!board)
		return 0;
	if (contents_learn(session, board, &probe->read_back) < 0)
		return -1;
	TEXT_COPY(board->temperature, health->temperature);
	if (vendor_failed(health) && error_blames_board(&health->error))
		board_quarantine(session, board, error_for_everyone(&health->error));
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
	lock_drop(session->locks, LOCK_BOARD, probe->hardware.id);
	return false;
}

/* In a write transaction, so that no request is given a board between our look and our lock. */
static int lock_free_boards(struct session *session, struct probe_list *ret)
{
	EACH (board, session->boards) {
		const struct type_config *type = session_type_of(session, board);

		if (!type || !board_is_free(board) || discovery_check(session, type) < 0 ||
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

int health_check_free_boards(struct session *session)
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
		if (vendor_clear_board(session->vendor, probe->hardware.id, session->err) < 0)
			lock_drop(session->locks, LOCK_BOARD, probe->hardware.id);
		else
			calls[count++] =
				(struct vendor_call){ VENDOR_LOADED,        probe->type,
						      &probe->hardware,     1,
						      .then = has_answered, .data = probe };
	}
	vendor_run(session->vendor, calls, count);
	for (size_t i = 0; i < count; i++)
		vendor_call_done(&calls[i]);
	return 0;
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
