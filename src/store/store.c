/* SPDX-License-Identifier: Apache-2.0 */
/* Opening the store, and transactions. */
#include "store/locks.h"
#include "store/serial.h"
#include "store/sql.h"
#include "util/text.h"

#include <string.h>

#define BUSY_TIMEOUT_MS 60000
/* Emptying the log costs two syncs, and building its index anew a read of all of it. */
#define CHECKPOINT_FRAMES 400

static int count_frames(void *data, UNUSED sqlite3 *db, UNUSED const char *name, int frames)
{
	((struct store *)data)->wal_frames = frames;
	return SQLITE_OK;
}

void store_connect(struct store *store, const char *path, int flags, const char *vfs)
{
	if (sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, vfs) != SQLITE_OK) {
		sql_note_failure(store);
		return;
	}
	sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_wal_hook(store->db, count_frames, store);
	history_add_functions(store);
}

void store_disconnect(struct store *store)
{
	for (size_t i = 0; i < MAX_STATEMENTS; i++)
		sqlite3_finalize(store->prepared[i].statement);
	memset(store->prepared, 0, sizeof(store->prepared));
	sqlite3_close(TAKE(store->db));
}

static void check_version(struct store *store, int version)
{
	if (version < 0)
		sql_note_damage(store, "it has no valid version");
	if (version > STORE_VERSION && !store->failure.code)
		error_record(&store->failure, REASON_STORE,
			     REMEDY("install the newer release again, or " WAY_BACK, store->path,
				    store->path),
			     "the store %s has format %d, which is newer than this fpgalease's %d",
			     store->path, version, STORE_VERSION);
}

static int lock_for_writing(struct store *store, struct error *err)
{
	if (lock_wait(store->write_lock, LOCK_STORE, "") < 0)
		return error_raise(err, REASON_STORE, "state_dir must be on a local file system",
				   "cannot lock the store %s: %m", store->path);
	return 0;
}

void store_migrate(struct store *store)
{
	int version = schema_version(store);

	check_version(store, version);
	if (version >= STORE_VERSION)
		return;
	/* Small pages, since a transaction changes a few bytes in each of many. */
	if (version == 0)
		sql_script(store, "PRAGMA page_size=1024;PRAGMA journal_mode=WAL");
	sql_script(store, "BEGIN IMMEDIATE");
	schema_migrate(store, version);
	sql_script(store, "COMMIT");
}

/* Until we had connected, another program that closed the store could delete its log and index. */
static void note_files(struct store *store)
{
	struct stat opened = store->files.of[FILE_STORE];

	files_look(store->path, &store->files);
	store->files.of[FILE_STORE] = opened;
}

static bool is_of_older_format(struct store *store)
{
	int version = schema_version(store);

	return version > 0 && version < STORE_VERSION;
}

/*
 * Calls of the older release may still be connected. They write nothing more once one of the
 * store's files has been replaced, and the index can be replaced without loss.
 */
static int shut_out_older_calls(struct store *store, struct error *err)
{
	store_disconnect(store);
	if (files_replace_index(store->path, err) < 0)
		return -1;
	store_connect(store, store->path, SQLITE_OPEN_READWRITE, NULL);
	return 0;
}

static int open_for_writing(struct store *store, const char *state_dir, struct error *err)
{
	store->write_lock = locks_open(state_dir, err);
	if (store->write_lock < 0)
		return -1;
	/* Under the lock, callers never meet SQLite's own, whose waiting is by sleeping. */
	if (lock_for_writing(store, err) < 0)
		return -1;
	files_look(store->path, &store->files);
	if (files_provide(store->path, &store->files, err) < 0)
		return -1;
	store_connect(store, store->path, SQLITE_OPEN_READWRITE, NULL);
	if (is_of_older_format(store) && shut_out_older_calls(store, err) < 0)
		return -1;
	store_migrate(store);
	sql_script(store, "PRAGMA synchronous=NORMAL");
	note_files(store);
	lock_drop(store->write_lock, LOCK_STORE, "");
	return sql_result(store, err);
}

