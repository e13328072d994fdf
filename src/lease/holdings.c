/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/holdings.h"

#include "admission/admission.h"
#include "board/cards.h"
#include "board/labels.h"
#include "node/ahead.h"
#include "node/discovery.h"

#include <strings.h>

bool holdings_are_requested(const struct lease *lease)
{
	EACH (holding, lease->holdings)
		if (holding->progress == HOLDING_REQUESTED)
			return true;
	return false;
}

bool holdings_lack_boards(const struct lease *lease)
{
	EACH (holding, lease->holdings)
		if (!*holding->board)
			return true;
	return false;
}

const struct type_config *holding_type(const struct session *session, const struct holding *holding)
{
	return config_find_type(session->config, holding->type);
}

struct needed_image *holding_image(const struct session *session, const struct holding *holding)
{
	return images_find(session, holding_type(session, holding), holding->wanted);
}

bool holding_needs_no_load(const struct task *task, const struct board *board,
			   const struct holding *holding)
{
	const struct session *session = task->session;
	struct board_goal goal =
		board_goal_of(session, &task->lease, holding_type(session, holding),
			      holding_image(session, holding));

	if (ahead_works_on(session, board))
		return holding_is_loaded_ahead(task, holding);
	return goal.image &&
	       !board_needs_load(&board->contents, &goal, &(struct board_progress){ 0 });
}

bool holding_is_loaded_ahead(const struct task *task, const struct holding *holding)
{
	const struct needed_image *needed = holding_image(task->session, holding);
	const struct load_ahead *ahead = &task->session->node.ahead;
	struct image_name name = wanted_image(holding->wanted);

	/* Before the image is fetched, its name is all there is to go by. */
	return needed && !task->lease.reprogram && *name.ip && text_equal(name.ip, ahead->ip) &&
	       text_starts_with(ahead->sha256, needed->ready ? needed->image.sha256 : name.sha256);
}

size_t holdings_count_type(const struct lease *lease, const char *type)
{
	size_t count = 0;

	EACH (holding, lease->holdings)
		count += strcasecmp(holding->type, type) == 0;
	return count;
}

int holding_check_quota(const struct task *task, const struct holding *holding,
			const struct lease_list *earlier)
{
	const struct session *session = task->session;
	const struct lease *lease = &task->lease;
	struct admission admission = { .type = holding_type(session, holding),
				       .user = *lease->user ? lease->user : NULL,
				       .count = holdings_count_type(lease, holding->type) };

	EACH (board, session->boards)
		admission.held += board->lease && board->lease != lease->token &&
				  session_type_of(session, board) == admission.type &&
				  text_equal(board->quota_user, lease->quota_user);
	EACH (waiter, *earlier)
		if (text_equal(waiter->quota_user, lease->quota_user))
			admission.held += holdings_count_type(waiter, holding->type);
	return lease->load_only ? 0 : admission_check_quota(&admission, session->err);
}

int holdings_refuse_type(struct session *session, const char *name)
{
	char known[400] = "";

	for (size_t i = 0; i < session->config->type_count; i++)
		TEXT_APPEND(known, "%s%s", i ? ", " : "", session->config->types[i].name);
	return error_raise(session->err, REASON_NO_TYPE,
			   REMEDY("its types are: %s", *known ? known : "none"),
			   "this node has no boards of type %s", name);
}

static const char *default_wanted(const struct order *order)
{
	return *order->image ? WANTED_OWN_IMAGE : order->ip;
}

static struct holding *add_holding(struct session *session, struct holding_list *list,
				   const struct type_config *type, const char *wanted)
{
	struct holding *holding = APPEND(list->items, list->count);

	if (!holding) {
		error_oom(session->err);
		return NULL;
	}
	holding->position = list->count - 1;
	holding->progress = HOLDING_REQUESTED;
	TEXT_COPY(holding->type, type->name);
	TEXT_COPY(holding->wanted, wanted);
	return holding;
}

static int add_ask(struct task *task, const struct ask *ask, struct holding_list *list)
{
	struct session *session = task->session;
	const struct type_config *type = config_find_type(session->config, ask->type);

	if (!type)
		return ask->count ? holdings_refuse_type(session, ask->type) : 0;
	if (ask->count > CONFIG_MAX_BOARDS - list->count)
		return error_raise(session->err, REASON_NO_BOARD, "ask for fewer",
				   "%zu boards of type %s are more than this node has", ask->count,
				   type->name);
	for (size_t i = 0; i < ask->count; i++)
		if (!add_holding(session, list, type,
				 *ask->ip ? ask->ip : default_wanted(task->order)))
			return -1;
	return 0;
}

