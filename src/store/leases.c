/* SPDX-License-Identifier: Apache-2.0 */
/* Leases, with their holdings and cgroups. */
#include "store/sql.h"

/* A finished lease is kept for its attempt, so that a late call can be known as stale. */
#define FINISHED_LEASES_KEPT 10000
#define PRUNE_ONE_IN 1021

/* clang-format off */
#define LEASE_COLUMNS(X) \
	X(struct lease, container, TEXT, container) \
	X(struct lease, user, TEXT, user) \
	X(struct lease, quota_user, TEXT, quota_user) \
	X(struct lease, runner, INT, runner.pid) \
	X(struct lease, runner_start, INT64, runner.start_time) \
	X(struct lease, program, INT, program.pid) \
	X(struct lease, program_start, INT64, program.start_time) \
	X(struct lease, joined, TEXT, joined) \
	X(struct lease, conditions, TEXT, where) \
	X(struct lease, whole_card, BOOL, whole_card) \
	X(struct lease, image, TEXT, image) \
	X(struct lease, state, INT, state) \
	X(struct lease, attempt, INT, attempt) \
	X(struct lease, serial, INT64, serial) \
	X(struct lease, owner, INT64, owner) \
	X(struct lease, owner_name, TEXT, owner_name) \
	X(struct lease, tags, TEXT, tags) \
	X(struct lease, end_reason, INT, end_reason) \
	X(struct lease, exited, BOOL, exit.known) \
	X(struct lease, exit_status, INT, exit.status) \
	X(struct lease, by_reserve, BOOL, by_reserve) \
	X(struct lease, unfenced, BOOL, unfenced) \
	X(struct lease, named, BOOL, named) \
	X(struct lease, held, BOOL, held) \
	X(struct lease, load_only, BOOL, load_only) \
	X(struct lease, reprogram, BOOL, reprogram) \
	X(struct lease, parked, BOOL, parked) \
	X(struct lease, passable_ms, INT64, passable_ms) \
	X(struct lease, only_fetches, BOOL, only_fetches) \
	X(struct lease, overtaken, INT, overtaken) \
	X(struct lease, created_at, INT64, created_at) \
	X(struct lease, started_at, INT64, started_at) \
	X(struct lease, finished_at, INT64, finished_at) \
	X(struct lease, start_timeout, INT64, start_timeout) \
	X(struct lease, idle_until_ms, INT64, idle_until_ms) \
	X(struct lease, asked_time_ms, INT64, asked_time_ms) \
	X(struct lease, started_ms, INT64, started_ms) \
	X(struct lease, expires_ms, INT64, expires_ms) \
	X(struct lease, warned, BOOL, warned) \
	X(struct lease, released_by, TEXT, released_by) \
	X(struct lease, progress_done, INT64, progress_done) \
	X(struct lease, progress_total, INT64, progress_total)

#define HOLDING_COLUMNS(X) \
	X(struct holding, position, INT, position) \
	X(struct holding, type, TEXT, type) \
	X(struct holding, selector, TEXT, selector) \
	X(struct holding, wanted, TEXT, wanted) \
	X(struct holding, board, TEXT, board) \
	X(struct holding, ip, TEXT, ip) \
	X(struct holding, sha256, TEXT, sha256) \
	X(struct holding, programmable, BOOL, programmable) \
	X(struct holding, reprogrammed, BOOL, reprogrammed)

#define CGROUP_COLUMNS(X) \
	X(struct lease_cgroup, path, TEXT, ref.path) \
	X(struct lease_cgroup, inode, INT64, ref.inode) \
	X(struct lease_cgroup, view, INT64, ref.view) \
	X(struct lease_cgroup, origin, INT, origin) \
	X(struct lease_cgroup, position, INT, position)

static const struct column lease_columns[] = { LEASE_COLUMNS(COLUMN_FIELD) { 0 } };
static const struct column holding_columns[] = { HOLDING_COLUMNS(COLUMN_FIELD) { 0 } };
static const struct column cgroup_columns[] = { CGROUP_COLUMNS(COLUMN_FIELD) { 0 } };

#define SELECT_LEASES "SELECT token" LEASE_COLUMNS(COLUMN_NAME) " FROM leases "
#define WANTS_TYPE "EXISTS(SELECT 1 FROM holdings WHERE lease=token AND type=?)"
#define OF_LEASE(table, COLUMNS) \
	"SELECT lease" COLUMNS(COLUMN_NAME) " FROM " table " WHERE lease=? ORDER BY position"
