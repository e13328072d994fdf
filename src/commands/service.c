/* SPDX-License-Identifier: Apache-2.0 */
/* Taking a board out of service, and putting it back. */
#include "board/health.h"
#include "board/labels.h"
#include "board/strikes.h"
#include "commands/describe.h"
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "node/ahead.h"
#include "node/boards.h"
#include "node/guards.h"
#include "node/history.h"
#include "node/reconcile.h"
#include "order/caller.h"
#include "store/outages.h"
#include "util/clock.h"

static struct board *find_board(struct session *session, const char *name)
{
	struct board *named = session_board(session, board_id_by_name(session, name));

	if (named && !board_is_former(named))
		return named;
	EACH (board, session->boards)
		if (!board_is_former(board) && hardware_answers_to(&board->hardware, name))
			return board;
	if (named && (named->drained || named->quarantined))
		return named;
	EACH (board, session->boards)
		if (*name && text_equal(board->hardware.card, name) && !board_is_former(board))
			return board;
	error_record(session->err, REASON_NO_BOARD, "see fpgalease status",
		     "this node has no board %.200s", name);
	return NULL;
}

/* Whether `name`, which led to `found`, stands for the board too. */
static bool is_meant(const char *name, const struct board *found, const struct board *board)
{
	return board == found || (text_equal(found->hardware.card, name) &&
				  hardware_shares_card(&found->hardware, &board->hardware) &&
				  !board_is_former(board));
}

/* Without root, a caller may drain only a board that it holds, to report it broken. */
static int check_holder(struct session *session, const struct board *board)
{
	CLEANUP(lease_done) struct lease lease = { 0 };

	if (!session->caller->account)
		return 0;
	if (store_load_lease(session->store, board->lease, &lease, session->err) < 0)
		return -1;
	if (lease.state == LEASE_RUNNING && lease.owner == caller_uid(session))
		return 0;
	return error_raise(session->err, REASON_PRIVILEGE,
			   "only root may drain a board that it does not hold",
			   "board %s is not in a lease of %s", board->hardware.id,
			   session->caller->account->name);
}

/* `reason` is NULL to resume. */
static int change_board(struct session *session, struct board *board, const char *reason)
{
	const struct account *holder = session->caller->account;
	char detail[sizeof(board->reason)];

	if (!board->lease)
		board->since_at = clock_wall_ms();
	TEXT_FORMAT(detail, "%s%s%s", holder ? holder->name : "", holder ? " reports: " : "",
		    reason ?: "");
	board->drained = reason != NULL;
	if (!reason) {
		board->quarantined = false;
		board->recoveries = 0;
		strikes_forget(&board->contents);
	}
	if (!board->quarantined)
		TEXT_COPY(board->reason, detail);
	store_save_board(session->store, board);
	session->transaction.wakes_waiters = true;
	history_note(session, reason ? "drained" : "resumed",
		     (struct note){ .board = board->hardware.id, .detail = detail });
	return outage_save(session->config->state_dir, board, session->err);
}

static int change(struct session *session, const char *name, const char *reason, json_object **ret)
{
	const struct board *found = find_board(session, name);
	struct builder builder;

	if (!found)
		return -1;
	EACH (board, session->boards)
		if (is_meant(name, found, board) && check_holder(session, board) < 0)
			return -1;
	EACH (board, session->boards)
		if (is_meant(name, found, board) && change_board(session, board, reason) < 0)
			return -1;
	if (guards_sync(session, NULL) < 0)
		return -1;
	describe_board(&builder, builder_begin(&builder), session, found);
	if (text_equal(found->hardware.card, name)) {
		json_object *regions = put_list(&builder, builder.root, "regions");

		EACH (board, session->boards)
			if (is_meant(name, found, board))
				describe_board(&builder, put_object(&builder, regions, NULL),
					       session, board);
	}
	return builder_finish(&builder, ret, session->err);
}

static int check_health(struct session *session, const char *name)
{
	if (reconcile_afresh(session, false) < 0)
		return -1;

	const struct board *found = find_board(session, name);

	if (!found)
		return -1;
	EACH (board, session->boards)
		if (is_meant(name, found, board) && session_type_of(session, board) &&
		    !board->lease && board->hardware.present &&
		    (board->drained || board->quarantined) &&
		    health_check_board(session, board) < 0)
			return error_prefix(session->err, "not resumed");
	return 0;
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
	if (session_end(session, change(session, request_text(request, "board"), reason, ret)) < 0)
		return -1;

	/* Whoever drains a free board is about to use it, or to pull it out. */
	const struct board *loading = session_board(session, session->node.ahead.board);

	return loading && loading->drained ? ahead_cut_short(session) : 0;
}

int op_drain(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	if (session->caller->account && !request_text(request, "reason"))
		return error_raise(session->err, REASON_PRIVILEGE,
				   "to report a board of your own lease, give --reason",
				   "drain needs root");
	return serve(session, request, "drained by an operator", ret);
}

int op_resume(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve(session, request, NULL, ret);
}