/* A named board is one of the first `asked` holdings, if its type is among those at all. */
static int add_named(struct task *task, const char *name, size_t asked, struct holding_list *list)
{
	struct session *session = task->session;
	const struct found_board *found =
		discovery_find(session->discovery, board_id_by_name(session, name));
	struct holding *place = NULL;
	bool type_asked = false;

	if (!found && discovery_check(session, NULL) < 0)
		return -1;
	if (!found || (!found->hardware.offered && !task->lease.serial))
		return error_raise(session->err, REASON_NO_BOARD, "see fpgalease status",
				   "this node offers no board %s", name);
	EACH (holding, *list) {
		if (text_equal(holding->selector, found->hardware.id))
			return error_raise(session->err, REASON_ARGUMENT, "name it once",
					   "board %s is named twice", found->hardware.id);
		if ((size_t)holding->position < asked &&
		    holding_type(session, holding) == found->type) {
			type_asked = true;
			if (!place && !*holding->selector)
				place = holding;
		}
	}
	if (type_asked && !place)
		return error_raise(session->err, REASON_ARGUMENT, NULL,
				   "--board names more boards of type %s than --request asks for",
				   found->type->name);
	if (!place &&
	    !(place = add_holding(session, list, found->type, default_wanted(task->order))))
		return -1;
	TEXT_COPY(place->selector, found->hardware.id);
	return 0;
}

/* A card's id stands for the regions of it that are offered. */
static int add_board_or_card(struct task *task, const char *name, size_t asked,
			     struct holding_list *list)
{
	bool is_card = false;

	EACH (found, *task->session->discovery) {
		if (!found->hardware.offered || !text_equal(found->hardware.card, name))
			continue;
		is_card = true;
		if (add_named(task, found->hardware.id, asked, list) < 0)
			return -1;
	}
	return is_card ? 0 : add_named(task, name, asked, list);
}

/* The type that the store has for a board or a card, or NULL if it has none. */
static const struct type_config *recorded_type(const struct session *session, const char *name)
{
	const char *id = board_id_by_name(session, name);

	EACH (board, session->boards)
		if (text_equal(board->hardware.id, id) || text_equal(board->hardware.card, name))
			return session_type_of(session, board);
	return NULL;
}

static int parse_order(struct task *task, struct holding_list *ret)
{
	struct session *session = task->session;

	EACH (ask, task->order->asks)
		if (add_ask(task, ask, ret) < 0)
			return -1;

	size_t asked = ret->count;

	EACH (name, task->order->boards)
		if (discovery_await_idle(session, recorded_type(session, *name)) < 0)
			return -1;
	if (task->order->boards.count && discovery_ensure(session) < 0)
		return -1;
	EACH (name, task->order->boards)
		if (add_board_or_card(task, *name, asked, ret) < 0)
			return -1;
	return task->order->whole_card ? cards_add_regions(session, &task->lease, ret) : 0;
}

int holdings_from_order(struct task *task)
{
	task->lease.reprogram = task->order->reprogram;
	task->lease.whole_card = task->order->whole_card;
	TEXT_COPY(task->lease.where, task->order->where);
	return parse_order(task, &task->lease.holdings);
}

/* A reservation and the call that completes it may each leave the IP to the other. */
static bool fits(const struct lease *lease, const struct holding *asked, const struct holding *held,
		 bool exactly)
{
	if (strcasecmp(asked->type, held->type) != 0 ||
	    (*asked->selector && !text_equal(asked->selector, held->board)))
		return false;
	if (text_equal(asked->wanted, held->wanted))
		return true;
	return !exactly && lease->by_reserve &&
	       (!*asked->wanted || (!*held->wanted && !lease->started_at));
}

static struct holding *find_by_board(const struct holding_list *list, const char *board)
{
	EACH (holding, *list)
		if (text_equal(holding->board, board))
			return holding;
	return NULL;
}

/* Gives each asked holding one of the lease's boards: named ones first, then exact matches. */
static bool pair_up(const struct lease *lease, struct holding_list *asked)
{
	for (int round = 0; round < 3; round++)
		EACH (ask, *asked)
			EACH (held, lease->holdings)
				if (!*ask->board && (round > 0 || *ask->selector) &&
				    fits(lease, ask, held, round == 1) &&
				    !find_by_board(asked, held->board))
					TEXT_COPY(ask->board, held->board);
	return asked->count == lease->holdings.count && !find_by_board(asked, "");
}

/*
 * An order that asks for no board matches a lease that has boards only if that lease takes two
 * calls to start: after `reserve`, or after fence=later.
 */
static bool empty_order_fits(const struct lease *lease, const char *wanted)
{
	bool fitting = !*wanted || lease->holdings.count == 0;

	EACH (held, lease->holdings)
		fitting |=
			text_equal(held->wanted, wanted) || (!*held->wanted && !lease->started_at);
	return fitting && (lease->by_reserve || lease->unfenced || lease->holdings.count == 0);
}

static bool contradicts(const struct order *order, const struct lease *lease)
{
	if (order->user &&
	    (*lease->user ? !text_equal(order->user, lease->user) : lease->started_at != 0))
		return true;
	return *order->image && *lease->image && !text_equal(order->image, lease->image);
}

