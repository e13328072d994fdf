/* SPDX-License-Identifier: Apache-2.0 */
/* From an order's words to one slot for each board. */
#include "admission/admission.h"
#include "lease/start.h"
#include "node/lifecycle.h"
#include "node/survey.h"

static const char *default_wanted(const struct order *order)
{
	return *order->image ? WANTED_OWN_IMAGE : order->ip;
}

static struct slot *add_slot(struct start *start, const struct type_config *type,
			     const char *wanted)
{
	struct slot *slot = APPEND(start->slots.items, start->slots.count);

	if (!slot) {
		error_oom(start->session->err);
		return NULL;
	}
	slot->type = type;
	slot->position = start->slots.count - 1;
	TEXT_COPY(slot->wanted, wanted);
	return slot;
}

static int unknown_type(struct session *session, const char *name)
{
	char known[400] = "";

	for (size_t i = 0; i < session->config->type_count; i++)
		TEXT_APPEND(known, "%s%s", i ? ", " : "", session->config->types[i].name);
	return error_set(session->err, FPGALEASE_UNAVAILABLE,
			 "this node has no boards of type %s; its types are: %s", name,
			 *known ? known : "none");
}

static int add_ask(struct start *start, const struct ask *ask)
{
	struct session *session = start->session;
	const struct type_config *type = config_find_type(session->config, ask->type);

	if (!type)
		return ask->count ? unknown_type(session, ask->type) : 0;
	if (ask->count > CONFIG_MAX_BOARDS - start->slots.count)
		return error_set(session->err, FPGALEASE_UNAVAILABLE,
				 "%zu boards of type %s are more than this node has; ask for fewer",
				 ask->count, type->name);
	for (size_t i = 0; i < ask->count; i++)
		if (!add_slot(start, type, *ask->ip ? ask->ip : default_wanted(start->order)))
			return -1;
	return 0;
}

/* A named board is one of those asked for, if its type is asked for at all. */
static int add_named(struct start *start, const char *name, size_t asked)
{
	struct session *session = start->session;
	const struct sighting *seen = survey_find(session->survey, name);
	struct slot *place = NULL;
	bool type_asked = false;

	if (!seen && survey_check(session, NULL) < 0)
		return -1;
	if (!seen || (!seen->hardware.offered && !start->existing))
		return error_set(session->err, FPGALEASE_UNAVAILABLE,
				 "this node offers no board %s; see fpgalease status", name);
	EACH (slot, start->slots) {
		if (text_equal(slot->board, seen->hardware.id))
			return error_set(session->err, FPGALEASE_USAGE,
					 "board %s is named twice; name it once",
					 seen->hardware.id);
		if ((size_t)slot->position < asked && slot->type == seen->type) {
			type_asked = true;
			if (!place && !*slot->board)
				place = slot;
		}
	}
	if (type_asked && !place)
		return error_set(session->err, FPGALEASE_USAGE,
				 "--board names more boards of type %s than --request asks for",
				 seen->type->name);
	if (!place && !(place = add_slot(start, seen->type, default_wanted(start->order))))
		return -1;
	TEXT_COPY(place->board, seen->hardware.id);
	return 0;
}

int slots_from_order(struct start *start)
{
	EACH (ask, start->order->asks)
		if (add_ask(start, ask) < 0)
			return -1;

	size_t asked = start->slots.count;

	EACH (name, start->order->boards)
		if (add_named(start, *name, asked) < 0)
			return -1;
	return 0;
}

static int another_request(struct start *start)
{
	char held[300] = "";

	EACH (board, start->session->boards)
		if (board->lease == start->lease.token)
			TEXT_APPEND(held, "%s%s=1%s%s", *held ? "," : "", board->type,
				    *board->wanted ? ":" : "", board->wanted);
	return error_set(
		start->session->err, FPGALEASE_REFUSED,
		"container %s already has a lease for another request (%s%s%s); end it with "
		"post-complete first, or give a higher --attempt",
		start->lease.container, *held ? held : "no boards",
		*start->lease.user ? ", user " : "", start->lease.user);
}

/* A reservation and the call that completes it may each leave the IP to the other. */
static bool fits(const struct start *start, const struct slot *slot, const struct board *board,
		 bool exactly)
{
	if (text_equal(slot->wanted, board->wanted))
		return true;
	if (exactly)
		return false;
	return (!*slot->wanted && start->lease.by_reserve) ||
	       (!*board->wanted && start->lease.by_reserve && !start->lease.started_at);
}

