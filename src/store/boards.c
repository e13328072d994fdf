/* SPDX-License-Identifier: Apache-2.0 */
/* The node, its boards, and the images that have loaded on them. */
#include "store/sql.h"

#include <string.h>

#define GOOD_IMAGES_KEPT 4096

/* clang-format off */
#define NODE_COLUMNS(X) \
	X(struct node_record, boot_id, TEXT, boot_id) \
	X(struct node_record, config_hash, INT64, config_hash) \
	X(struct node_record, config_read_us, INT64, config_read_us) \
	X(struct node_record, discovered_us, INT64, discovered_us) \
	X(struct node_record, serial, INT64, serial) \
	X(struct node_record, guards, TEXT, guards) \
	X(struct node_record, ahead_pid, INT, ahead.process.pid) \
	X(struct node_record, ahead_start, INT64, ahead.process.start_time) \
	X(struct node_record, ahead_board, TEXT, ahead.board) \
	X(struct node_record, ahead_ip, TEXT, ahead.ip) \
	X(struct node_record, ahead_sha256, TEXT, ahead.sha256)

#define BOARD_COLUMNS(X) \
	X(struct board, id, TEXT, hardware.id) \
	X(struct board, model, TEXT, hardware.model) \
	X(struct board, handle, TEXT, hardware.handle) \
	X(struct board, numa_node, INT, hardware.numa_node) \
	X(struct board, present, BOOL, hardware.present) \
	X(struct board, offered, BOOL, hardware.offered) \
	X(struct board, type, TEXT, type) \
	X(struct board, card, TEXT, hardware.card) \
	X(struct board, part, TEXT, hardware.part) \
	X(struct board, console, TEXT, hardware.console) \
	X(struct board, position, INT, position) \
	X(struct board, config_pinned, BOOL, config_pinned) \
	X(struct board, drained, BOOL, drained) \
	X(struct board, quarantined, BOOL, quarantined) \
	X(struct board, offer_hash, INT64, offer_hash) \
	X(struct board, quarantine_end, INT, quarantine_end) \
	X(struct board, unchecked, BOOL, unchecked) \
	X(struct board, health_passes, INT, health_passes) \
	X(struct board, recoveries, INT, recoveries) \
	X(struct board, recovered_at, INT64, recovered_at) \
	X(struct board, reason, TEXT, reason) \
	X(struct board, temperature, TEXT, temperature) \
	X(struct board, since_at, INT64, since_at) \
	X(struct board, since_ms, INT64, since_ms) \
	X(struct board, ip, TEXT, contents.ip) \
	X(struct board, identity, TEXT, contents.identity) \
	X(struct board, sha256, TEXT, contents.sha256) \
	X(struct board, cut_off, BOOL, contents.cut_off) \
	X(struct board, from_user, BOOL, contents.from_user) \
	X(struct board, exposure, INT, contents.exposure) \
	X(struct board, dirty, BOOL, contents.dirty) \
	X(struct board, last_user, TEXT, contents.last_user) \
	X(struct board, programmed_ms, INT64, contents.programmed_ms) \
	X(struct board, strikes, INT, contents.strikes) \
	X(struct board, failed_sha256, TEXT, contents.failed_sha256) \
	X(struct board, failures, INT, contents.failures) \
	X(struct board, failure, TEXT, contents.failure)

#define HOLDER_COLUMNS(X) \
	X(struct board, lease, INT64, lease) \
	X(struct board, state, INT, lease_state) \
	X(struct board, container, TEXT, container) \
	X(struct board, user, TEXT, user) \
	X(struct board, quota_user, TEXT, quota_user) \
	X(struct board, expires_ms, INT64, expires_ms) \
	X(struct board, wanted, TEXT, wanted) \
	X(struct board, programmable, BOOL, programmable)

/* A holding whose lease is lost still keeps its board, until recovery has looked into it. */
#define SELECT_BOARDS \
	"SELECT nodes" BOARD_COLUMNS(COLUMN_NAME) HOLDER_COLUMNS(COLUMN_NAME) " FROM boards " \
	"LEFT JOIN(SELECT board,lease,wanted,programmable FROM holdings WHERE board<>'')ON board=id " \
	"LEFT JOIN leases ON token=lease ORDER BY position"

