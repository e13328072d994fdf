/* SPDX-License-Identifier: Apache-2.0 */
#include "node/pinned.h"

#include <string.h>

bool pinned_is_recognised(const struct session *session, const struct board *board)
{
	const struct found_board *seen = discovery_find(session->discovery, board->hardware.id);

	return seen && session_type_of(session, board) == seen->type &&
	       hardware_is_same_card(&board->hardware, &seen->hardware);
}

/* A plugin knows it by its id, and the file by its paths, whatever its name and type are now. */
static bool follow_numbers(const struct session *session, struct hardware *own)
{
	EACH (seen, *session->discovery) {
		const struct hardware *now = &seen->hardware;

		if ((now->discovered && !text_equal(now->id, own->id)) ||
		    !hardware_is_renumbered(own, now) || hardware_same_nodes(own, now))
			continue;
		memcpy(own->nodes, now->nodes, own->node_count * sizeof(*own->nodes));
		return true;
	}
	return false;
}

void pinned_review(struct session *session, bool new_file, bool *moved)
{
	EACH (board, session->boards) {
		if (!board->lease || !(new_file || board->config_pinned))
			continue;

		bool pinned = !pinned_is_recognised(session, board);
		bool followed = pinned && follow_numbers(session, &board->hardware);

		*moved |= followed;
		if (followed || pinned != board->config_pinned) {
			board->config_pinned = pinned;
			store_save_board(session->store, board);
		}
	}
}

static void give_up_nodes(struct hardware *own, const struct hardware *other)
{
	size_t kept = 0;

	for (size_t i = 0; i < own->node_count; i++)
		if (!hardware_has_device(other, &own->nodes[i].device))
			own->nodes[kept++] = own->nodes[i];
	own->node_count = kept;
}

/* A board that was there beside the pinned one is not that one, whatever numbers it has now. */
static bool is_another(const struct session *session, const struct found_board *seen)
{
	const struct board *known = session_board(session, seen->hardware.id);

	if (!known || known->config_pinned)
		return false;
	if (!known->hardware.node_count)
		return known->hardware.offered && seen->hardware.discovered;
	return hardware_is_renumbered(&known->hardware, &seen->hardware) &&
	       !hardware_same_nodes(&known->hardware, &seen->hardware);
}

int pinned_record(struct session *session, const struct found_board *seen, bool *moved)
{
	EACH (board, session->boards) {
		size_t before = board->hardware.node_count;

		if (!board->config_pinned || !board->lease ||
		    !hardware_overlaps(&board->hardware, &seen->hardware))
			continue;

		bool another = is_another(session, seen) ||
			       hardware_is_other_card(&board->hardware, &seen->hardware);

		if (another)
			give_up_nodes(&board->hardware, &seen->hardware);
		else if (!hardware_absorb(&board->hardware, &seen->hardware))
			return error_oom(session->err);
		if (board->hardware.node_count != before) {
			*moved = true;
			store_save_board(session->store, board);
		}
		if (!another)
			return 1;
	}
	return 0;
}