#define INTO(table, key, COLUMNS) \
	" INTO " table "(" key COLUMNS(COLUMN_NAME) ") VALUES(?" COLUMNS(COLUMN_MARK) ")"
/* clang-format on */

void token_list_done(struct token_list *list)
{
	free(TAKE(list->items));
	list->count = 0;
}

void lease_done(struct lease *lease)
{
	free(TAKE(lease->holdings.items));
	free(TAKE(lease->cgroups.items));
	lease->holdings.count = lease->cgroups.count = 0;
}

void lease_list_done(struct lease_list *list)
{
	EACH (lease, *list)
		lease_done(lease);
	free(TAKE(list->items));
	list->count = 0;
}

/* Takes what APPEND() gave. */
static void read_item(struct store *store, sqlite3_stmt *row, const struct column *columns,
		      void *item)
{
	if (item)
		sql_read(row, columns, item);
	else
		sql_note_oom(store);
}

static void read_cgroups(struct store *store, struct lease *lease)
{
	sqlite3_stmt *query =
		sql_query(store, OF_LEASE("cgroups", CGROUP_COLUMNS), "i", lease->token);

	while (sql_next(store, query))
		read_item(store, query, cgroup_columns,
			  APPEND(lease->cgroups.items, lease->cgroups.count));
}

static void read_lease(struct store *store, sqlite3_stmt *row, struct lease *lease)
{
	lease->token = sqlite3_column_int64(row, 0);
	sql_read(row, lease_columns, lease);
	if ((unsigned int)lease->state > LEASE_FAILED ||
	    (unsigned int)lease->end_reason >= END_REASON_COUNT)
		sql_note_damage(store, "a lease has an unknown state");

	sqlite3_stmt *query =
		sql_query(store, OF_LEASE("holdings", HOLDING_COLUMNS), "i", lease->token);

	while (sql_next(store, query))
		read_item(store, query, holding_columns,
			  APPEND(lease->holdings.items, lease->holdings.count));
	read_cgroups(store, lease);
}

static int read_one(struct store *store, sqlite3_stmt *query, struct lease *ret, struct error *err)
{
	bool found = sql_next(store, query);

	if (found) {
		lease_done(ret);
		read_lease(store, query, ret);
	}
	return sql_result(store, err) < 0 ? -1 : !found;
}

