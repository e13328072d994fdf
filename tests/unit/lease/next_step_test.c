/* SPDX-License-Identifier: Apache-2.0 */
#include "board/next_step.h"
#include "support/unit.h"

/*
 * A row says how it differs from this: ann is next on a clean board that carries the GEMM that she
 * asks for, the plugin can scrub and read back, and nothing has been done yet.
 */
enum difference {
	OTHER_IMAGE = 1 << 0,
	OTHER_BUILD = 1 << 1, /* the same identity, but another digest */
	NO_DIGEST = 1 << 2,
	CUT_OFF = 1 << 3,
	USED_BY_ANN = 1 << 4,
	USED_BY_BOB = 1 << 5,
	TENANT_COULD_PROGRAM = 1 << 6,
	EMPTY = 1 << 7,
	ASKS_FOR_NO_IMAGE = 1 << 8,
	ASKS_TO_REPROGRAM = 1 << 9,
	HOLDS_IT_ALREADY = 1 << 10,
	SCRUB_IS_ALWAYS = 1 << 11,
	SCRUB_IS_NEVER = 1 << 12,
	HAS_SCRUB_IP = 1 << 13,
	ASSUME_UNCHANGED = 1 << 14,
	CANNOT_SCRUB = 1 << 15,
	CANNOT_READ = 1 << 16,
	EXACT_IDENTITY = 1 << 17,
	HEALTH_UNKNOWN = 1 << 18,
	ASKS_TO_RESET = 1 << 19,
	CAN_POWER_CYCLE = 1 << 20,
};

#define RESET (ASKS_TO_RESET | HOLDS_IT_ALREADY)

