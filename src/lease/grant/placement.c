/* SPDX-License-Identifier: Apache-2.0 */
/* Chooses boards, by passing the store's boards and demand forecast to placement/allocator.h. */
#include "lease/grant/placement.h"

#include "admission/admission.h"
#include "board/cards.h"
#include "lease/grant/demand.h"
#include "lease/holdings.h"
#include "node/ahead.h"
#include "node/boards.h"
#include "node/history.h"
#include "placement/allocator.h"

struct demands {
	struct demand *by_type[CONFIG_MAX_TYPES];
};

static void demands_done(struct demands *demands)
{
	for (size_t i = 0; i < CONFIG_MAX_TYPES; i++)
		if (demands->by_type[i])
			demand_free(demands->by_type[i]);
}

static size_t type_index(const struct session *session, const struct holding *holding)
{
	return holding_type(session, holding) - session->config->types;
}

static int load_demand(struct session *session, const struct type_config *type, struct demands *ret)
{
	struct demand **demand = &ret->by_type[type - session->config->types];

	*demand = *demand ?: demand_load(session, type);
	return *demand ? 0 : -1;
}

static int load_demands(const struct task *task, struct demands *ret)
{
	EACH (holding, task->lease.holdings)
		if (load_demand(task->session, holding_type(task->session, holding), ret) < 0)
			return -1;
	return 0;
}

static uint64_t image_key(const struct session *session, const struct holding *holding)
{
	return *holding->wanted ? text_hash(history_image_of(session, holding).ip) : 0;
}

/* The board as a request with no conditions sees it. */
static struct candidate plain_candidate(const struct session *session, const struct board *board)
{
	const struct type_config *type = session_type_of(session, board);
	struct image_name carried = board_coming_image(board);
	bool loading = ahead_works_on(session, board);

	if (loading)
		TEXT_COPY(carried.ip, session->node.ahead.ip);
	return (struct candidate){
		.type = type ? type - session->config->types : 0,
		.free = type && board_is_free(board),
		.image = type && board_is_usable(board) && *carried.ip ? text_hash(carried.ip) : 0,
		.spared = type && placement_rested_ms(board) < type->min_reprogram_interval_ms,
		.numa_node = board->hardware.numa_node,
		.free_since = loading ? INT64_MAX : board->since_ms,
	};
}

static struct candidate candidate_of(const struct placing *placing, const struct board *board)
{
	const struct session *session = placing->task->session;
	const struct type_config *type = session_type_of(session, board);
	struct candidate candidate = plain_candidate(session, board);

	candidate.free = candidate.free && placement_offers(placing, board) &&
			 !placing->allotments[board - session->boards.items].set_aside &&
			 lease_may_have(session, &placing->task->lease, board);
	EACH (holding, placing->task->lease.holdings) {
		if (candidate.free && !candidate.reusable && !*holding->board &&
		    holding_type(session, holding) == type &&
		    holding_needs_no_load(placing->task, board, holding)) {
			candidate.image = image_key(session, holding);
			candidate.reusable = true;
		}
	}
	return candidate;
}

static bool card_is_in_use(const struct session *session, const struct board *board)
{
	EACH (region, session->boards)
		if (region->lease && hardware_shares_card(&board->hardware, &region->hardware))
			return true;
	return false;
}

/* Unused cards are spared only if a card in use has a free region of the same type. */
static void mark_whole_cards(const struct session *session, struct candidate *candidates)
{
	bool has_room[CONFIG_MAX_TYPES] = { 0 };

	for (size_t i = 0; i < session->boards.count; i++) {
		const struct board *board = &session->boards.items[i];

		candidates[i].breaks_card =
			!*board->hardware.card || !card_is_in_use(session, board);
		has_room[candidates[i].type] |= candidates[i].free && !candidates[i].breaks_card;
	}
	for (size_t i = 0; i < session->boards.count; i++)
		candidates[i].breaks_card &= has_room[candidates[i].type];
}

/* The error says when enough boards will be past min_reprogram_interval. */
static int explain_shortfall(struct session *session, struct candidate *candidates,
			     const struct shortfall *shortfall)
{
	const struct type_config *type = &session->config->types[shortfall->type];
	const struct board *boards = session->boards.items, *next = NULL;

	for (size_t lacking = shortfall->wanted - shortfall->usable; lacking > 0; lacking--) {
		next = NULL;
		for (size_t i = 0; i < session->boards.count; i++)
			if (candidates[i].free && candidates[i].spared &&
			    candidates[i].type == shortfall->type &&
			    (!next ||
			     boards[i].contents.programmed_ms < next->contents.programmed_ms))
				next = &boards[i];
		if (next)
			candidates[next - boards].free = false;
	}
	if (next && admission_check_interval(type, next->hardware.id, placement_rested_ms(next),
					     session->err) < 0)
		return -1;
	return error_raise(session->err, REASON_NO_FREE_BOARD, "try later, or use --wait",
			   "no free board of type %s", type->name);
}