static const struct column node_columns[] = { NODE_COLUMNS(COLUMN_FIELD) { 0 } };
static const struct column board_columns[] = { BOARD_COLUMNS(COLUMN_FIELD) { 0 } };
static const struct column held_board_columns[] = {
	BOARD_COLUMNS(COLUMN_FIELD) HOLDER_COLUMNS(COLUMN_FIELD) { 0 }
};
/* clang-format on */

int store_load_node(struct store *store, struct node_record *ret, struct error *err)
{
	sqlite3_stmt *query =
		sql_query(store, "SELECT 0" NODE_COLUMNS(COLUMN_NAME) " FROM node", "");

	*ret = (struct node_record){ 0 };
	if (sql_next(store, query))
		sql_read(query, node_columns, ret);
	return sql_result(store, err);
}

void store_save_node(struct store *store, const struct node_record *node)
{
	store->saved_serial = node->serial;
	sql_run(store,
		"REPLACE INTO node(id" NODE_COLUMNS(COLUMN_NAME) ") VALUES(1" NODE_COLUMNS(
			COLUMN_MARK) ")",
		"r", node_columns, node);
}

static void decode_nodes(struct store *store, const char *text, struct hardware *hardware)
{
	while (text && *text) {
		const char *end = strchr(text, '\n');
		struct node node;

		if (!end || !node_parse(text, end - text, &node)) {
			sql_note_damage(store, "a board's nodes are unreadable");
			return;
		}
		text = end + 1;
		if (!hardware_add_node(hardware, &node))
			sql_note_oom(store);
	}
}

int store_load_boards(struct store *store, struct board_list *ret, struct error *err)
{
	sqlite3_stmt *query = sql_query(store, SELECT_BOARDS, "");

	board_list_done(ret);
	while (sql_next(store, query)) {
		struct board *board = APPEND(ret->items, ret->count);

		if (!board) {
			sql_note_oom(store);
			break;
		}
		sql_read(query, held_board_columns, board);

		const char *nodes = (const char *)sqlite3_column_text(query, 0);

		if (!nodes)
			sql_note_oom(store);
		decode_nodes(store, nodes, &board->hardware);
	}
	return sql_result(store, err);
}

void store_save_board(struct store *store, const struct board *board)
{
	size_t size = board->hardware.node_count * NODE_LINE_SIZE + 1;
	AUTO_FREE char *nodes = calloc(1, size);

	if (!nodes) {
		sql_note_oom(store);
		return;
	}
	for (size_t i = 0; i < board->hardware.node_count; i++)
		node_format(&board->hardware.nodes[i], nodes + strlen(nodes));
	sql_run(store,
		"REPLACE INTO boards(nodes" BOARD_COLUMNS(COLUMN_NAME) ") VALUES(?" BOARD_COLUMNS(
			COLUMN_MARK) ")",
		"sr", nodes, board_columns, board);
}

void store_delete_board(struct store *store, const char *id)
{
	sql_run(store, "DELETE FROM boards WHERE id=?", "s", id);
}

void board_list_done(struct board_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		hardware_done(&list->items[i].hardware);
	free(TAKE(list->items));
	list->count = 0;
}

void store_save_good_image(struct store *store, const char *type, const struct contents *contents)
{
	sql_run(store,
		"DELETE FROM good_images WHERE type=? AND sha256=? OR "
		"rowid<=(SELECT max(rowid) FROM good_images)-?",
		"ssi", type, contents->sha256, (int64_t)GOOD_IMAGES_KEPT);
	sql_run(store, "INSERT INTO good_images(type,sha256,identity,ip) VALUES(?,?,?,?)", "ssss",
		type, contents->sha256, contents->identity, contents->ip);
}

int store_is_good_image(struct store *store, const char *type, const char *sha256,
			struct error *err)
{
	sqlite3_stmt *query = sql_query(
		store, "SELECT 1 FROM good_images WHERE type=? AND sha256=?", "ss", type, sha256);

	return sql_next(store, query) ? 1 : sql_result(store, err);
}

int store_name_identity(struct store *store, const char *type, const char *identity,
			char ip[ID_SIZE], struct error *err)
{
	static const struct column columns[] = { { COLUMN_TEXT, 0, ID_SIZE }, { 0 } };
	sqlite3_stmt *query = sql_query(
		store,
		"SELECT 0,ip FROM good_images WHERE type=? AND identity=? ORDER BY rowid DESC",
		"ss", type, identity);

	if (!sql_next(store, query))
		return sql_result(store, err);
	sql_read(query, columns, ip);
	return 1;
}
