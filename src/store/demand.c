/* SPDX-License-Identifier: Apache-2.0 */
/* What has lately been asked for. */
#include "store/sql.h"

#include <string.h>

#define REQUESTS_KEPT 4096

/* clang-format off */
#define REQUESTED_COLUMNS(X) \
	X(struct requested_image, ip, TEXT, ip) \
	X(struct requested_image, wanted, TEXT, wanted) \
	X(struct requested_image, sha256, TEXT, sha256) \
	X(struct requested_image, user, TEXT, user) \
	X(struct requested_image, in_a_row, INT, in_a_row)

#define SELECT_REQUESTED \
	"SELECT type" REQUESTED_COLUMNS(COLUMN_NAME) " FROM requested_images WHERE type=? " \
	"ORDER BY rowid"

static const struct column requested_columns[] = { REQUESTED_COLUMNS(COLUMN_FIELD) { 0 } };
/* clang-format on */

ssize_t store_load_demand(struct store *store, const char *type, void *bytes, size_t room,
			  struct error *err)
{
	sqlite3_stmt *query = sql_query(store, "SELECT record FROM demand WHERE type=?", "s", type);
	const void *record = sql_next(store, query) ? sqlite3_column_blob(query, 0) : NULL;
	size_t size = record ? sqlite3_column_bytes(query, 0) : 0;

	if (!record || size > room)
		return sql_result(store, err);
	memcpy(bytes, record, size);
	return size;
}

void store_save_demand(struct store *store, const char *type, const void *bytes, size_t size)
{
	sql_run(store, "REPLACE INTO demand(type,record) VALUES(?,?)", "sb", type, bytes, size);
}

int store_load_requested(struct store *store, const char *type, struct requested_image_list *ret,
			 struct error *err)
{
	sqlite3_stmt *query = sql_query(store, SELECT_REQUESTED, "s", type);

	while (sql_next(store, query)) {
		struct requested_image *image = APPEND(ret->items, ret->count);

		if (image)
			sql_read(query, requested_columns, image);
		else
			sql_note_oom(store);
	}
	return sql_result(store, err);
}

void store_save_requested(struct store *store, const char *type,
			  const struct requested_image *image)
{
	sql_run(store,
		"REPLACE INTO requested_images(type,ip,wanted,sha256,user,in_a_row) "
		"SELECT ?1,?2,?3,?4,?5,1+ifnull(max(in_a_row),0) FROM requested_images "
		"WHERE type=?1 AND ip=?2 AND user=?5",
		"sssss", type, image->ip, image->wanted, image->sha256, image->user);
	sql_run(store,
		"DELETE FROM requested_images "
		"WHERE rowid<=(SELECT max(rowid) FROM requested_images)-?",
		"i", (int64_t)REQUESTS_KEPT);
}

void store_correct_requested(struct store *store, const char *type, const char *ip,
			     const char *sha256)
{
	sql_run(store, "UPDATE requested_images SET sha256=? WHERE type=? AND ip=?", "sss", sha256,
		type, ip);
}

void store_forget_requested(struct store *store, const char *type, const char *ip)
{
	sql_run(store, "DELETE FROM requested_images WHERE type=? AND ip=?", "ss", type, ip);
}
