/* SPDX-License-Identifier: Apache-2.0 */
#include "store/sql.h"

#include <stdarg.h>
#include <string.h>

void sql_note_oom(struct store *store)
{
	if (!store->failure.code)
		error_oom(&store->failure);
}

void sql_note_damage(struct store *store, const char *what)
{
	if (!store->failure.code)
		error_record(&store->failure, REASON_STORE,
			     REMEDY(WAY_BACK, store->path, store->path),
			     "the store %s is damaged (%s)", store->path, what);
}

void sql_note_failure(struct store *store)
{
	int code = sqlite3_extended_errcode(store->db);
	int cause = store->db ? sqlite3_system_errno(store->db) : 0;

	if (store->failure.code)
		return;
	switch (code == SQLITE_IOERR_NOMEM ? SQLITE_NOMEM : code & 0xff) {
	case SQLITE_NOMEM:
		sql_note_oom(store);
		break;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR: /* our SQL is fixed, so a table or column is missing */
		sql_note_damage(store, sqlite3_errmsg(store->db));
		break;
	case SQLITE_BUSY:
	case SQLITE_LOCKED:
	case SQLITE_PROTOCOL:
		error_record(&store->failure, REASON_STORE, "close it",
			     "another program has kept the store %s to itself for a minute",
			     store->path);
		break;
	default:
		error_record(&store->failure, REASON_STORE,
			     "check that its disk has room and can be written",
			     "cannot use the store %s: %s%s%s", store->path,
			     sqlite3_errmsg(store->db), cause ? ": " : "",
			     cause ? strerror(cause) : "");
	}
}

int sql_result(const struct store *store, struct error *err)
{
	if (snapshot_is_overtaken(store))
		return error_raise(err, REASON_IN_USE, "try again",
				   "the store %s changes too fast to be read", store->path);
	if (!store->failure.code)
		return 0;
	*err = store->failure;
	return -1;
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
	size_t i = 0;

	while (i < MAX_STATEMENTS - 1 && store->prepared[i].sql && store->prepared[i].sql != sql)
		i++;
	if (store->prepared[i].sql == sql) {
		sqlite3_reset(store->prepared[i].statement);
		return store->prepared[i].statement;
	}
	sqlite3_finalize(store->prepared[i].statement);
	if (sqlite3_prepare_v2(store->db, sql, -1, &store->prepared[i].statement, NULL) !=
	    SQLITE_OK)
		sql_note_failure(store);
	store->prepared[i].sql = store->prepared[i].statement ? sql : NULL;
	return store->prepared[i].statement;
}

static int bind_column(sqlite3_stmt *statement, int at, const struct column *column,
		       const void *record)
{
	const void *field = (const char *)record + column->offset;

	switch (column->kind) {
	case COLUMN_TEXT:
		return sqlite3_bind_text(statement, at, field, -1, SQLITE_STATIC);
	case COLUMN_BOOL:
		return sqlite3_bind_int(statement, at, *(const bool *)field);
	case COLUMN_INT:
		return sqlite3_bind_int(statement, at, *(const int *)field);
	case COLUMN_INT64:
		return sqlite3_bind_int64(statement, at, *(const int64_t *)field);
	default:
		return sqlite3_bind_double(statement, at, *(const double *)field);
	}
}

sqlite3_stmt *sql_query(struct store *store, const char *sql, const char *format, ...)
{
	sqlite3_stmt *statement = store->failure.code ? NULL : prepare(store, sql);
	int at = 1, failed = 0;
	va_list arguments;

	va_start(arguments, format);
	for (; statement && *format; format++) {
		if (*format == 'i') {
			failed |= sqlite3_bind_int64(statement, at++, va_arg(arguments, int64_t));
		} else if (*format == 's') {
			failed |=
				sqlite3_bind_text(statement, at++, va_arg(arguments, const char *),
						  -1, SQLITE_STATIC);
		} else if (*format == 'b') {
			const void *bytes = va_arg(arguments, const void *);

			failed |= sqlite3_bind_blob(statement, at++, bytes,
						    va_arg(arguments, size_t), SQLITE_STATIC);
		} else {
			const struct column *column = va_arg(arguments, const struct column *);
			const void *record = va_arg(arguments, const void *);

			for (; column->kind; column++)
				failed |= bind_column(statement, at++, column, record);
		}
	}
	va_end(arguments);
	if (failed)
		sql_note_failure(store);
	return failed ? NULL : statement;
}

bool sql_next(struct store *store, sqlite3_stmt *statement)
{
	/* Reading a column can run out of memory, and says so only here. */
	if (statement && sqlite3_errcode(store->db) == SQLITE_NOMEM)
		sql_note_oom(store);
	if (!statement || store->failure.code)
		return false;

	int result = sqlite3_step(statement);

	if (result != SQLITE_ROW && result != SQLITE_DONE)
		sql_note_failure(store);
	return result == SQLITE_ROW;
}

void sql_read(sqlite3_stmt *statement, const struct column *columns, void *record)
{
	for (int at = 1; columns->kind; columns++, at++) {
		void *field = (char *)record + columns->offset;

		if (columns->kind == COLUMN_TEXT) {
			/* As a blob, which needs no allocation and so cannot fail. */
			const void *text = sqlite3_column_blob(statement, at);
			size_t size = text ? sqlite3_column_bytes(statement, at) : 0;

			if (size >= columns->size)
				size = columns->size - 1;
			if (text)
				memcpy(field, text, size);
			((char *)field)[size] = '\0';
		} else if (columns->kind == COLUMN_BOOL) {
			*(bool *)field = sqlite3_column_int(statement, at);
		} else if (columns->kind == COLUMN_INT) {
			*(int *)field = sqlite3_column_int(statement, at);
		} else if (columns->kind == COLUMN_INT64) {
			*(int64_t *)field = sqlite3_column_int64(statement, at);
		} else {
			*(double *)field = sqlite3_column_double(statement, at);
		}
	}
}

void sql_script(struct store *store, const char *sql)
{
	if (!store->failure.code && sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
		sql_note_failure(store);
}
