/* SPDX-License-Identifier: Apache-2.0 */
/* What the suite `vendors` cannot reach through the command, or not quickly. */
#include "support/unit.h"
#include "unit/plugins/fake_host.h"
#include "xrt/xclbin.h"

#include <string.h>

#define ID "0000:3b:00.1"
#define CARD "sys/bus/pci/drivers/xocl/" ID "/"
#define UUID "01020304-0506-0708-090a-0b0c0d0e0f10"
#define WITH_CARD SCOPED(fake_host_free) struct fake_host *fake = with_card()
#define CALL(operation, ...) fpgalease_plugin()->operation(&fake->host, fake->state, __VA_ARGS__)

static const struct fpgalease_board board = { .id = ID };

static struct fake_host *with_card(void)
{
	struct fake_host *fake = fake_host_new();

	fake_write(fake, CARD "user_pf", "");
	fake_write(fake, CARD "dev_offline", "0\n");
	fake_write(fake, CARD "xclbinuuid", "");
	fake_set(fake, "xrt_root", fake_path(fake, "xrt"));
	ck_assert_int_eq(fpgalease_plugin()->init(&fake->host, &fake->state), 0);
	return fake;
}

/* 512 bytes, the last 16 of which are its one section. */
static void make_xclbin(uint8_t image[512])
{
	memset(image, 0, 512);
	memcpy(image, "xclbin2", 8);
	image[305] = 2;
	for (int i = 0; i < 16; i++)
		image[416 + i] = i + 1;
	image[448] = 1;
	image[480] = 496 & 0xff;
	image[481] = 496 >> 8;
	image[488] = 16;
}

START_TEST(an_xclbin_cut_anywhere_is_bad)
{
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	struct xclbin parsed;
	uint8_t image[512];

	make_xclbin(image);
	ck_assert_int_eq(xclbin_parse(&fake->host, (struct bytes){ image, 512 }, &parsed), 0);
	ck_assert_str_eq(parsed.uuid, UUID);
	for (size_t size = 7; size < 512; size++) {
		ck_assert_int_eq(xclbin_parse(&fake->host, (struct bytes){ image, size }, &parsed),
				 FPGALEASE_PLUGIN_BAD_IMAGE);
		ck_assert_ptr_nonnull(strstr(fake->message, "cut off"));
	}
}
END_TEST

START_TEST(lengths_that_lie_are_bad)
{
	/* Total length, section count, section offset and size; then a kind that is no device tree.
	 */
	static const struct {
		size_t at, size;
		uint8_t value;
	} damage[] = { { 304, 8, 0 },    { 448, 4, 0xff }, { 448, 1, 2 }, { 480, 8, 0xff },
		       { 488, 8, 0xff }, { 416, 16, 0 },   { 456, 1, 20 } };
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	uint8_t image[512];

	for (size_t i = 0; i < LENGTH(damage); i++) {
		make_xclbin(image);
		memset(image + damage[i].at, damage[i].value, damage[i].size);
		ck_assert_int_eq(fake_identify(fake, fpgalease_plugin(), image, sizeof(image)),
				 FPGALEASE_PLUGIN_BAD_IMAGE);
	}
}
END_TEST

START_TEST(every_drivers_spelling_of_the_loaded_image_is_read)
{
	static const char *const empty[] = { "", "(null)\n",
					     "00000000-0000-0000-0000-000000000000\n" };
	WITH_CARD;

	for (size_t i = 0; i < LENGTH(empty); i++) {
		fake_write(fake, CARD "xclbinuuid", empty[i]);
		ck_assert_int_eq(CALL(loaded, &board), 0);
		ck_assert_ptr_null(fake_fact(fake, "identity"));
	}
	fake_write(fake, CARD "xclbinuuid", UUID "\nffffffff-0506-0708-090a-0b0c0d0e0f10\n");
	ck_assert_int_eq(CALL(loaded, &board), 0);
	ck_assert_str_eq(fake_fact(fake, "identity"), UUID);
}
END_TEST

START_TEST(a_card_in_reset_is_still_discovered_and_is_waited_for)
{
	WITH_CARD;

	fake_write(fake, CARD "dev_offline", "-19\n");
	ck_assert_int_eq(CALL(discover, false), 0);
	ck_assert_uint_eq(fake->board_count, 1);
	fake->cancelled = true;
	ck_assert_int_eq(CALL(health, &board), FPGALEASE_PLUGIN_FAILED);
	ck_assert_ptr_nonnull(strstr(fake->message, "has not come back"));
}
END_TEST

START_TEST(a_firewall_that_tripped_once_is_healthy)
{
	WITH_CARD;

	fake_write(fake, CARD "firewall.u.0/status", "0\n");
	fake_write(fake, CARD "firewall.u.0/detected_status", "524288\n");
	fake_write(fake, CARD "hwmon/hwmon3/temp1_input", "41500\n");
	ck_assert_int_eq(CALL(health, &board), 0);
	ck_assert_str_eq(fake->log, "");
	ck_assert_str_eq(fake_fact(fake, "temperature_c"), "41.5");
}
END_TEST

START_TEST(a_u30_is_never_reset)
{
	WITH_CARD;

	fake_write(fake, CARD "rom.u.0/VBNV", "xilinx_u30_gen3x4_base_2\n");
	ck_assert_int_eq(CALL(scrub, &board, true), FPGALEASE_PLUGIN_UNSUPPORTED);
	fake_write(fake, CARD "firewall.u.0/status", "4\n");
	ck_assert_int_eq(CALL(health, &board), FPGALEASE_PLUGIN_FAILED);
	ck_assert_ptr_nonnull(strstr(fake->message, "tripped firewall"));
}
END_TEST

START_TEST(a_missing_library_is_named)
{
	WITH_CARD;
	const char *library = fake_text(fake, "%s/xrt/lib/libxrt_coreutil.so.2", fake->root);

	ck_assert_str_eq(fake_fact(fake, "tool"), library);
	ck_assert_int_eq(CALL(program, &board, &(struct fpgalease_image){ .path = "/x.xclbin" }),
			 FPGALEASE_PLUGIN_FAILED);
	ck_assert_ptr_nonnull(strstr(fake->message, library));
	ck_assert_int_eq(CALL(environment, &board, 1), 0);
	ck_assert_ptr_null(fake_env(fake, "XILINX_XRT"));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, an_xclbin_cut_anywhere_is_bad);
	tcase_add_test(tests, lengths_that_lie_are_bad);
	tcase_add_test(tests, every_drivers_spelling_of_the_loaded_image_is_read);
	tcase_add_test(tests, a_card_in_reset_is_still_discovered_and_is_waited_for);
	tcase_add_test(tests, a_firewall_that_tripped_once_is_healthy);
	tcase_add_test(tests, a_u30_is_never_reset);
	tcase_add_test(tests, a_missing_library_is_named);
}