static bool is_matched(const struct slot_list *slots, const struct board *board)
{
	EACH (slot, *slots)
		if (text_equal(slot->board, board->hardware.id))
			return true;
	return false;
}

static bool pair_slots(struct start *start)
{
	struct session *session = start->session;
	size_t held = 0;

	for (int exactly = 1; exactly >= 0; exactly--)
		EACH (slot, start->slots)
			EACH (board, session->boards)
				if (!*slot->board && board->lease == start->lease.token &&
				    session_type_of(session, board) == slot->type &&
				    fits(start, slot, board, exactly) &&
				    !is_matched(&start->slots, board))
					TEXT_COPY(slot->board, board->hardware.id);
	EACH (slot, start->slots) {
		const struct board *board = session_board(session, slot->board);

		if (!board || board->lease != start->lease.token ||
		    !fits(start, slot, board, false))
			return false;
		if (!*slot->wanted)
			TEXT_COPY(slot->wanted, board->wanted);
		slot->position = board->slot;
	}
	EACH (board, session->boards)
		held += board->lease == start->lease.token;
	return held == start->slots.count;
}

static int slots_from_lease(struct start *start)
{
	const char *given = default_wanted(start->order);

	EACH (board, start->session->boards) {
		if (board->lease != start->lease.token)
			continue;

		const struct type_config *type = session_type_of(start->session, board);
		bool replace =
			start->goal == GOAL_LOAD || (!*board->wanted && !start->lease.started_at);
		struct slot *slot = add_slot(start, type, replace ? given : board->wanted);

		if (!slot)
			return -1;
		if (!type && start->goal != GOAL_ENTER && start->goal != GOAL_REACQUIRE)
			return unknown_type(start->session, board->type);
		TEXT_COPY(slot->board, board->hardware.id);
		slot->position = board->slot;
	}
	return 0;
}

static bool wants(const struct slot_list *slots, const char *wanted)
{
	EACH (slot, *slots)
		if (text_equal(slot->wanted, wanted))
			return true;
	return slots->count == 0;
}

int slots_match_lease(struct start *start)
{
	const struct order *order = start->order;
	struct lease *lease = &start->lease;
	bool worded = order->asks.count || order->boards.count;
	const char *given = default_wanted(order);

	if (start->goal == GOAL_ENTER || start->goal == GOAL_REACQUIRE)
		return slots_from_lease(start);
	if ((worded ? slots_from_order(start) : slots_from_lease(start)) < 0)
		return -1;
	if (start->goal != GOAL_LOAD) {
		/* An order for nothing stands for the lease's own only where two calls are the
		 * rule. */
		bool same =
			worded ? pair_slots(start)
			       : (lease->by_reserve || lease->unfenced || !start->slots.count) &&
					 (!*given || wants(&start->slots, given));

		if (!same ||
		    (order->user && *lease->user && !text_equal(order->user, lease->user)) ||
		    (order->user && !*lease->user && lease->started_at) ||
		    (*order->image && *lease->image && !text_equal(order->image, lease->image)))
			return another_request(start);
		if (order->user)
			TEXT_COPY(lease->user, order->user);
	}
	if (*order->image)
		TEXT_COPY(lease->image, order->image);
	return 0;
}

int slots_admit(struct start *start)
{
	const struct slot *last = NULL;

	EACH (slot, start->slots) {
		struct image_name name = wanted_image(slot->wanted);
		struct admission admission = {
			.type = slot->type,
			.user = *start->lease.user ? start->lease.user : NULL,
			.ip = *name.ip ? name.ip : NULL,
			.own_image = text_equal(slot->wanted, WANTED_OWN_IMAGE),
		};

		if (last && last->type == slot->type && text_equal(last->wanted, slot->wanted))
			continue;
		last = slot;
		EACH (other, start->slots)
			admission.count += other->type == slot->type;
		if (admission_check_request(&admission, start->session->err) < 0)
			return -1;
	}
	return 0;
}

int slots_peek(struct start *start)
{
	struct own_image own = { start->lease.image, start->lease.user, start->order->account };

	EACH (slot, start->slots) {
		if (survey_check(start->session, slot->type) < 0)
			return -1;
		/* The executor may bring a reservation's own image only later. */
		if (!*slot->wanted ||
		    (start->goal == GOAL_RESERVE && text_equal(slot->wanted, WANTED_OWN_IMAGE)))
			continue;
		slot->supply = supply_peek(start->session, slot->type, slot->wanted, &own);
		if (!slot->supply)
			return -1;
	}
	return 0;
}
