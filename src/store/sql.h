/* SPDX-License-Identifier: Apache-2.0 */
/* What the files of the store share: statements, and rows as structs. */
#pragma once

#include "store/files.h"
#include "store/store.h"

#include <sqlite3.h>

#define MAX_STATEMENTS 64

struct store {
	sqlite3 *db;
	char *path;
	char state_dir[PATH_MAX];
	bool read_only;
	int write_lock; /* a descriptor; see locks.h */
	bool in_transaction, writing, durable;
	bool stale; /* a transaction was undone */
	unsigned int data_version;
	int64_t saved_serial; /* in this transaction; 0 if the node was not saved */
	struct files files;   /* that it is connected to */
	int wal_frames;
	uint64_t fingerprint; /* of the files when a reader without locks opened them; else 0 */
	struct error failure; /* the first of this transaction */
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[MAX_STATEMENTS];
};

/* A field of a struct that is a column. */
struct column {
	enum {
		COLUMN_END,
		COLUMN_TEXT,
		COLUMN_BOOL,
		COLUMN_INT,
		COLUMN_INT64,
		COLUMN_REAL
	} kind;
	size_t offset, size;
};

/*
 * A table lists its columns once, as X(type, name, KIND, field) lines, and these turn the list into
 * SQL and into struct columns. Each piece of SQL starts with a comma.
 */
#define COLUMN_NAME(type, name, kind, field) "," #name
#define COLUMN_MARK(type, name, kind, field) ",?"
#define COLUMN_FIELD(type, name, kind, field)                                                      \
	{ COLUMN_##kind, offsetof(type, field), sizeof(((type *)0)->field) },

/*
 * Prepares `sql`, which must be a literal, and binds the arguments: for each letter of `format`,
 * s is text, i an int64_t, b a blob and its size_t, and r a const struct column * and its struct.
 * NULL after a failure.
 */
sqlite3_stmt *sql_query(struct store *store, const char *sql, const char *format, ...);
/* True while there is a row. Takes NULL. */
bool sql_next(struct store *store, sqlite3_stmt *statement);
/* Reads the row's columns from the second on: the first is the table's own affair. */
void sql_read(sqlite3_stmt *statement, const struct column *columns, void *record);
#define sql_run(store, ...) ((void)sql_next(store, sql_query(store, __VA_ARGS__)))
/* Statements with no arguments or results, run once. */
void sql_script(struct store *store, const char *sql);

/* Keeps SQLite's last error as the failure, in the operator's words. */
void sql_note_failure(struct store *store);
void sql_note_oom(struct store *store);
void sql_note_damage(struct store *store, const char *what);
/* Gives the failure, if there has been one. */
int sql_result(const struct store *store, struct error *err);

/* store.c */
void store_connect(struct store *store, const char *path, int flags, const char *vfs);
void store_disconnect(struct store *store);
void store_migrate(struct store *store);

/* history.c */
void history_add_functions(struct store *store);

/* snapshot.c */
int snapshot_open(struct store *store, struct error *err);
bool snapshot_is_overtaken(const struct store *store);

/* schema.c */
#define STORE_VERSION 2
int schema_version(struct store *store);
/* Inside a transaction. */
void schema_migrate(struct store *store, int from);

#define WAY_BACK                                                                                   \
	"move it aside (mv %s %s.kept) and run fpgalease bootstrap, which makes a new one in "     \
	"which running leases keep their boards"
