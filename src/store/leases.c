/* SPDX-License-Identifier: Apache-2.0 */
/* Leases, their cgroups, and the claims of those who wait for one. */
#include "store/sql.h"

/* A finished lease is kept for its attempt, so that a late call can be known as stale. */
#define FINISHED_LEASES_KEPT 10000
#define PRUNE_EVERY 1024

/* clang-format off */
#define LEASE_COLUMNS(X) \
	X(struct lease, container, TEXT, container) \
	X(struct lease, serial, INT64, serial) \
	X(struct lease, token, INT64, token) \
	X(struct lease, state, INT, state) \
	X(struct lease, attempt, INT, attempt) \
	X(struct lease, user, TEXT, user) \
	X(struct lease, owner, INT64, owner) \
	X(struct lease, image, TEXT, image) \
	X(struct lease, by_reserve, BOOL, by_reserve) \
	X(struct lease, unfenced, BOOL, unfenced) \
	X(struct lease, named, BOOL, named) \
	X(struct lease, reprogram, BOOL, reprogram) \
	X(struct lease, created_at, INT64, created_at) \
	X(struct lease, started_at, INT64, started_at) \
	X(struct lease, finished_at, INT64, finished_at) \
	X(struct lease, start_timeout, INT64, start_timeout) \
	X(struct lease, idle_until_ms, INT64, idle_until_ms) \
	X(struct lease, expires_ms, INT64, expires_ms) \
	X(struct lease, progress_done, INT64, progress_done) \
	X(struct lease, progress_total, INT64, progress_total)

#define CGROUP_COLUMNS(X) \
	X(struct lease_cgroup, lease, INT64, lease) \
	X(struct lease_cgroup, path, TEXT, ref.path) \
	X(struct lease_cgroup, inode, INT64, ref.inode) \
	X(struct lease_cgroup, view, INT64, ref.view) \
	X(struct lease_cgroup, origin, INT, origin) \
	X(struct lease_cgroup, position, INT, position)

#define CLAIM_COLUMNS(X) \
	X(struct claim, serial, INT64, serial) \
	X(struct claim, token, INT64, token) \
	X(struct claim, container, TEXT, container) \
	X(struct claim, user, TEXT, user) \
	X(struct claim, owner, INT64, owner) \
	X(struct claim, attempt, INT, attempt) \
	X(struct claim, type, TEXT, type) \
	X(struct claim, board, TEXT, board) \
	X(struct claim, wanted, TEXT, wanted) \
	X(struct claim, count, INT, count) \
	X(struct claim, parked, BOOL, parked) \
	X(struct claim, since_at, INT64, since_at)

static const struct column lease_columns[] = { LEASE_COLUMNS(COLUMN_FIELD) { 0 } };
static const struct column cgroup_columns[] = { CGROUP_COLUMNS(COLUMN_FIELD) { 0 } };
static const struct column claim_columns[] = { CLAIM_COLUMNS(COLUMN_FIELD) { 0 } };

#define SELECT_LEASES "SELECT 0" LEASE_COLUMNS(COLUMN_NAME) " FROM leases "
#define SELECT_CGROUPS "SELECT 0" CGROUP_COLUMNS(COLUMN_NAME) " FROM cgroups "
/* The lists above are in the order of the tables. */
#define REPLACE_LEASE "REPLACE INTO leases VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
#define REPLACE_CGROUP "REPLACE INTO cgroups VALUES(?,?,?,?,?,?)"
/* clang-format on */

void lease_done(struct lease *lease)
{
	free(TAKE(lease->cgroups.items));
	lease->cgroups.count = 0;
}

void lease_list_done(struct lease_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		lease_done(&list->items[i]);
	free(TAKE(list->items));
	list->count = 0;
}

static void read_lease(struct store *store, sqlite3_stmt *row, struct lease *lease)
{
	sql_read(row, lease_columns, lease);
	if ((unsigned int)lease->state > LEASE_FAILED)
		sql_note_damage(store, "a lease has an unknown state");
	if (lease->state >= LEASE_RELEASED)
		return;

	sqlite3_stmt *query = sql_query(store, SELECT_CGROUPS "WHERE lease=? ORDER BY position",
					"i", lease->token);

	while (sql_next(store, query)) {
		struct lease_cgroup *cgroup = APPEND(lease->cgroups.items, lease->cgroups.count);

		if (cgroup)
			sql_read(query, cgroup_columns, cgroup);
		else
			sql_note_oom(store);
	}
}