static const struct row {
	unsigned int differences;
	struct board_progress done;
	enum board_step next;
} rows[] = {
	/* Health comes first, where no bootstrap has checked it. */
	{ HEALTH_UNKNOWN | USED_BY_BOB, { 0 }, STEP_HEALTH },
	{ HEALTH_UNKNOWN | USED_BY_BOB, { .healthy = true }, STEP_SCRUB },
	{ HEALTH_UNKNOWN | HOLDS_IT_ALREADY, { 0 }, STEP_READ_BACK },

	/* A reset is a power cycle, or else the plugin's, and always ends with a load. */
	{ RESET | CAN_POWER_CYCLE, { 0 }, STEP_POWER_CYCLE },
	{ RESET | CAN_POWER_CYCLE, { .power = POWER_CYCLED }, STEP_CHECK },
	{ RESET | CAN_POWER_CYCLE, { .power = POWER_CYCLE_TRIED }, STEP_RESET },
	{ RESET, { 0 }, STEP_RESET },
	{ RESET | CANNOT_SCRUB, { 0 }, STEP_CHECK },
	{ RESET, { .was_reset = true, .checked = true }, STEP_LOAD },
	{ RESET, { .was_reset = true, .checked = true, .loaded = true }, STEP_READY },
	{ RESET | ASKS_FOR_NO_IMAGE, { .was_reset = true }, STEP_READ_BACK },
	{ RESET | ASKS_FOR_NO_IMAGE, { .read = READ_DONE, .was_reset = true }, STEP_READY },

	/* Otherwise only a failure leads to a power cycle, and the failed step follows it again. */
	{ CAN_POWER_CYCLE | HEALTH_UNKNOWN, { 0 }, STEP_HEALTH },
	{ CAN_POWER_CYCLE | HEALTH_UNKNOWN, { .power = POWER_CYCLE_DUE }, STEP_POWER_CYCLE },
	{ CAN_POWER_CYCLE | HEALTH_UNKNOWN, { .power = POWER_CYCLED }, STEP_HEALTH },
	{ CAN_POWER_CYCLE | USED_BY_BOB, { .power = POWER_CYCLED }, STEP_SCRUB },
	{ CAN_POWER_CYCLE | CUT_OFF, { .power = POWER_CYCLE_TRIED, .checked = true }, STEP_LOAD },

	/* The record is confirmed before it is relied on. */
	{ 0, { 0 }, STEP_READ_BACK },
	{ 0, { .read = READ_DONE }, STEP_READY },
	{ 0, { .read = READ_FAILED }, STEP_CHECK },
	{ ASKS_FOR_NO_IMAGE, { 0 }, STEP_READY },
	{ CANNOT_READ, { .read = READ_IMPOSSIBLE }, STEP_CHECK },
	{ CANNOT_READ | ASSUME_UNCHANGED, { .read = READ_IMPOSSIBLE }, STEP_READY },

	/* An image is checked, and then loaded once. */
	{ OTHER_IMAGE, { .read = READ_DONE }, STEP_CHECK },
	{ OTHER_IMAGE, { .read = READ_DONE, .checked = true }, STEP_LOAD },
	{ OTHER_BUILD, { .read = READ_DONE, .checked = true }, STEP_LOAD },
	{ CUT_OFF, { 0 }, STEP_CHECK },
	{ CUT_OFF | ASKS_FOR_NO_IMAGE, { 0 }, STEP_READY },
	{ ASKS_TO_REPROGRAM, { 0 }, STEP_CHECK },
	{ ASKS_TO_REPROGRAM, { .checked = true }, STEP_LOAD },
	{ ASKS_TO_REPROGRAM, { .checked = true, .loaded = true }, STEP_READY },

	/* Without a digest, only an exact identity will do, and the image must still fit. */
	{ NO_DIGEST, { .read = READ_DONE, .checked = true }, STEP_LOAD },
	{ NO_DIGEST | EXACT_IDENTITY, { .read = READ_DONE }, STEP_CHECK },
	{ NO_DIGEST | EXACT_IDENTITY, { .read = READ_DONE, .checked = true }, STEP_READY },

	/* What a tenant could have programmed is trusted for that tenant alone. */
	{ USED_BY_ANN | TENANT_COULD_PROGRAM, { .read = READ_DONE }, STEP_READY },
	{ USED_BY_BOB | TENANT_COULD_PROGRAM | SCRUB_IS_NEVER,
	  { .read = READ_DONE, .checked = true },
	  STEP_LOAD },

	/* Who gets a scrub. */
	{ USED_BY_BOB, { 0 }, STEP_SCRUB },
	{ USED_BY_BOB | ASKS_FOR_NO_IMAGE, { 0 }, STEP_SCRUB },
	{ USED_BY_BOB | SCRUB_IS_NEVER, { 0 }, STEP_READ_BACK },
	{ USED_BY_ANN, { 0 }, STEP_READ_BACK },
	{ USED_BY_ANN | SCRUB_IS_ALWAYS, { 0 }, STEP_SCRUB },
	{ USED_BY_ANN | SCRUB_IS_ALWAYS | HOLDS_IT_ALREADY, { 0 }, STEP_READ_BACK },
	{ USED_BY_ANN | SCRUB_IS_ALWAYS, { .loaded = true }, STEP_READY },

	/* An image that will be loaded is checked before the scrub. */
	{ USED_BY_BOB | OTHER_IMAGE, { 0 }, STEP_CHECK },
	{ USED_BY_BOB | OTHER_IMAGE, { .checked = true }, STEP_SCRUB },
	{ USED_BY_BOB | CANNOT_SCRUB, { 0 }, STEP_CHECK },
	{ USED_BY_BOB | HAS_SCRUB_IP, { 0 }, STEP_CHECK },

	/* What follows a scrub. */
	{ ASKS_FOR_NO_IMAGE, { SCRUB_FINISHED }, STEP_READ_BACK },
	{ USED_BY_BOB, { SCRUB_IN_DOUBT }, STEP_LOOK_FOR_OWN_DESIGN },
	{ USED_BY_BOB | HAS_SCRUB_IP, { SCRUB_NEEDS_LOAD }, STEP_LOAD_SCRUB_IP },
	{ USED_BY_BOB, { SCRUB_NEEDS_LOAD, READ_DONE, .checked = true }, STEP_LOAD },
	{ USED_BY_BOB | ASKS_FOR_NO_IMAGE, { SCRUB_NEEDS_LOAD }, STEP_LOAD_AGAIN },
	{ USED_BY_BOB | ASKS_FOR_NO_IMAGE,
	  { SCRUB_NEEDS_LOAD, .tried_loading_again = true },
	  STEP_REFUSE },
	{ USED_BY_BOB | ASKS_FOR_NO_IMAGE | EMPTY, { SCRUB_NEEDS_LOAD }, STEP_REFUSE },
	{ USED_BY_ANN | ASKS_FOR_NO_IMAGE | EMPTY | SCRUB_IS_ALWAYS,
	  { SCRUB_NEEDS_LOAD, READ_DONE },
	  STEP_READY },
};

