/* SPDX-License-Identifier: Apache-2.0 */
#include "node/leases.h"
#include "order/order.h"
#include "support/unit.h"
#include "util/builder.h"

#include <time.h>

START_TEST(a_lease_only_moves_forward_and_can_always_end)
{
	for (enum lease_state from = 0; from <= LEASE_FAILED; from++) {
		for (enum lease_state to = 0; to <= from; to++)
			ck_assert(!lease_may_move(from, to));
		ck_assert(lease_may_move(from, LEASE_RELEASING) ==
			  (from > LEASE_WAITING && from < LEASE_RELEASING));
		ck_assert(lease_may_move(from, LEASE_RELEASED) == (from == LEASE_RELEASING));
	}
	ck_assert(!lease_may_move(LEASE_RUNNING, LEASE_FAILED));
	ck_assert(!lease_may_move(LEASE_RELEASED, LEASE_FAILED));
}
END_TEST

START_TEST(asks_are_read_as_people_write_them)
{
	struct order order = { 0 };
	struct error err;

	ck_assert_int_eq(order_add_asks(&order, " MCP = 2 : GEMM , dcp=010,", &err), 0);
	ck_assert_uint_eq(order.asks.count, 2);
	ck_assert_str_eq(order.asks.items[0].type, "MCP");
	ck_assert_str_eq(order.asks.items[0].ip, "GEMM");
	ck_assert_uint_eq(order.asks.items[0].count, 2);
	ck_assert_uint_eq(order.asks.items[1].count, 10);
	order_done(&order);
}
END_TEST

static const char *const bad_asks[] = { "",          "MCP:",           "MCP=",    "=1",
					"MCP=1:",    "MCP=2x",         "MCP=1.5", "A=1,,B=1",
					"MCP=1:a:b", "MCP=99999999999" };

START_TEST(a_bad_ask_is_a_usage_error)
{
	struct order order = { 0 };
	struct error err;

	ck_assert_int_eq(order_add_asks(&order, bad_asks[_i], &err), -1);
	ck_assert_int_eq(err.code, FPGALEASE_USAGE);
	order_done(&order);
}
END_TEST

START_TEST(times_agree_with_the_c_library)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		time_t seconds =
			1 + random_below(&seed, sizeof(time_t) < 8 ? INT32_MAX : 8000000000);
		CLEANUP(builder_done) struct builder builder;
		char expected[40];
		struct tm tm;

		strftime(expected, sizeof(expected), "%Y-%m-%dT%H:%M:%S.007Z",
			 gmtime_r(&seconds, &tm));
		put_time(&builder, builder_begin(&builder), "at", seconds * INT64_C(1000) + 7);
		ck_assert_str_eq(json_object_get_string(json_object_object_get(builder.root, "at")),
				 expected);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_lease_only_moves_forward_and_can_always_end);
	tcase_add_test(tests, asks_are_read_as_people_write_them);
	tcase_add_loop_test(tests, a_bad_ask_is_a_usage_error, 0, COUNT_OF(bad_asks));
	tcase_add_test(tests, times_agree_with_the_c_library);
}
