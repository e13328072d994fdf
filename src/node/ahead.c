/* SPDX-License-Identifier: Apache-2.0 */
#include "node/ahead.h"

bool ahead_works_on(const struct session *session, const struct board *board)
{
	return text_equal(session->node.ahead.board, board->hardware.id) &&
	       process_is_alive(&session->node.ahead.process);
}

int ahead_clear_up(struct session *session)
{
	if (session_read(session) < 0)
		return -1;

	const struct board *board = session_board(session, session->node.ahead.board);
	struct error why;

	if (!board || board->lease ||
	    !lock_try(session->locks, LOCK_BOARD, board->hardware.id, false))
		return 0;
	if (vendor_clear_board(session->vendor, board->hardware.id, &why) < 0)
		session_log(session, LOG_WARNING, "%s", why.message);
	lock_drop(session->locks, LOCK_BOARD, board->hardware.id);
	return 0;
}

int ahead_forbid(struct session *session)
{
	char token[TOKEN_NAME_SIZE];

	lock_name_token(AHEAD_TOKEN, token);
	lock_try(session->locks, LOCK_CANCEL, token, true);
	return session_lock(session, LOCK_LOAD_AHEAD, AHEAD_WORKING, true) < 0
		       ? -1
		       : ahead_clear_up(session);
}

int ahead_cut_short(struct session *session)
{
	char token[TOKEN_NAME_SIZE];

	session->may_load_ahead |= lock_is_held(session->locks, LOCK_LOAD_AHEAD, AHEAD_WORKING);

	int result = ahead_forbid(session);

	lock_name_token(AHEAD_TOKEN, token);
	lock_drop(session->locks, LOCK_CANCEL, token);
	lock_drop(session->locks, LOCK_LOAD_AHEAD, AHEAD_WORKING);
	return result;
}
