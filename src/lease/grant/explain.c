/* SPDX-License-Identifier: Apache-2.0 */
#include "board/cards.h"
#include "board/labels.h"
#include "lease/grant/queue.h"
#include "lease/holdings.h"
#include "node/boards.h"
#include "util/clock.h"
#include "util/duration.h"

#define MOST_BOARDS_NAMED 4

static bool is_wanted(const struct task *task, const struct board *board)
{
	EACH (holding, task->lease.holdings)
		if (session_type_of(task->session, board) == holding_type(task->session, holding) &&
		    board->hardware.offered && lease_may_have(task->session, &task->lease, board) &&
		    (!*holding->selector || text_equal(holding->selector, board->hardware.id)))
			return true;
	return false;
}

static void describe_holder(const struct board *board, const char *name, char *text, size_t size)
{
	int64_t now_ms = clock_boot_ms();

	if (!board->lease) {
		text_append(text, size, "; %s is %s", name, board_state_name(board));
		return;
	}
	text_append(text, size, "; %.40s", *board->user ? board->user : board->container);
	text_append(text, size, " has had %s for %s", name,
		    format_age(now_ms - board->since_ms).text);
	if (board->expires_ms)
		text_append(text, size, ", with %s left",
			    format_age(board->expires_ms - now_ms).text);
}

void queue_explain_wait(const struct task *task, int waiters_ahead)
{
	char holders[800] = "";
	size_t count = 0;

	EACH (board, task->session->boards)
		if (!board_is_free(board) && is_wanted(task, board) && count++ < MOST_BOARDS_NAMED)
			describe_holder(board, board_name_or_id(task->session, board), holders,
					sizeof(holders));
	session_log(task->session, LOG_NOTICE, "waiting, at place %d in the queue%s%s",
		    waiters_ahead + 1, holders,
		    count > MOST_BOARDS_NAMED ? "; see fpgalease status for the rest" : "");
}
