/* SPDX-License-Identifier: Apache-2.0 */
#include "board/cards.h"

#include "board/labels.h"

#include <strings.h>

bool card_offers(const struct board *board, const struct board *region)
{
	return region->hardware.offered &&
	       (region == board || hardware_shares_card(&board->hardware, &region->hardware));
}

bool lease_may_have(const struct session *session, const struct lease *lease,
		    const struct board *board)
{
	if (!lease->whole_card || !*board->hardware.card)
		return board_fits(session, board, lease->where);
	EACH (region, session->boards)
		if (card_offers(board, region) && board_fits(session, region, lease->where))
			return true;
	return false;
}

size_t card_count_regions(const struct session *session, const struct board *board)
{
	size_t count = 0;

	EACH (region, session->boards)
		count += card_offers(board, region);
	return count;
}

size_t cards_size(const struct session *session, const struct lease *lease, const char *type)
{
	size_t most = 1;

	EACH (board, session->boards)
		if (lease->whole_card && *board->hardware.card &&
		    strcasecmp(board->type, type) == 0 && lease_may_have(session, lease, board) &&
		    card_count_regions(session, board) > most)
			most = card_count_regions(session, board);
	return most;
}

static struct holding *add_copy(struct session *session, struct holding_list *list,
				const struct holding *holding)
{
	if (list->count == CONFIG_MAX_BOARDS) {
		error_record(session->err, REASON_NO_BOARD, "ask for fewer",
			     "that is more cards than this node has");
		return NULL;
	}

	struct holding *copy = APPEND(list->items, list->count);

	if (!copy) {
		error_oom(session->err);
		return NULL;
	}
	*copy = *holding;
	copy->position = list->count - 1;
	return copy;
}

static bool names(const struct holding_list *list, const struct board *board)
{
	EACH (holding, *list)
		if (text_equal(holding->selector, board->hardware.id))
			return true;
	return false;
}

static int add_card(struct session *session, const struct lease *lease,
		    const struct holding_list *asked, const struct holding *holding,
		    struct holding_list *list)
{
	const struct board *named = session_board(session, holding->selector);
	size_t copies = *holding->selector ? 1 : cards_size(session, lease, holding->type);

	for (; copies > 0; copies--)
		if (!add_copy(session, list, holding))
			return -1;
	EACH (region, session->boards) {
		if (!named || !card_offers(named, region) || names(asked, region) ||
		    names(list, region))
			continue;

		struct holding *added = add_copy(session, list, holding);

		if (!added)
			return -1;
		TEXT_COPY(added->type, region->type);
		TEXT_COPY(added->selector, region->hardware.id);
	}
	return 0;
}

int cards_add_regions(struct session *session, const struct lease *lease,
		      struct holding_list *holdings)
{
	struct holding_list asked = *holdings;
	int result = 0;

	*holdings = (struct holding_list){ 0 };
	for (size_t i = 0; i < asked.count && result == 0; i++)
		result = add_card(session, lease, &asked, &asked.items[i], holdings);
	free(asked.items);
	return result;
}
