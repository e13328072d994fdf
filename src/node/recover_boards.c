/* SPDX-License-Identifier: Apache-2.0 */
#include "node/boards.h"
#include "node/history.h"
#include "node/leases.h"
#include "node/recover.h"
#include "store/outages.h"
#include "util/clock.h"

void distrust_board(struct session *session, struct board *board)
{
	board->contents = (struct contents){ .exposure = EXPOSED_TO_ANYONE,
					     .dirty = true,
					     .cut_off = board->contents.cut_off };
	store_save_board(session->store, board);
}

int distrust_store(struct session *session)
{
	CLEANUP(token_list_done) struct token_list holders = { 0 };
	int result = holder_list(session->config->state_dir, &holders, session->err);

	EACH (board, session->boards) {
		bool held = false;

		EACH (token, holders)
			held |= board->lease == *token;
		if (!held) {
			distrust_board(session, board);
			continue;
		}
		/* Its holder is the one on record, but may have loaded another build since. */
		board->contents.sha256[0] = '\0';
		store_save_board(session->store, board);
	}
	if (session->node.serial < session->least_serial) {
		session_log(
			session, LOG_WARNING,
			"the store is older than its last use, so every board will be scrubbed");
		session->node.serial = session->least_serial;
		store_save_node(session->store, &session->node);
	}
	return result;
}

/* A board that is missing just now must come back as it was, not as a free one. */
static struct board *find_or_add(struct session *session, const struct board *record, bool offered)
{
	struct board *board = session_board(session, record->hardware.id);

	if (board || !(board = APPEND(session->boards.items, session->boards.count)))
		return board;
	TEXT_COPY(board->hardware.id, record->hardware.id);
	TEXT_COPY(board->type, record->type);
	board->hardware.offered = offered;
	board->hardware.numa_node = -1;
	board->position = session->boards.count;
	return board;
}

/* One that the file no longer has by that id is known only by the nodes that it was leased with. */
static bool restore_nodes(struct board *board, const struct board *record)
{
	if (!record->config_pinned || board->hardware.node_count || !record->hardware.node_count)
		return true;
	board->config_pinned = board->hardware.present = true;
	TEXT_COPY(board->hardware.model, record->hardware.model);
	for (size_t i = 0; i < record->hardware.node_count; i++)
		if (!hardware_add_node(&board->hardware, &record->hardware.nodes[i]))
			return false;
	return true;
}

int recover_boards(struct session *session, struct lease *lease, const struct board_list *held)
{
	EACH (record, *held) {
		struct board *board = find_or_add(session, record, true);
		struct holding *holding = APPEND(lease->holdings.items, lease->holdings.count);

		if (!board || !holding || !restore_nodes(board, record))
			return error_oom(session->err);
		holding->position = record - held->items;
		TEXT_COPY(holding->type, board->type);
		TEXT_COPY(holding->wanted, record->wanted);
		TEXT_COPY(holding->board, board->hardware.id);
		TEXT_COPY(holding->ip, record->contents.ip);
		TEXT_COPY(holding->sha256, record->contents.sha256);
		store_delete_holding(session->store, holding->board);
		if (board->lease != lease->token)
			board_lend(session, board, lease, holding);
		holding->programmable = record->programmable;
		/* It was started with its IP, but what we recorded of that is lost. */
		board->contents = (struct contents){ .exposure = EXPOSED_TO_ANYONE,
						     .cut_off = record->contents.cut_off };
		board->contents.from_user = text_equal(record->wanted, WANTED_OWN_IMAGE);
		if (!record->contents.cut_off)
			TEXT_COPY(board->contents.ip, wanted_image(record->wanted).ip);
		board_hand_over(session, board, lease, holding);
	}
	lease_save(session, lease);
	return 0;
}

static bool says_more(const struct board *one, const struct board *other)
{
	return (one->drained && !other->drained) || (one->quarantined && !other->quarantined);
}

static void restore_outage(struct session *session, struct board *board, const struct board *record)
{
	if (!board->lease)
		board->since_at = clock_wall_ms();
	if (!board->quarantined)
		TEXT_COPY(board->reason, record->reason);
	board->drained |= record->drained;
	board->quarantined |= record->quarantined;
	store_save_board(session->store, board);
	history_note(session, record->quarantined ? "quarantined" : "drained",
		     (struct note){ .board = board->hardware.id, .detail = record->reason });
}

static bool lacks_record(const struct board *board, const struct board_list *records)
{
	EACH (record, *records)
		if (text_equal(record->hardware.id, board->hardware.id))
			return says_more(board, record);
	return board->drained || board->quarantined;
}

int recover_outages(struct session *session)
{
	CLEANUP(board_list_done) struct board_list records = { 0 };

	if (outage_list(session->config->state_dir, &records, session->err) < 0)
		return -1;
	EACH (record, records) {
		struct board *board = find_or_add(session, record, false);

		if (!board)
			return error_oom(session->err);
		if (says_more(record, board))
			restore_outage(session, board, record);
	}
	EACH (board, session->boards)
		if (lacks_record(board, &records))
			board_record_outage(session, board);
	return 0;
}

int recover_orphans(struct session *session)
{
	CLEANUP(lease_done) struct lease lease = { 0 };

	EACH (board, session->boards) {
		if (!board->lease)
			continue;

		int absent = store_load_lease(session->store, board->lease, &lease, session->err);

		if (absent < 0)
			return -1;
		if (!absent && lease_is_live(&lease))
			continue;
		session_log(session, LOG_WARNING, "the store had lost the lease on board %s",
			    board->hardware.id);
		board_take_back(session, board, NULL);
		store_delete_holding(session->store, board->hardware.id);
		board_forget_holder(board);
		distrust_board(session, board);
	}
	return 0;
}
