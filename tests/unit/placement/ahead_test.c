/* SPDX-License-Identifier: Apache-2.0 */
#include "placement/ahead.h"
#include "support/unit.h"
#include "util/base.h"

#define BOARDS 4

static const uint64_t images[] = { 1, 2, 3, 4, 5, 6, 7, 8 };

/* Each image is asked for half as often as the one before it. */
static struct demand *skewed_demand(uint64_t *random)
{
	struct demand *demand = demand_decode(NULL, 0);

	for (int i = 0; i < 700; i++) {
		size_t image = 0;

		while (image + 1 < COUNT_OF(images) && random_below(random, 2))
			image++;
		demand_record(demand, images[image], 1);
	}
	return demand;
}

/* Returns the number of loads. */
static int settle(const struct demand *demand, struct idle_board boards[BOARDS])
{
	struct load_choice choice;
	int loads = 0;

	while (ahead_choose(demand, boards, BOARDS, images, COUNT_OF(images), &choice)) {
		ck_assert(boards[choice.board].may_load);
		ck_assert_int_le(++loads, BOARDS);
		boards[choice.board].image = images[choice.image];
	}
	return loads;
}

static int count(const struct idle_board boards[BOARDS], uint64_t image)
{
	int copies = 0;

	for (size_t i = 0; i < BOARDS; i++)
		copies += boards[i].image == image;
	return copies;
}

START_TEST(any_boards_end_up_with_the_likeliest_images_after_one_load_each_at_most)
{
	uint64_t random = _i;
	struct demand *demand = skewed_demand(&random);
	struct idle_board boards[BOARDS];

	for (size_t i = 0; i < BOARDS; i++)
		boards[i] = (struct idle_board){ random_below(&random, 12), i > 0 };
	settle(demand, boards);
	/* The third board may keep an image that is nearly as likely as the third. */
	ck_assert(count(boards, 1) && count(boards, 2));
	demand_free(demand);
}
END_TEST

START_TEST(images_that_are_about_as_likely_are_not_swapped)
{
	struct demand *demand = demand_decode(NULL, 0);
	struct idle_board boards[BOARDS] = { { 2, true }, { 4, true }, { 6, true }, { 8, true } };
	uint64_t random = _i;

	for (int i = 0; i < 2000; i++)
		demand_record(demand, images[random_below(&random, COUNT_OF(images))], 1);
	ck_assert_int_le(settle(demand, boards), 1);
	demand_free(demand);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests,
			    any_boards_end_up_with_the_likeliest_images_after_one_load_each_at_most,
			    0, 20);
	tcase_add_loop_test(tests, images_that_are_about_as_likely_are_not_swapped, 0, 10);
}
