/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reading the store without root, and without changing anything. The reader takes no lock, so it
 * can never hold root up. Commits only add to the log, which leaves the reader's view as it was. A
 * checkpoint does not, so sql_result() checks after every read that none has run.
 */
#include "store/sql.h"
#include "util/file.h"

#include <string.h>

/* Returns a number that changes whenever a checkpoint writes to the store or restarts its log. */
static uint64_t fingerprint(const struct store *store)
{
	char path[PATH_MAX], text[128], log[33] = "";
	struct stat st = { 0 };
	uint64_t salts;

	TEXT_FORMAT(path, "%s-wal", store->path);
	file_read_small(path, log, sizeof(log));
	memcpy(&salts, log + 16, sizeof(salts));
	stat(store->path, &st);
	TEXT_FORMAT(text, "%jd %ld %jd", (intmax_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec,
		    (intmax_t)st.st_size);
	return (text_hash(text) ^ salts) ?: 1;
}

bool snapshot_is_overtaken(const struct store *store)
{
	return store->fingerprint && store->fingerprint != fingerprint(store);
}

/* Without a log, SQLite would try to make one, unless it is told that the file never changes. */
static void connect_without_log(struct store *store)
{
	char uri[3 * PATH_MAX + 32] = "file:";

	for (const char *at = store->path; *at; at++)
		TEXT_APPEND(uri, "%%%02x", (unsigned char)*at);
	TEXT_APPEND(uri, "?immutable=1");
	store_connect(store, uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, "unix-none");
}

/* Root's next call migrates the file. Until then, a reader migrates a copy in its own memory. */
static int migrate_copy(struct store *store, struct error *err)
{
	struct store file = *store;

	memset(store->prepared, 0, sizeof(store->prepared));
	store_connect(store, ":memory:", SQLITE_OPEN_READWRITE, NULL);

	sqlite3_backup *copy = store->failure.code
				       ? NULL
				       : sqlite3_backup_init(store->db, "main", file.db, "main");

	if (copy)
		sqlite3_backup_step(copy, -1);
	if (!copy || sqlite3_backup_finish(copy) != SQLITE_OK)
		sql_note_failure(store);
	store_disconnect(&file);
	if (sql_result(store, err) < 0)
		return -1;
	store->fingerprint = 0;
	store_migrate(store);
	return sql_result(store, err);
}

int snapshot_open(struct store *store, struct error *err)
{
	char log[PATH_MAX];
	struct stat st;

	if (stat(store->path, &st) < 0 ? errno == ENOENT : st.st_size == 0)
		return error_raise(err, REASON_NO_STORE, "run fpgalease bootstrap as root",
				   "there is no store at %s yet", store->path);
	store->fingerprint = fingerprint(store);
	TEXT_FORMAT(log, "%s-wal", store->path);
	if (access(log, F_OK) == 0)
		store_connect(store, store->path, SQLITE_OPEN_READONLY, "unix-none");
	else
		connect_without_log(store);
	/* In this mode SQLite indexes the log once, in memory, and ignores later commits. */
	sql_script(store, "PRAGMA locking_mode=EXCLUSIVE");

	int version = schema_version(store);

	if (sql_result(store, err) < 0)
		return -1;
	return version == STORE_VERSION ? 0 : migrate_copy(store, err);
}