static int read_all(struct store *store, sqlite3_stmt *query, struct lease_list *ret,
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

int store_load_lease(struct store *store, int64_t token, struct lease *ret, struct error *err)
{
	return read_one(store, sql_query(store, SELECT_LEASES "WHERE token=?", "i", token), ret,
			err);
}

int store_load_latest_lease(struct store *store, const char *container, int64_t owner,
			    struct lease *ret, struct error *err)
{
	return read_one(store,
			sql_query(store,
				  SELECT_LEASES
				  "WHERE container=? AND(owner IN(0,?) OR NOT finished_at) "
				  "ORDER BY serial DESC",
				  "si", container, owner),
			ret, err);
}

int store_load_leases(struct store *store, enum lease_state first, enum lease_state last,
		      struct lease_list *ret, struct error *err)
{
	return read_all(store,
			sql_query(store,
				  SELECT_LEASES "WHERE state BETWEEN ? AND ? ORDER BY serial", "ii",
				  (int64_t)first, (int64_t)last),
			ret, err);
}

int store_load_last_ended(struct store *store, int64_t owner, struct lease *ret, struct error *err)
{
	return read_one(
		store,
		sql_query(store,
			  SELECT_LEASES
			  "WHERE owner=? AND held AND finished_at ORDER BY finished_at DESC",
			  "i", owner),
		ret, err);
}

int store_load_leftovers(struct store *store, struct lease *ret, struct error *err)
{
	lease_done(ret);
	*ret = (struct lease){ .token = LEFTOVERS };
	read_cgroups(store, ret);
	return sql_result(store, err);
}

int store_load_leases_in(struct store *store, const struct cgroup_ref *cgroup,
			 struct lease_list *ret, struct error *err)
{
	return read_all(store,
			sql_query(store,
				  SELECT_LEASES
				  "WHERE token IN(SELECT lease FROM cgroups WHERE path=?1 "
				  "AND(inode IN(0,?2) OR ?2=0))",
				  "si", cgroup->path, (int64_t)cgroup->inode),
			ret, err);
}

int store_load_waiters(struct store *store, int64_t before, int64_t limit, struct lease_list *ret,
		       struct error *err)
{
	return read_all(
		store,
		sql_query(store, SELECT_LEASES "WHERE state=? AND serial<? ORDER BY serial LIMIT ?",
			  "iii", (int64_t)LEASE_WAITING, before, limit),
		ret, err);
}

int store_load_waiters_for(struct store *store, const char *type, int64_t limit,
			   struct lease_list *ret, struct error *err)
{
	return read_all(store,
			sql_query(store,
				  SELECT_LEASES "WHERE state=? AND NOT parked AND " WANTS_TYPE
						" ORDER BY serial LIMIT ?",
				  "isi", (int64_t)LEASE_WAITING, type, limit),
			ret, err);
}

void store_count_overtake(struct store *store, const char *type, int64_t before)
{
	sql_run(store,
		"UPDATE leases SET overtaken=overtaken+1 WHERE state=? AND serial<? "
		"AND " WANTS_TYPE,
		"iis", (int64_t)LEASE_WAITING, before, type);
}

int store_count_waiters_ahead(struct store *store, const struct lease *waiter, struct error *err)
{
	sqlite3_stmt *query = sql_query(
		store,
		"SELECT count(DISTINCT token) FROM leases "
		"JOIN holdings theirs ON theirs.lease=token JOIN holdings own ON "
		"own.type=theirs.type "
		"WHERE state=? AND serial<? AND NOT passable_ms AND own.lease=? "
		"AND('' IN(own.selector,theirs.selector) OR own.selector=theirs.selector)",
		"iii", (int64_t)LEASE_WAITING, waiter->serial, waiter->token);

	return sql_next(store, query) ? sqlite3_column_int(query, 0) : sql_result(store, err);
}

void store_save_lease(struct store *store, const struct lease *lease)
{
	sql_run(store, "REPLACE" INTO("leases", "token", LEASE_COLUMNS), "ir", lease->token,
		lease_columns, lease);
	sql_run(store, "DELETE FROM holdings WHERE lease=?", "i", lease->token);
	if (lease->state >= LEASE_RELEASED) {
		sql_run(store, "DELETE FROM cgroups WHERE lease=?", "i", lease->token);
		return;
	}
	EACH (holding, lease->holdings)
		sql_run(store, "INSERT" INTO("holdings", "lease", HOLDING_COLUMNS), "ir",
			lease->token, holding_columns, holding);
}

void store_save_warned(struct store *store, int64_t token)
{
	sql_run(store, "UPDATE leases SET warned=1 WHERE token=?", "i", token);
}

void store_save_progress(struct store *store, int64_t token, int64_t done, int64_t total)
{
	sql_run(store, "UPDATE leases SET progress_done=?,progress_total=? WHERE token=?", "iii",
		done, total, token);
}

void store_delete_lease(struct store *store, int64_t token)
{
	sql_run(store, "DELETE FROM holdings WHERE lease=?", "i", token);
	sql_run(store, "DELETE FROM leases WHERE token=?", "i", token);
}

void store_delete_holding(struct store *store, const char *board)
{
	sql_run(store, "DELETE FROM holdings WHERE board=?", "s", board);
}

void store_forget_finished(struct store *store, const struct lease *successor)
{
	sql_run(store, "DELETE FROM leases WHERE container=? AND finished_at AND ? IN(0,owner)",
		"si", successor->container, successor->owner);
	if (successor->token % PRUNE_ONE_IN == 0)
		sql_run(store,
			"DELETE FROM leases WHERE finished_at AND finished_at<(SELECT finished_at "
			"FROM leases ORDER BY 1 DESC LIMIT 1 OFFSET ?)",
			"i", (int64_t)FINISHED_LEASES_KEPT);
}

void store_save_cgroup(struct store *store, int64_t token, const struct lease_cgroup *cgroup)
{
	sql_run(store, "REPLACE" INTO("cgroups", "lease", CGROUP_COLUMNS), "ir", token,
		cgroup_columns, cgroup);
}

void store_delete_cgroup(struct store *store, int64_t token, const char *path)
{
	sql_run(store, "DELETE FROM cgroups WHERE lease=? AND path=?", "is", token, path);
}