/* One statement for both uses, since preparing one costs more than running it. */
static int load_latest(struct store *store, const char *container, int64_t token, int64_t owner,
		       struct lease *ret, struct error *err)
{
	sqlite3_stmt *query =
		sql_query(store,
			  SELECT_LEASES "WHERE container=?1 AND ?2 IN(0,token) AND(?3 IN(-1,owner) "
					"OR NOT(owner AND finished_at)) ORDER BY serial DESC",
			  "sii", container, token, owner);
	bool found = sql_next(store, query);

	if (found) {
		lease_done(ret);
		read_lease(store, query, ret);
	}
	return sql_result(store, err) < 0 ? -1 : !found;
}

int store_load_lease(struct store *store, const char *container, int64_t token, struct lease *ret,
		     struct error *err)
{
	return load_latest(store, container, token, -1, ret, err);
}

int store_load_lease_for(struct store *store, const char *container, int64_t owner,
			 struct lease *ret, struct error *err)
{
	return load_latest(store, container, 0, owner, ret, err);
}

static int read_leases(struct store *store, sqlite3_stmt *query, struct lease_list *ret,
		       struct error *err)
{
	lease_list_done(ret);
	while (sql_next(store, query)) {
		struct lease *lease = APPEND(ret->items, ret->count);

		if (lease)
			read_lease(store, query, lease);
		else
			sql_note_oom(store);
	}
	return sql_result(store, err);
}

int store_load_live_leases(struct store *store, struct lease_list *ret, struct error *err)
{
	return read_leases(store,
			   sql_query(store, SELECT_LEASES "WHERE state<? ORDER BY serial", "i",
				     (int64_t)LEASE_RELEASED),
			   ret, err);
}

int store_load_leases_in(struct store *store, const char *cgroup, struct lease_list *ret,
			 struct error *err)
{
	/* Nearly always there is none, and this much is cheap to find out. */
	if (!sql_next(store, sql_query(store, "SELECT 1 FROM cgroups WHERE path=?", "s", cgroup))) {
		lease_list_done(ret);
		return sql_result(store, err);
	}
	return read_leases(store,
			   sql_query(store,
				     SELECT_LEASES
				     "WHERE token IN(SELECT lease FROM cgroups WHERE path=?)",
				     "s", cgroup),
			   ret, err);
}

void store_add_lease(struct store *store, const struct lease *lease)
{
	sql_run(store, "DELETE FROM leases WHERE container=? AND finished_at AND ? IN(0,owner)",
		"si", lease->container, lease->owner);
	/* A lease raises the serial number by up to four, so it may step over any one number. */
	if (lease->serial % PRUNE_EVERY < 4)
		sql_run(store,
			"DELETE FROM leases WHERE finished_at AND finished_at<(SELECT finished_at "
			"FROM leases ORDER BY 1 DESC LIMIT 1 OFFSET ?)",
			"i", (int64_t)FINISHED_LEASES_KEPT);
	store_save_lease(store, lease);
}

void store_save_lease(struct store *store, const struct lease *lease)
{
	sql_run(store, REPLACE_LEASE, "r", lease_columns, lease);
	if (lease->state >= LEASE_RELEASED)
		sql_run(store, "DELETE FROM cgroups WHERE lease=?", "i", lease->token);
}

void store_save_cgroup(struct store *store, const struct lease_cgroup *cgroup)
{
	sql_run(store, REPLACE_CGROUP, "r", cgroup_columns, cgroup);
}

void store_delete_cgroup(struct store *store, const struct lease_cgroup *cgroup)
{
	sql_run(store, "DELETE FROM cgroups WHERE lease=? AND path=?", "is", cgroup->lease,
		cgroup->ref.path);
}

int store_load_claims(struct store *store, struct claim_list *ret, struct error *err)
{
	sqlite3_stmt *query = sql_query(
		store, "SELECT 0" CLAIM_COLUMNS(COLUMN_NAME) " FROM claims ORDER BY serial,id", "");

	free(TAKE(ret->items));
	ret->count = 0;
	while (sql_next(store, query)) {
		struct claim *claim = APPEND(ret->items, ret->count);

		if (claim)
			sql_read(query, claim_columns, claim);
		else
			sql_note_oom(store);
	}
	return sql_result(store, err);
}

void store_add_claim(struct store *store, const struct claim *claim)
{
	sql_run(store, "INSERT INTO claims VALUES(NULL" CLAIM_COLUMNS(COLUMN_MARK) ")", "r",
		claim_columns, claim);
}

void store_delete_claims(struct store *store, int64_t token)
{
	sql_run(store, "DELETE FROM claims WHERE token=?", "i", token);
}