static bool boards_fit(const struct task *task)
{
	EACH (board, task->session->boards)
		if (board->lease == task->lease.token &&
		    !board_fits(task->session, board, task->order->where))
			return text_equal(task->order->where, task->lease.where);
	return true;
}

static int refuse_other_request(struct task *task)
{
	const struct lease *lease = &task->lease;
	char held[300] = "";

	EACH (holding, lease->holdings)
		TEXT_APPEND(held, "%s%s=1%s%s", *held ? "," : "", holding->type,
			    *holding->wanted ? ":" : "", holding->wanted);
	return error_raise(
		task->session->err, REASON_CONFLICT, "release it first, or give a higher --attempt",
		"the lease %s exists already, for another request (%s%s%s)", lease->container,
		*held ? held : "no boards", *lease->user ? ", user " : "", lease->user);
}

/* A load that failed may have left a running lease's board without the IP that was asked for. */
static bool lacks_image(const struct session *session, const struct holding *holding)
{
	const struct board *board = session_board(session, holding->board);
	struct image_name name = wanted_image(holding->wanted);

	return *holding->wanted && board &&
	       (board->contents.cut_off || (*name.ip && !text_equal(name.ip, board->contents.ip)));
}

static void holding_list_done(struct holding_list *list)
{
	free(list->items);
}

int holdings_match_order(struct task *task)
{
	CLEANUP(holding_list_done) struct holding_list asked = { 0 };
	struct session *session = task->session;
	const struct order *order = task->order;
	struct lease *lease = &task->lease;
	bool empty = !order->asks.count && !order->boards.count;

	if (parse_order(task, &asked) < 0)
		return -1;
	if (contradicts(order, lease) || !boards_fit(task) ||
	    !(empty ? empty_order_fits(lease, default_wanted(order)) : pair_up(lease, &asked)))
		return refuse_other_request(task);
	if (order->user)
		TEXT_COPY(lease->user, order->user);
	if (*order->image)
		TEXT_COPY(lease->image, order->image);
	if (order->time_ms && !lease->started_at)
		lease->asked_time_ms = order->time_ms;
	lease->reprogram |= order->reprogram && !lease->started_at;
	EACH (holding, lease->holdings) {
		if (!*holding->wanted && !lease->started_at)
			TEXT_COPY(holding->wanted,
				  empty ? default_wanted(order)
					: find_by_board(&asked, holding->board)->wanted);
		if (!lease->started_at || lacks_image(session, holding))
			holding->progress = HOLDING_REQUESTED;
	}
	if (holdings_are_requested(lease) && session_require_enabled(session) < 0)
		return -1;
	task->ends_on_failure = !lease->started_at;
	return 0;
}

/* Requests the holdings whose boards the order names, or all if it names none. */
static int request_named(struct task *task, const char *verb)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;

	if (lease->holdings.count == 0)
		return error_raise(session->err, REASON_NO_LEASE, NULL,
				   "the lease %s has no boards to %s", lease->container, verb);
	EACH (holding, lease->holdings)
		if (!task->order->boards.count)
			holding->progress = HOLDING_REQUESTED;
	EACH (name, task->order->boards) {
		struct holding *named =
			find_by_board(&lease->holdings, board_id_by_name(session, *name));

		EACH (board, session->boards)
			if (!named && board->lease == lease->token &&
			    hardware_answers_to(&board->hardware, *name))
				named = find_by_board(&lease->holdings, board->hardware.id);
		if (!named)
			return error_raise(session->err, REASON_NO_BOARD, "see fpgalease status",
					   "the lease %s does not hold a board %s",
					   lease->container, *name);
		named->progress = HOLDING_REQUESTED;
	}
	return 0;
}

int holdings_load(struct task *task)
{
	struct lease *lease = &task->lease;
	const char *image = task->order->image;

	if (request_named(task, "load") < 0)
		return -1;
	EACH (holding, lease->holdings) {
		if (holding->progress == HOLDING_REQUESTED)
			TEXT_COPY(holding->wanted, default_wanted(task->order));
		/*
		 * A lease remembers only the latest --image file. A reset must not load that on a
		 * board that was given an earlier one.
		 */
		else if (*image && !text_equal(image, lease->image) &&
			 text_equal(holding->wanted, WANTED_OWN_IMAGE))
			holding->wanted[0] = '\0';
	}
	if (*image)
		TEXT_COPY(lease->image, image);
	lease->reprogram = task->order->reprogram;
	return 0;
}

int holdings_reset(struct task *task)
{
	if (request_named(task, "reset") < 0)
		return -1;
	EACH (holding, task->lease.holdings) {
		holding->to_reset = holding->progress == HOLDING_REQUESTED;
		if (holding->to_reset && !*holding->wanted)
			session_log(task->session, LOG_WARNING,
				    "the lease names no image for board %s, so none is loaded "
				    "after the reset",
				    holding->board);
	}
	return 0;
}
