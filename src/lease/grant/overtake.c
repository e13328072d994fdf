/* SPDX-License-Identifier: Apache-2.0 */
/*
 * max_overtakes: the first waiter whose image is on a free board goes before those whose images are
 * not. Each waiter works out for itself who that is, from the store.
 */
#include "board/cards.h"
#include "lease/grant/placement.h"
#include "lease/grant/queue.h"
#include "lease/holdings.h"
#include "store/wakeups.h"
#include "util/clock.h"

/*
 * How far back in the queue to look, in multiples of max_overtakes. Going first uses up a turn of
 * every waiter that is passed, so looking farther back would leave more loads to do, not fewer.
 */
#define REACH 2
/*
 * The later waiter may know of an obstacle that the store does not show, such as a process that has
 * the board open or a new build of its image. If it has not gone by then, the usual order holds.
 */
#define GIVES_WAY_MS 2000

static bool is_ready_for(const struct placing *placing, const struct board *board,
			 const struct lease *waiter, const struct holding *holding)
{
	const struct session *session = placing->task->session;
	struct needed_image by_name = { holding_type(session, holding) };
	struct board_goal goal = board_goal_of(session, waiter, by_name.type, &by_name);

	TEXT_COPY(by_name.wanted, holding->wanted);
	return session_type_of(session, board) == by_name.type &&
	       placement_offers(placing, board) && lease_may_have(session, waiter, board) &&
	       (!*holding->selector || text_equal(holding->selector, board->hardware.id)) &&
	       !board_needs_load(&board->contents, &goal, &(struct board_progress){ 0 });
}

/* Returns 1 if the waiter wants only boards of that type, and could have them all with no load. */
static int needs_no_load(const struct placing *placing, const struct lease *waiter,
			 const struct type_config *type)
{
	const struct board_list *boards = &placing->task->session->boards;
	AUTO_FREE bool *taken = calloc(boards->count + 1, sizeof(*taken));

	if (!taken)
		return error_oom(placing->task->session->err);
	if (waiter->whole_card || holdings_count_type(waiter, type->name) < waiter->holdings.count)
		return 0;
	EACH (holding, waiter->holdings) {
		size_t i = 0;

		while (i < boards->count &&
		       (taken[i] || !is_ready_for(placing, &boards->items[i], waiter, holding)))
			i++;
		if (i == boards->count)
			return 0;
		taken[i] = true;
	}
	return 1;
}

static int let_go_first(struct task *task, const struct lease *waiter, struct outlook *outlook)
{
	struct session *session = task->session;
	struct search *search = &task->search;

	outlook->overtakes = waiter->token == task->lease.token;
	if (waiter->serial <= task->lease.serial)
		return 0;
	if (search->gives_way_to != waiter->token) {
		search->gives_way_to = waiter->token;
		search->gives_way_until_ms = clock_boot_ms() + GIVES_WAY_MS;
	}
	if (clock_boot_ms() >= search->gives_way_until_ms)
		return 0;
	/* If it has been stopped, the next look will find this unread. */
	wakeup_send(session->config->state_dir, waiter->token);
	outlook->held_back = true;
	return error_raise(session->err, REASON_NO_FREE_BOARD, "try later",
			   "a later waiter goes first, since its image is on a free board");
}

int overtake_check(const struct placing *placing, struct outlook *outlook)
{
	CLEANUP(lease_list_done) struct lease_list waiters = { 0 };
	struct task *task = placing->task;
	struct session *session = task->session;
	const struct type_config *type = holding_type(session, task->lease.holdings.items);

	if (!task->search.queued_us || task->search.tried.count || !type->max_overtakes)
		return 0;
	if (store_load_waiters_for(session->store, queue_awaited_type(task),
				   1 + (int64_t)REACH * type->max_overtakes, &waiters,
				   session->err) < 0)
		return -1;
	EACH (waiter, waiters) {
		if (!queue_has_claim(waiter) ||
		    (waiter->token != task->lease.token &&
		     wakeup_state(session->config->state_dir, waiter->token) != WAITER_LISTENING))
			continue;

		int ready = needs_no_load(placing, waiter, type);

		if (ready)
			return ready < 0 ? -1 : let_go_first(task, waiter, outlook);
		if (waiter->overtaken >= (int64_t)type->max_overtakes)
			break;
	}
	return 0;
}
