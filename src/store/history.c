/* SPDX-License-Identifier: Apache-2.0 */
/* Events and counters. */
#include "store/sql.h"

/* Old events go in batches, and queries pass over those that are due to. */
#define PRUNE_EVERY 128

/* clang-format off */
#define EVENT_COLUMNS(X) \
	X(struct event, at, INT64, at) \
	X(struct event, event, TEXT, event) \
	X(struct event, container, TEXT, container) \
	X(struct event, board, TEXT, board) \
	X(struct event, user, TEXT, user) \
	X(struct event, ip, TEXT, ip) \
	X(struct event, duration_ms, REAL, duration_ms) \
	X(struct event, detail, TEXT, detail) \
	X(struct event, sha256, TEXT, sha256) \
	X(struct event, tags, TEXT, tags) \
	X(struct event, reason, TEXT, reason) \
	X(struct event, exited, BOOL, exit.known) \
	X(struct event, exit_status, INT, exit.status)

#define COUNTER_COLUMNS(X) \
	X(struct counter, name, TEXT, name) \
	X(struct counter, type, TEXT, type) \
	X(struct counter, label, TEXT, label) \
	X(struct counter, value, REAL, value)

static const struct column event_columns[] = { EVENT_COLUMNS(COLUMN_FIELD) { 0 } };
static const struct column counter_columns[] = { COUNTER_COLUMNS(COLUMN_FIELD) { 0 } };

#define MATCHES \
	"id>(SELECT max(id) FROM events)-?1 AND ifnull(container=?2,1) AND ifnull(board=?3,1) " \
	"AND ifnull(user=?4,1) AND ifnull(ip=?5,1) AND(?6='' OR instr(sha256,?6)=1) " \
	"AND(?7='' OR tags_include(tags,?7)) AND at BETWEEN ?8 AND ?9"

/* A limit is applied by finding the newest match beyond it, so that no rows need sorting. */
#define SELECT_EVENTS \
	"SELECT id" EVENT_COLUMNS(COLUMN_NAME) " FROM events WHERE " MATCHES " AND id>iif(?10<0,0," \
	"ifnull((SELECT id FROM events WHERE " MATCHES " ORDER BY id DESC LIMIT 1 OFFSET ?10),0)) " \
	"ORDER BY id"
/* clang-format on */

void store_add_events(struct store *store, const struct event *events, size_t count, int64_t kept)
{
	for (size_t i = 0; i < count; i++) {
		sql_run(store,
			"INSERT INTO events(id" EVENT_COLUMNS(
				COLUMN_NAME) ") VALUES(NULL" EVENT_COLUMNS(COLUMN_MARK) ")",
			"r", event_columns, &events[i]);

		int64_t id = sqlite3_last_insert_rowid(store->db);

		if (id % PRUNE_EVERY == 0 && id > kept)
			sql_run(store, "DELETE FROM events WHERE id<=?", "i", id - kept);
	}
}

void store_correct_end(struct store *store, const struct lease *lease, const char *reason)
{
	sql_run(store,
		"UPDATE events SET reason=?,exited=1,exit_status=? WHERE id=(SELECT id FROM events "
		"WHERE container=? AND at=? AND event='released' ORDER BY id DESC)",
		"sisi", reason, (int64_t)lease->exit.status, lease->container, lease->finished_at);
}

static void sql_tags_include(sqlite3_context *context, UNUSED int count, sqlite3_value **values)
{
	const char *tags = (const char *)sqlite3_value_text(values[0]);
	const char *wanted = (const char *)sqlite3_value_text(values[1]);

	sqlite3_result_int(context, tags && wanted && tags_include(tags, wanted));
}

void history_add_functions(struct store *store)
{
	if (sqlite3_create_function(store->db, "tags_include", 2, SQLITE_UTF8, NULL,
				    sql_tags_include, NULL, NULL) != SQLITE_OK)
		sql_note_failure(store);
}

int store_each_event(struct store *store, const struct history_filter *filter,
		     void (*visit)(void *data, const struct event *event), void *data,
		     struct error *err)
{
	sqlite3_stmt *query =
		sql_query(store, SELECT_EVENTS, "issssssiii", filter->kept, filter->container,
			  filter->board, filter->user, filter->ip, filter->sha256, filter->tags,
			  filter->since_at, filter->until_at, filter->limit);
	struct event event;

	while (sql_next(store, query)) {
		sql_read(query, event_columns, &event);
		visit(data, &event);
	}
	return sql_result(store, err);
}

int store_history_is_whole_from(struct store *store, int64_t kept, int64_t *ret, struct error *err)
{
	sqlite3_stmt *query = sql_query(store,
					"SELECT iif(id=1,-1,at) FROM events "
					"WHERE id>(SELECT max(id) FROM events)-? ORDER BY id",
					"i", kept);

	*ret = kept ? -1 : INT64_MAX;
	if (sql_next(store, query))
		*ret = sqlite3_column_int64(query, 0);
	return sql_result(store, err);
}

void store_add_to_counter(struct store *store, const struct counter *counter)
{
	sql_run(store,
		"INSERT INTO counters(name,type,label,value) VALUES(?,?,?,?4) ON "
		"CONFLICT(name,type,label) "
		"DO UPDATE SET value=value+?4",
		"r", counter_columns, counter);
}

int store_load_counters(struct store *store, struct counter_list *ret, struct error *err)
{
	sqlite3_stmt *query =
		sql_query(store, "SELECT 0" COUNTER_COLUMNS(COLUMN_NAME) " FROM counters", "");

	while (sql_next(store, query)) {
		struct counter *counter = APPEND(ret->items, ret->count);

		if (counter)
			sql_read(query, counter_columns, counter);
		else
			sql_note_oom(store);
	}
	return sql_result(store, err);
}
