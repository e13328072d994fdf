/* SPDX-License-Identifier: Apache-2.0 */
#include "node/ahead.h"

bool ahead_works_on(const struct session *session, const struct board *board)
{
	return text_equal(session->node.ahead.board, board->hardware.id) &&
	       process_is_alive(&session->node.ahead.process);
}

int ahead_forbid(struct session *session)
{
	char token[TOKEN_NAME_SIZE];

	lock_name_token(AHEAD_TOKEN, token);
	lock_try(session->locks, LOCK_CANCEL, token, true);
	return session_lock(session, LOCK_LOAD_AHEAD, AHEAD_WORKING, true) < 0
		       ? -1
		       : session_read(session);
}

int ahead_cut_short(struct session *session)
{
	char token[TOKEN_NAME_SIZE];
	int result = ahead_forbid(session);

	lock_name_token(AHEAD_TOKEN, token);
	lock_drop(session->locks, LOCK_CANCEL, token);
	lock_drop(session->locks, LOCK_LOAD_AHEAD, AHEAD_WORKING);
	return result;
}
