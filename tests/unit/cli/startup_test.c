/* SPDX-License-Identifier: Apache-2.0 */
#include "support/unit.h"

#include <sqlite3.h>

START_TEST(sql_still_has_its_mathematics)
{
	sqlite3_stmt *query;
	sqlite3 *db;

	ck_assert_int_eq(sqlite3_open(":memory:", &db), SQLITE_OK);
	ck_assert_int_eq(
		sqlite3_prepare_v2(db, "SELECT pow(2,10)+sqrt(9)+mod(7,4)", -1, &query, NULL),
		SQLITE_OK);
	ck_assert_int_eq(sqlite3_step(query), SQLITE_ROW);
	ck_assert_int_eq(sqlite3_column_int(query, 0), 1030);
	sqlite3_finalize(query);
	sqlite3_close(db);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, sql_still_has_its_mathematics);
}
