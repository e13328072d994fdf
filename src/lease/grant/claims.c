/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Shares out the free boards, first come first served. Each holding that lacks a board makes a
 * claim, in the order of the queue and the request's own last. A claim gets a board if earlier ones
 * can all keep one, which may be another than they had so far. So a waiter holds up only those who
 * would take a board that it could use.
 */
#include "board/cards.h"
#include "lease/grant/placement.h"
#include "lease/grant/queue.h"
#include "lease/holdings.h"
#include "node/boards.h"

#include <strings.h>

struct claim {
	const struct lease *lease;
	const struct holding *holding;
	const struct board *only; /* or NULL for any that the lease may have */
};

struct share {
	bool available;
	bool visited;                  /* since the last claim that was met */
	struct claim claim;            /* that has the board; all zero if none has */
	const struct lease *chosen_by; /* the last that chose its card */
};

struct sharing {
	const struct task *task;
	struct board *boards;
	struct share *shares; /* one for each board */
	size_t count;
};

static bool suits(const struct sharing *sharing, const struct claim *claim, size_t index)
{
	const struct board *board = &sharing->boards[index];

	if (claim->only)
		return board == claim->only;
	return strcasecmp(board->type, claim->holding->type) == 0 &&
	       lease_may_have(sharing->task->session, claim->lease, board);
}

/* Takes a board that no claim has, or else one whose claim can be met with another. */
static bool find_board(struct sharing *sharing, struct claim claim)
{
	for (int displacing = 0; displacing <= 1; displacing++) {
		for (size_t i = 0; i < sharing->count; i++) {
			struct share *share = &sharing->shares[i];

			if (!share->available || share->visited ||
			    (share->claim.lease && !displacing) || !suits(sharing, &claim, i))
				continue;
			share->visited = true;
			if (!share->claim.lease || find_board(sharing, share->claim)) {
				share->claim = claim;
				return true;
			}
		}
	}
	return false;
}

/* A board that led nowhere for one claim leads nowhere for the next, until some claim is met. */
static bool meet(struct sharing *sharing, struct claim claim)
{
	if (!find_board(sharing, claim))
		return false;
	for (size_t i = 0; i < sharing->count; i++)
		sharing->shares[i].visited = false;
	return true;
}

/*
 * Lower is better: regions to wait for count most, then those that other claims would have to
 * leave, then loads. SIZE_MAX for a card that will not do.
 */
static size_t rate_card(const struct sharing *sharing, const struct claim *claim,
			const struct board *board, size_t size)
{
	size_t rating = 0, regions = 0;

	for (size_t i = 0; i < sharing->count; i++) {
		const struct board *region = &sharing->boards[i];
		const struct share *share = &sharing->shares[i];

		if (!card_offers(board, region))
			continue;
		if (!board_is_usable(region) || share->chosen_by == claim->lease ||
		    strcasecmp(region->type, claim->holding->type) != 0)
			return SIZE_MAX;
		regions++;
		if (!share->available || share->claim.only)
			rating += (size + 1) * (size + 1);
		else if (share->claim.lease)
			rating += size + 1;
		else if (claim->lease == &sharing->task->lease)
			rating += !holding_needs_no_load(sharing->task, region, claim->holding);
	}
	return regions == size ? rating : SIZE_MAX;
}

/*
 * Claims the regions of the card that is nearest to being free, for the claim's holding and the
 * `size` - 1 after it.
 */
static bool meet_with_card(struct sharing *sharing, struct claim claim, size_t size)
{
	const struct board *best = NULL;
	size_t least = SIZE_MAX;
	bool all = true;

	for (size_t i = 0; i < sharing->count; i++) {
		size_t rating = suits(sharing, &claim, i)
					? rate_card(sharing, &claim, &sharing->boards[i], size)
					: SIZE_MAX;

		if (rating < least) {
			best = &sharing->boards[i];
			least = rating;
		}
	}
	for (size_t i = 0; best && i < sharing->count; i++) {
		if (!card_offers(best, &sharing->boards[i]))
			continue;
		sharing->shares[i].chosen_by = claim.lease;
		claim.only = &sharing->boards[i];
		all &= meet(sharing, claim);
		claim.holding++;
	}
	return best && all;
}

/* Whether the holding and those after it are `size` that lack a board, and take any of one type. */
static bool make_a_card(const struct lease *lease, const struct holding *first, size_t size)
{
	for (const struct holding *holding = first; holding < first + size; holding++)
		if (holding == lease->holdings.items + lease->holdings.count || *holding->board ||
		    *holding->selector || !text_equal(holding->type, first->type))
			return false;
	return true;
}

/* Returns the first holding that is left without a board, or NULL. */
static const struct holding *meet_lease(struct sharing *sharing, const struct lease *lease)
{
	const struct session *session = sharing->task->session;
	const struct holding *unmet = NULL;

	for (size_t i = 0, size; i < lease->holdings.count; i += size) {
		const struct holding *holding = &lease->holdings.items[i];
		struct claim claim = { lease, holding, session_board(session, holding->selector) };
		bool met;

		size = *holding->selector ? 1 : cards_size(session, lease, holding->type);
		if (*holding->board)
			met = true;
		else if (size > 1)
			met = make_a_card(lease, holding, size) &&
			      meet_with_card(sharing, claim, size);
		else
			met = (claim.only || !*holding->selector) && meet(sharing, claim);
		if (!met && !unmet)
			unmet = holding;
	}
	return unmet;
}

int claims_settle(struct placing *placing)
{
	struct session *session = placing->task->session;
	const struct lease *own = &placing->task->lease;
	AUTO_FREE struct share *shares = calloc(session->boards.count + 1, sizeof(*shares));
	struct sharing sharing = { placing->task, session->boards.items, shares,
				   session->boards.count };

	free(placing->allotments);
	placing->allotments = calloc(sharing.count + 1, sizeof(*placing->allotments));
	if (!shares || !placing->allotments)
		return error_oom(session->err);
	for (size_t i = 0; i < sharing.count; i++)
		shares[i].available = placement_offers(placing, &sharing.boards[i]);
	EACH (waiter, placing->ahead)
		if (queue_has_claim(waiter))
			meet_lease(&sharing, waiter);
	placing->unmet = meet_lease(&sharing, own);
	for (size_t i = 0; i < sharing.count; i++) {
		const struct claim *claim = &shares[i].claim;

		/* Any board of its type will do for another claim, so it needs none set aside. */
		placing->allotments[i].set_aside =
			claim->only ||
			(claim->lease && claim->lease != own && *claim->lease->where);
		placing->allotments[i].holding =
			claim->only && claim->lease == own ? claim->holding : NULL;
	}
	return 0;
}