int store_open(const char *state_dir, bool read_only, struct store **ret, struct error *err)
{
	struct store *store = calloc(1, sizeof(*store));

	if (!store)
		return error_oom(err);
	store->write_lock = -1;
	store->read_only = read_only;
	TEXT_COPY(store->state_dir, state_dir);
	store->stale = true;
	if (asprintf(&store->path, "%s/" STORE_FILE, state_dir) < 0) {
		free(store);
		return error_oom(err);
	}
	if ((read_only ? snapshot_open(store, err) : open_for_writing(store, state_dir, err)) < 0) {
		store_close(store);
		return -1;
	}
	*ret = store;
	return 0;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	store_disconnect(store);
	close_at(&store->write_lock);
	free(store->path);
	free(store);
}

static void finish(struct store *store)
{
	if (store->durable)
		sqlite3_exec(store->db, "PRAGMA synchronous=NORMAL", NULL, NULL, NULL);
	if (store->writing)
		lock_drop(store->write_lock, LOCK_STORE, "");
	store->in_transaction = store->writing = store->durable = false;
	store->saved_serial = 0;
	store->failure.code = FPGALEASE_OK;
}

static void reset_statements(struct store *store)
{
	for (size_t i = 0; i < MAX_STATEMENTS && store->prepared[i].sql; i++)
		sqlite3_reset(store->prepared[i].statement);
}

/* What is written to a file that has lost its name, no other call would ever see. */
static void check_files(struct store *store)
{
	struct files now;

	files_look(store->path, &now);
	if (files_are_same(&store->files, &now))
		return;
	error_record(&store->failure, REASON_STORE, "try again",
		     "the store %s was replaced during this call", store->path);
}

int store_begin(struct store *store, enum store_access access, bool *changed, struct error *err)
{
	if (access != STORE_READ && !store->read_only) {
		if (lock_for_writing(store, err) < 0)
			return -1;
		store->writing = true;
		check_files(store);
	}
	store->in_transaction = true;
	store->durable = access == STORE_WRITE_DURABLY;
	if (store->durable)
		sql_script(store, "PRAGMA synchronous=FULL");
	sql_run(store, store->writing ? "BEGIN IMMEDIATE" : "BEGIN", "");
	check_version(store, schema_version(store));

	sqlite3_stmt *query = sql_query(store, "PRAGMA data_version", "");
	unsigned int version = sql_next(store, query) ? sqlite3_column_int(query, 0) : 0;

	if (sql_result(store, err) < 0) {
		store_rollback(store);
		return -1;
	}
	*changed = store->stale || version != store->data_version;
	store->stale = false;
	store->data_version = version;
	return 0;
}

int store_commit(struct store *store, struct error *err)
{
	reset_statements(store);
	sql_run(store, "COMMIT", "");
	if (sql_result(store, err) < 0) {
		store_rollback(store);
		return -1;
	}
	if (store->durable && store->saved_serial > serial_read(store->state_dir))
		serial_write(store->state_dir, store->saved_serial);
	if (store->writing && store->wal_frames >= CHECKPOINT_FRAMES) {
		/* If a reader is in the way, a later call does it. */
		sqlite3_busy_timeout(store->db, 0);
		sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
		sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
		store->wal_frames = 0;
	}
	finish(store);
	return 0;
}

void store_rollback(struct store *store)
{
	if (!store->in_transaction)
		return;
	reset_statements(store);
	/* Where SQLite has undone it already, this clears the error, or sql_next() would see it. */
	sqlite3_exec(store->db, sqlite3_get_autocommit(store->db) ? "" : "ROLLBACK", NULL, NULL,
		     NULL);
	store->stale = true;
	finish(store);
}

int store_check(struct store *store, struct error *err)
{
	sqlite3_stmt *query = sql_query(store, "PRAGMA quick_check(1)", "");
	const char *said = sql_next(store, query) ? (const char *)sqlite3_column_text(query, 0) : 0;

	if (said && !text_equal(said, "ok"))
		sql_note_damage(store, said);
	return sql_result(store, err);
}
