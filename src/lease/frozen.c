/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/frozen.h"

/* Numbers that the file gives outright can be changed by the file alone. */
static bool is_renumbered(const struct hardware *before, const struct hardware *now)
{
	if (before->node_count != now->node_count)
		return false;
	for (size_t i = 0; i < now->node_count; i++) {
		const struct node *a = &before->nodes[i], *b = &now->nodes[i];

		if (a->role != b->role ||
		    !(now->discovered || (*a->path && text_equal(a->path, b->path))))
			return false;
	}
	return true;
}

bool frozen_is_recognised(const struct session *session, const struct board *board)
{
	const struct hardware *own = &board->hardware;
	const struct sighting *seen = survey_find(session->survey, own->id);

	return seen && text_equal(seen->hardware.id, own->id) &&
	       session_type_of(session, board) == seen->type &&
	       (!own->node_count || hardware_same_nodes(own, &seen->hardware) ||
		is_renumbered(own, &seen->hardware));
}

void frozen_review(struct session *session, bool new_file)
{
	EACH (board, session->boards) {
		if (board->lease && (new_file || board->frozen) &&
		    board->frozen == frozen_is_recognised(session, board)) {
			board->frozen = !board->frozen;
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

/* A board that was there beside the frozen one is not that one, whatever numbers it has now. */
static bool is_another(const struct session *session, const struct sighting *seen)
{
	const struct board *known = session_board(session, seen->hardware.id);

	if (!known || known->frozen)
		return false;
	if (!known->hardware.node_count)
		return known->hardware.offered && seen->hardware.discovered;
	return is_renumbered(&known->hardware, &seen->hardware) &&
	       !hardware_same_nodes(&known->hardware, &seen->hardware);
}

int frozen_record(struct session *session, const struct sighting *seen, bool *moved)
{
	EACH (board, session->boards) {
		size_t before = board->hardware.node_count;

		if (!board->frozen || !board->lease ||
		    !hardware_overlaps(&board->hardware, &seen->hardware))
			continue;

		bool another = is_another(session, seen);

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