static struct contents contents_of(unsigned int is)
{
	struct contents contents = { .cut_off = is & CUT_OFF,
				     .dirty = is & (USED_BY_ANN | USED_BY_BOB) };

	if (!(is & (EMPTY | CUT_OFF))) {
		TEXT_COPY(contents.ip, is & OTHER_IMAGE ? "FFT" : "GEMM");
		TEXT_COPY(contents.identity, contents.ip);
	}
	if (*contents.ip && !(is & NO_DIGEST))
		TEXT_COPY(contents.sha256, is & (OTHER_IMAGE | OTHER_BUILD) ? "bb" : "aa");
	TEXT_COPY(contents.last_user, is & USED_BY_ANN ? "ann" : is & USED_BY_BOB ? "bob" : "");
	if (is & TENANT_COULD_PROGRAM)
		contents.exposure = EXPOSED_TO_LAST_USER;
	return contents;
}

static enum board_step next_step(unsigned int is, const struct board_progress *done)
{
	static struct needed_image gemm = { .ready = true,
					    .identity = "GEMM",
					    .image.sha256 = "aa" };
	static char scrub_ip[] = "WIPE";
	struct contents contents = contents_of(is);
	struct type_config type = {
		.scrub = is & SCRUB_IS_ALWAYS  ? SCRUB_ALWAYS
			 : is & SCRUB_IS_NEVER ? SCRUB_NEVER
					       : SCRUB_BETWEEN_USERS,
		.scrub_ip = is & HAS_SCRUB_IP ? scrub_ip : NULL,
		.assume_unchanged = is & ASSUME_UNCHANGED,
	};
	struct board_goal goal = {
		.type = &type,
		.can_scrub = !(is & CANNOT_SCRUB),
		.can_read_back = !(is & CANNOT_READ),
		.has_exact_identity = is & EXACT_IDENTITY,
		.image = is & ASKS_FOR_NO_IMAGE ? NULL : &gemm,
		.user = "ann",
		.changes_hands = !(is & HOLDS_IT_ALREADY),
		.health_unknown = is & HEALTH_UNKNOWN,
		.reprogram = is & ASKS_TO_REPROGRAM,
		.reset = is & ASKS_TO_RESET,
		.can_power_cycle = is & CAN_POWER_CYCLE,
	};

	return board_next_step(&contents, &goal, done);
}

START_TEST(the_next_step_is_as_in_the_table)
{
	ck_assert_int_eq(next_step(rows[_i].differences, &rows[_i].done), rows[_i].next);
}
END_TEST

START_TEST(a_board_that_another_user_had_is_never_ready_without_a_scrub_or_a_load)
{
	for (unsigned int is = 0; is < EXACT_IDENTITY * 2; is++) {
		if (!(is & USED_BY_BOB) || is & (USED_BY_ANN | SCRUB_IS_NEVER | HOLDS_IT_ALREADY))
			continue;

		struct board_progress done = { SCRUB_NOT_BEGUN, READ_DONE, .checked = true };

		if (next_step(is, &done) != STEP_SCRUB)
			ck_abort_msg("no scrub with the differences %#x", is);
		done.scrub = SCRUB_NEEDS_LOAD;
		done.tried_loading_again = true;
		if (next_step(is, &done) == STEP_READY)
			ck_abort_msg("no load with the differences %#x", is);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_next_step_is_as_in_the_table, 0, COUNT_OF(rows));
	tcase_add_test(tests,
		       a_board_that_another_user_had_is_never_ready_without_a_scrub_or_a_load);
}
