/* SPDX-License-Identifier: Apache-2.0 */
#include "placement/forecast.h"
#include "support/unit.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

struct encoded {
	unsigned char bytes[DEMAND_MAX_ENCODED];
	size_t size;
};

/* Frees the record. */
static struct encoded finish(struct demand *demand)
{
	struct encoded encoded = { 0 };

	encoded.size = demand_encode(demand, encoded.bytes);
	demand_free(demand);
	return encoded;
}

static bool same(struct encoded a, struct encoded b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static bool reads_as_empty(const void *bytes, size_t size)
{
	return same(finish(demand_decode(bytes, size)), finish(demand_decode(NULL, 0)));
}

static struct demand *three_requests(void)
{
	struct demand *demand = demand_decode(NULL, 0);

	demand_record(demand, 1, 1);
	demand_record(demand, 2, 1);
	demand_record(demand, 1, 2);
	return demand;
}

static double worth(const struct demand *demand, uint64_t image, size_t copy)
{
	struct forecast forecast;

	forecast_make(demand, &forecast);
	return forecast_worth(&forecast, image, copy);
}

/* From one image for ever, to never the same one twice; from one copy to more than are counted. */
START_TEST(storing_after_each_request_loses_nothing)
{
	static const uint64_t images[] = { 1, 3, 40, UINT64_MAX }, copies[] = { 1, 4, 1024 };
	struct demand *kept = demand_decode(NULL, 0);
	struct encoded stored = { 0 };
	uint64_t random = _i;

	for (int i = 0; i < 3 * DEMAND_HISTORY; i++) {
		uint64_t image = 1 + random_below(&random, images[_i % 4]);
		size_t count = 1 + random_below(&random, copies[_i / 4]);
		struct demand *demand = demand_decode(stored.bytes, stored.size);

		demand_record(demand, image, count);
		demand_record(kept, image, count);
		stored = finish(demand);
	}
	ck_assert_uint_eq(kept->count, DEMAND_HISTORY);
	for (size_t copy = 1; copy < 1024; copy++) {
		double next = worth(kept, 1, copy + 1);

		ck_assert(next >= 0 && next <= worth(kept, 1, copy));
	}
	ck_assert(same(stored, finish(kept)));
}
END_TEST

START_TEST(the_format_is_fixed)
{
	struct encoded encoded = finish(three_requests());

	ck_assert_uint_eq(encoded.size, 117);
	ck_assert_uint_eq(encoded.bytes[0], 1);
	ck_assert_mem_eq(encoded.bytes + 101, "\x79\x37\x9e\x02\xf3\x6e\x3c\x01\x79\x37\x9e\x01",
			 12);
	/* A fifth, as a little-endian float. */
	ck_assert_mem_eq(finish(demand_decode(NULL, 0)).bytes + 1, "\xcd\xcc\x4c\x3e", 4);
}
END_TEST

START_TEST(damaged_bytes_give_an_empty_record)
{
	struct encoded encoded = finish(three_requests());

	ck_assert(!reads_as_empty(encoded.bytes, encoded.size));
	for (size_t size = 0; size < encoded.size + 16; size++)
		ck_assert(size == encoded.size || reads_as_empty(encoded.bytes, size));
	for (size_t bit = 0; bit < encoded.size * 8; bit++) {
		encoded.bytes[bit / 8] ^= 1 << bit % 8;
		ck_assert(reads_as_empty(encoded.bytes, encoded.size));
		encoded.bytes[bit / 8] ^= 1 << bit % 8;
	}
}
END_TEST

START_TEST(nonsense_under_a_right_checksum_gives_an_empty_record)
{
	struct demand *demand = three_requests();
	float *fields[] = { demand->trust, &demand->eras[3].belief, &demand->busy_copies,
			    &demand->chances };
	static const float nonsense[] = { NAN, INFINITY, -1 };

	if (_i < 12)
		*fields[_i % 4] = nonsense[_i / 4];
	else
		demand->eras[0].length = 4;
	struct encoded encoded = finish(demand);

	ck_assert(reads_as_empty(encoded.bytes, encoded.size));
}
END_TEST

START_TEST(a_request_for_no_image_teaches_nothing)
{
	struct demand *demand = three_requests();

	demand_record(demand, 0, 1);
	ck_assert(same(finish(demand), finish(three_requests())));
}
END_TEST

START_TEST(a_long_favourite_is_given_up_soon_after_its_time)
{
	struct demand *demand = demand_decode(NULL, 0);
	uint64_t random = _i;

	for (int i = 0; i < 2000; i++)
		demand_record(demand, random_below(&random, 2) ? 1 : 10 + random_below(&random, 8),
			      1);
	ck_assert(worth(demand, 1, 1) > 3 * worth(demand, 10, 1));
	for (int i = 0; i < 60; i++)
		demand_record(demand, 10 + random_below(&random, 8), 1);
	ck_assert(worth(demand, 1, 1) < worth(demand, 10, 1));
	demand_free(demand);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, storing_after_each_request_loses_nothing, 0, 12);
	tcase_add_test(tests, the_format_is_fixed);
	tcase_add_test(tests, damaged_bytes_give_an_empty_record);
	tcase_add_loop_test(tests, nonsense_under_a_right_checksum_gives_an_empty_record, 0, 13);
	tcase_add_test(tests, a_request_for_no_image_teaches_nothing);
	tcase_add_loop_test(tests, a_long_favourite_is_given_up_soon_after_its_time, 0, 10);
}
