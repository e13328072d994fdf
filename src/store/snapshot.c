/* SPDX-License-Identifier: Apache-2.0 */
/* Reading the store without root, and without changing anything. */
#include "store/sql.h"
#include "util/clock.h"
#include "util/file.h"

#include <string.h>

#define SNAPSHOT_TRIES 50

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
	return text_hash(text) ^ salts;
}

/* Copies the store into memory without a lock, and starts again if a checkpoint ran meanwhile. */
int snapshot_open(struct store *store, struct error *err)
{
	struct stat st;

	if (stat(store->path, &st) < 0 ? errno == ENOENT : st.st_size == 0)
		return error_raise(err, REASON_NO_STORE, "run fpgalease bootstrap as root",
				   "there is no store at %s yet", store->path);
	for (int try = 0; try < SNAPSHOT_TRIES; try++) {
		uint64_t before = fingerprint(store);
		char log[PATH_MAX];
		sqlite3_int64 size = 0;
		unsigned char *bytes = NULL;

		store->failure.code = FPGALEASE_OK;
		TEXT_FORMAT(log, "%s-wal", store->path);
		if (access(log, F_OK) == 0) {
			store_connect(store, store->path, SQLITE_OPEN_READONLY, "unix-none");
			sql_script(store, "PRAGMA locking_mode=EXCLUSIVE");
			schema_version(store);
			if (!store->failure.code &&
			    !(bytes = sqlite3_serialize(store->db, "main", &size, 0)))
				sql_note_failure(store);
			store_disconnect(store);
		} else if (stat(store->path, &st) == 0 &&
			   (bytes = sqlite3_malloc64(st.st_size + 1))) {
			size = file_read_small(store->path, (char *)bytes, st.st_size + 1);
		}
		if (before != fingerprint(store)) {
			sqlite3_free(bytes);
			clock_sleep_ms(2);
			continue;
		}
		if (!bytes || size < 100) {
			sqlite3_free(bytes);
			sql_note_damage(store, "it cannot be read");
			return sql_result(store, err);
		}
		/* Bytes 18 and 19 of the header say WAL mode, which SQLite refuses in memory. */
		bytes[18] = bytes[19] = 1;
		store_connect(store, ":memory:", SQLITE_OPEN_READWRITE, NULL);
		if (store->failure.code)
			sqlite3_free(bytes);
		else if (sqlite3_deserialize(store->db, "main", bytes, size, size,
					     SQLITE_DESERIALIZE_FREEONCLOSE |
						     SQLITE_DESERIALIZE_RESIZEABLE) != SQLITE_OK)
			sql_note_failure(store);
		store_migrate(store);
		return sql_result(store, err);
	}
	return error_raise(err, REASON_IN_USE, "try again",
			   "the store %s changes too fast to be read", store->path);
}
