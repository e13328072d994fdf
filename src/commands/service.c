/* SPDX-License-Identifier: Apache-2.0 */
/* Taking a board out of service, and putting it back. */
#include "board/health.h"
#include "board/strikes.h"
#include "commands/describe.h"
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "node/boards.h"
#include "node/guards.h"
#include "node/history.h"
#include "node/reconcile.h"
#include "store/outages.h"
#include "util/clock.h"

static struct board *find_board(struct session *session, const char *name)
{
	struct board *named = session_board(session, name);

	if (named && !board_is_former(named))
		return named;
	EACH (board, session->boards)
		if (!board_is_former(board) && hardware_answers_to(&board->hardware, name))
			return board;
	if (named && (named->drained || named->quarantined))
		return named;
	error_record(session->err, REASON_NO_BOARD, "see fpgalease status",
		     "this node has no board %.200s", name);
	return NULL;
}

/* `reason` is NULL to resume. */
static int change(struct session *session, const char *name, const char *reason, json_object **ret)
{
	struct board *board = find_board(session, name);
	struct builder builder;

	if (!board)
		return -1;
	if (!board->lease)
		board->since_at = clock_wall_ms();
	board->drained = reason != NULL;
	if (!reason) {
		board->quarantined = false;
		board->recoveries = 0;
		strikes_forget(&board->contents);
	}
	if (!board->quarantined)
		TEXT_COPY(board->reason, reason);
	store_save_board(session->store, board);
	session->transaction.wakes_waiters = true;
	history_note(session, reason ? "drained" : "resumed",
		     (struct note){ .board = board->hardware.id, .detail = reason });
	if (guards_sync(session, NULL) < 0 ||
	    outage_save(session->config->state_dir, board, session->err) < 0)
		return -1;
	describe_board(&builder, builder_begin(&builder), session, board);
	return builder_finish(&builder, ret, session->err);
}

static int check_health(struct session *session, const char *name)
{
	if (reconcile_afresh(session, false) < 0)
		return -1;

	const struct board *board = find_board(session, name);

	if (!board)
		return -1;
	if (!session_type_of(session, board) || board->lease || !board->hardware.present ||
	    !(board->drained || board->quarantined))
		return 0;
	return health_check_board(session, board) < 0 ? error_prefix(session->err, "not resumed")
						      : 0;
}

static int serve(struct session *session, const struct fpgalease_request *request,
		 const char *reason, json_object **ret)
{
	if (request_require(request, "board", session->err) < 0 ||
	    request_label(request, "reason", &reason, session->err) < 0 ||
	    session_require_enabled(session) < 0 ||
	    bootstrap_if_due(session, CHECK_HEALTH_BRIEFLY) < 0 ||
	    (!reason && check_health(session, request_text(request, "board")) < 0) ||
	    session_begin(session, STORE_WRITE_DURABLY) < 0)
		return -1;
	return session_end(session, change(session, request_text(request, "board"), reason, ret));
}

int op_drain(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve(session, request, "drained by an operator", ret);
}

int op_resume(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve(session, request, NULL, ret);
}