/* Returns how many there are. Holdings in a row with one type and image make one want. */
static size_t list_wants(const struct task *task, struct board *const *settled, struct want *wants)
{
	size_t count = 0;

	EACH (holding, task->lease.holdings) {
		struct want want = { type_index(task->session, holding), 0,
				     image_key(task->session, holding) };

		if (*holding->board || settled[holding - task->lease.holdings.items])
			continue;
		if (!count || wants[count - 1].type != want.type ||
		    wants[count - 1].image != want.image)
			wants[count++] = want;
		wants[count - 1].count++;
	}
	return count;
}

int placement_choose(const struct placing *placing, struct board **ret)
{
	struct session *session = placing->task->session;
	const struct board_list *boards = &session->boards;
	const struct holding_list *holdings = &placing->task->lease.holdings;
	AUTO_FREE struct candidate *candidates = calloc(boards->count + 1, sizeof(*candidates));
	AUTO_FREE struct want *wants = calloc(holdings->count + 1, sizeof(*wants));
	AUTO_FREE size_t *chosen = calloc(holdings->count + 1, sizeof(*chosen));
	CLEANUP(demands_done) struct demands demands = { 0 };
	struct shortfall shortfall;
	size_t want_count, next = 0;
	int result = 1;

	if (!candidates || !wants || !chosen)
		return error_oom(session->err);
	if (load_demands(placing->task, &demands) < 0)
		return -1;
	for (size_t i = 0; i < boards->count; i++)
		if (placing->allotments[i].holding)
			ret[placing->allotments[i].holding - holdings->items] = &boards->items[i];
	want_count = list_wants(placing->task, ret, wants);
	/* A free board that is locked for a health check, or to load another image, comes last. */
	for (int avoid_locked = 1; avoid_locked >= 0 && result > 0; avoid_locked--) {
		for (size_t i = 0; i < boards->count; i++) {
			candidates[i] = candidate_of(placing, &boards->items[i]);
			if (avoid_locked && candidates[i].free &&
			    !(candidates[i].reusable && ahead_works_on(session, &boards->items[i])))
				candidates[i].free = !lock_is_held(session->locks, LOCK_BOARD,
								   boards->items[i].hardware.id);
		}
		mark_whole_cards(session, candidates);
		result = allocator_choose(candidates, boards->count, wants, want_count,
					  (const struct demand *const *)demands.by_type, chosen,
					  &shortfall);
	}
	if (result != 0)
		return result < 0 ? error_oom(session->err)
				  : explain_shortfall(session, candidates, &shortfall);
	for (size_t i = 0; i < holdings->count; i++)
		if (!*holdings->items[i].board && !ret[i])
			ret[i] = &boards->items[chosen[next++]];
	return 0;
}

/* Asks for all free boards of the type at once, which the allocator gives in its order. */
static int rank_type(struct session *session, size_t type, const struct candidate *candidates,
		     size_t *ranks)
{
	/* No IP has this name. Boards that may not be programmed yet come after the others. */
	struct want wants[] = { { type, 0, text_hash("(new)") }, { type, 0, 0 } };
	AUTO_FREE size_t *chosen = calloc(session->boards.count + 1, sizeof(*chosen));
	CLEANUP(demands_done) struct demands demands = { 0 };
	struct shortfall shortfall;

	for (size_t i = 0; i < session->boards.count; i++)
		if (candidates[i].free && candidates[i].type == type)
			wants[candidates[i].spared].count++;
	if (load_demand(session, &session->config->types[type], &demands) < 0)
		return -1;
	if (!chosen || allocator_choose(candidates, session->boards.count, wants, COUNT_OF(wants),
					(const struct demand *const *)demands.by_type, chosen,
					&shortfall) != 0)
		return error_oom(session->err);
	for (size_t rank = 0; rank < wants[0].count + wants[1].count; rank++)
		ranks[chosen[rank]] = rank;
	return 0;
}

int placement_rank(struct session *session, size_t *ranks)
{
	const struct board_list *boards = &session->boards;
	AUTO_FREE struct candidate *candidates = calloc(boards->count + 1, sizeof(*candidates));

	if (!candidates)
		return error_oom(session->err);
	for (size_t i = 0; i < boards->count; i++) {
		candidates[i] = plain_candidate(session, &boards->items[i]);
		ranks[i] = NO_RANK;
	}
	mark_whole_cards(session, candidates);
	for (size_t type = 0; session->config->enabled && type < session->config->type_count;
	     type++)
		if (rank_type(session, type, candidates, ranks) < 0)
			return -1;
	return 0;
}

int placement_record_demand(struct task *task)
{
	struct session *session = task->session;
	const struct holding *last = NULL;

	EACH (holding, task->lease.holdings) {
		const struct type_config *type = holding_type(session, holding);
		struct image_name name = history_image_of(session, holding);
		struct requested_image image = { 0 };
		size_t copies = 0;

		if (!*holding->wanted || (last && text_equal(last->type, holding->type) &&
					  text_equal(last->wanted, holding->wanted)))
			continue;
		last = holding;
		EACH (board, session->boards)
			copies += board->lease && text_equal(board->wanted, holding->wanted) &&
				  session_type_of(session, board) == type;
		TEXT_COPY(image.ip, name.ip);
		TEXT_COPY(image.sha256, name.sha256);
		TEXT_COPY(image.wanted, holding->wanted);
		TEXT_COPY(image.user, task->lease.user);
		if (demand_note(session, type, &image, copies) < 0)
			return -1;
	}
	return 0;
}
