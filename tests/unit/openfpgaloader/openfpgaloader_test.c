/* SPDX-License-Identifier: Apache-2.0 */
/* What the suite `vendors` cannot reach: other releases' output, and many USB layouts. */
#include "openfpgaloader/tool.h"
#include "support/unit.h"
#include "unit/plugins/fake_host.h"

#include <string.h>

#define WITH_HOST SCOPED(fake_host_free) struct fake_host *fake = fake_host_new()
#define CALL(operation, ...) fpgalease_plugin()->operation(&fake->host, fake->state, __VA_ARGS__)
#define USB "sys/bus/usb/devices/"
#define ARTIX "\tidcode 0x362d093\n\tmanufacturer xilinx\n\tfamily artix a7 35t\n\tmodel  xc7a35\n"

static int answer(struct fake_host *fake IGNORED, const char *const argv[],
		  const char *const env[] IGNORED, const char **output, const char **errors)
{
	const char *said = "index 0:\n" ARTIX;

	if (strcmp(argv[1], "--list-boards") == 0)
		said = "board name  cable_name  fpga_part\narty_s7  ft232  x\narty  digilent  "
		       "xc7a35t\n"
		       "ulx3s  ft231X  Undefined\nacorn  Undefined  x\nfomu  dfu  Undefined\n";
	if (strcmp(argv[1], "--list-cables") == 0)
		said = "digilent_b  0x0403:6010\ndigilent  0x0403:6010\nft231X  0x0403:6015\n"
		       "dfu  0x0000:0000\n";
	if (output)
		*output = said;
	if (errors)
		*errors = "";
	return 0;
}

static int start(struct fake_host *fake)
{
	fake->tool = answer;
	free(fake->state);
	return fpgalease_plugin()->init(&fake->host, &fake->state);
}

static void put(struct fake_host *fake, const char *port, const char *name, const char *text)
{
	fake_write(fake, fake_text(fake, USB "%s/%s", port, name), text);
}

static void plug(struct fake_host *fake, const char *port, const char *id, const char *serial)
{
	put(fake, port, "idVendor", fake_text(fake, "%.4s\n", id));
	put(fake, port, "idProduct", id + 5);
	put(fake, port, "manufacturer", "Digilent\n");
	put(fake, port, "serial", serial);
	put(fake, port, "busnum", "1\n");
	put(fake, port, "devnum", "9\n");
}

static const char *ids(struct fake_host *fake)
{
	const char *all = "";

	fake_forget(fake);
	ck_assert_int_eq(CALL(discover, false), 0);
	for (size_t i = 0; i < fake->board_count; i++)
		all = fake_text(fake, "%s%s%s", all, i ? " " : "", fake->boards[i].board.id);
	return all;
}

START_TEST(a_twin_never_renames_a_board)
{
	WITH_HOST;

	ck_assert_int_eq(start(fake), 0);
	plug(fake, "1-2", "0403:6010", "S1");
	ck_assert_str_eq(ids(fake), "S1");
	plug(fake, "1-1", "0403:6010", "S1");
	ck_assert_str_eq(ids(fake), "1-1 S1");
	fake_remove(fake, USB "1-2");
	ck_assert_str_eq(ids(fake), "1-1");
	fake_remove(fake, USB "1-1");
	plug(fake, "2-4.1", "0403:6010", "S1");
	ck_assert_str_eq(ids(fake), "S1");
}
END_TEST

START_TEST(serials_that_cannot_be_ids_give_way_to_ports)
{
	WITH_HOST;

	ck_assert_int_eq(start(fake), 0);
	plug(fake, "1-1", "0403:6010", "same");
	plug(fake, "1-2", "0403:6010", "same");
	plug(fake, "1-3", "0403:6010", "");
	plug(fake, "1-4", "0403:6010", "../a b");
	plug(fake, "1-5", "0403:6010", "1-3");
	ck_assert_str_eq(ids(fake), "1-1 1-2 1-3 1-4 1-5");
}
END_TEST

START_TEST(the_tool_is_asked_about_a_board_once)
{
	WITH_HOST;

	fake_set(fake, "board", "arty");
	ck_assert_int_eq(start(fake), 0);
	plug(fake, "1-1", "0403:6010", "A");
	plug(fake, "1-2", "0403:6015", "U");
	ck_assert_str_eq(ids(fake), "A");
	ck_assert_str_eq(ids(fake), "A");
	ck_assert_str_eq(fake->runs, "");

	fake_set(fake, "board", "ulx3s");
	ck_assert_int_eq(start(fake), 0);
	ck_assert_str_eq(ids(fake), "U");
	ck_assert_int_eq(CALL(health, &fake->boards[0].board), 0);
	ck_assert_ptr_nonnull(strstr(fake->runs, "--board ulx3s --cable ft231X --busdev-num 1:9"));
}
END_TEST

START_TEST(boards_without_a_jtag_probe_are_refused)
{
	static const char *const boards[] = { "acorn", "fomu", "art" };
	WITH_HOST;

	for (size_t i = 0; i < LENGTH(boards); i++) {
		fake_set(fake, "board", boards[i]);
		ck_assert_int_eq(start(fake), 0);
		ck_assert_int_eq(CALL(discover, true), FPGALEASE_PLUGIN_BAD_SETTING);
	}
}
END_TEST

START_TEST(no_setting_becomes_an_option)
{
	static const char *const bad[][2] = {
		{ "board", "-f" },
		{ "cable", "digilent -f" },
		{ "cable", "--write-flash" },
		{ "frequency", "6M" },
		{ "chain_index", "-f" },
		{ "usb_id", "0403" },
		{ "xvc", "host:2542" },
		{ "xvc", "127.0.0.1:0" },
		{ "probe_firmware", "-f" },
		{ "tool", "loader -f" },
		{ "usb_id", "0403:6010" },
		{ "xvc", "127.0.0.1:1 127.0.0.1:01" },
	};
	WITH_HOST;

	for (size_t i = 0; i < LENGTH(bad); i++) {
		fake_set(fake, bad[i][0], bad[i][1]);
		ck_assert_msg(start(fake) == FPGALEASE_PLUGIN_BAD_SETTING, "took %s", bad[i][1]);
		fake_set(fake, bad[i][0], NULL);
	}
}
END_TEST

START_TEST(the_second_channel_may_be_the_jtag_one)
{
	WITH_HOST;

	fake_set(fake, "cable", "digilent_b");
	ck_assert_int_eq(start(fake), 0);
	plug(fake, "1-1", "0403:6010", "A");
	put(fake, "1-1", "1-1:1.0/ttyUSB0/tty/ttyUSB0/dev", "188:0\n");
	put(fake, "1-1", "1-1:1.1/ttyUSB1/tty/ttyUSB1/dev", "188:1\n");
	put(fake, "1-1", "1-1:1.2/tty/ttyACM0/dev", "166:0\n");
	put(fake, "1-1", "1-1:1.3/0003:0D28:0204.0001/hidraw/hidraw2/dev", "240:2\n");
	put(fake, "1-1", "1-1:1.4/host6/target6:0:0/6:0:0:0/block/sdc/dev", "8:32\n");
	ids(fake);
	ck_assert_str_eq(fake_nodes(fake, 0),
			 "tenant 188:0 ttyUSB0, programming 188:1 ttyUSB1, tenant 166:0 ttyACM0, "
			 "programming 240:2 hidraw2, management 8:32 sdc");
	ck_assert_int_eq(fake->boards[0].nodes[4].kind, 'b');
}
END_TEST

START_TEST(two_probes_that_the_tool_cannot_tell_apart_are_not_touched)
{
	WITH_HOST;

	ck_assert_int_eq(start(fake), 0);
	plug(fake, "1-1", "09fb:6010", "A");
	plug(fake, "1-2", "09fb:6810", "B");
	ck_assert_str_eq(ids(fake), "A B");
	ck_assert_int_eq(CALL(scrub, &fake->boards[1].board, true), FPGALEASE_PLUGIN_FAILED);
	ck_assert_ptr_nonnull(strstr(fake->message, "wrong board"));
	ck_assert_str_eq(fake->runs, "");
}
END_TEST

START_TEST(chains_are_read)
{
	const char *chain = "index 0:\n\tidcode   0x4ba00477\n\ttype     ARM cortex A9\n"
			    "index 1:\n" ARTIX "\tirlength 6\nindex 2:\n" ARTIX;
	struct fpga fpga;

	ck_assert_uint_eq(output_find_fpga(chain, -1, &fpga), 2);
	ck_assert_uint_eq(output_find_fpga(chain, 0, &fpga), 0);
	ck_assert_uint_eq(output_find_fpga(chain, 1, &fpga), 1);
	ck_assert_uint_eq(fpga.idcode, 0x362d093);
	ck_assert_str_eq(fpga.family, "artix a7 35t");
	ck_assert_str_eq(fpga.model, "xc7a35");
}
END_TEST

START_TEST(failures_that_exit_0_are_seen)
{
	ck_assert(output_shows_sent("Load SRAM: [===] 100.00%\r\nDone\n", "", 0));
	ck_assert(!output_shows_sent("Open file DONE\nParse file ", "FAIL\n", 0));
	ck_assert(!output_shows_sent("erase SRAM Done\n", "", 0));
	ck_assert(!output_shows_sent("Done\n", "SRAM Flash: FAIL\n", 0));
	ck_assert(!output_shows_sent("Done\nFAIL\n", "", 0));
	ck_assert(output_shows_sent("Done\n", "CRC check : FAIL\nRead: 0x00000007 checksum\n", 7));
	ck_assert(!output_shows_sent("Done\n", "FAIL\nRead: 0x00000007 checksum\n", 7));
	ck_assert(!output_shows_sent("Done\n", "CRC check : FAIL\nRead: 0x00000000 checksum\n", 0));
	ck_assert(output_shows_done_low("Done\nir: 1 isc_done 0 isc_ena 0 init 1 done 0\n"));
	ck_assert(!output_shows_done_low("Done\nir: 1 isc_done 0 isc_ena 0 init 1 done 1\n"));
}
END_TEST

START_TEST(packets_cut_anywhere_are_bad_in_either_byte_order)
{
	/* Frame data that looks like the last command must not pass for it. */
	static const uint32_t words[] = { 0xffffffff, 0xaa995566, 0x20000000, 0x30018001,
					  0x0362d093, 0x30004000, 0x50000003, 0x30008001,
					  0x0000000d, 0,          0x30008001, 0x0000000d };
	SCOPED(fake_host_free) struct fake_host *fake = fake_host_new_bare();
	uint8_t data[sizeof(words)];
	struct bitstream image;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = words[i / 4] >> 8 * (_i ? i % 4 : 3 - i % 4);
	for (size_t size = 8; size < sizeof(data); size++)
		ck_assert_int_eq(bitstream_parse(&fake->host, (struct bytes){ data, size }, &image),
				 FPGALEASE_PLUGIN_BAD_IMAGE);
	ck_assert_int_eq(bitstream_parse(&fake->host, (struct bytes){ data, sizeof(data) }, &image),
			 0);
	ck_assert_uint_eq(image.idcode, 0x0362d093);
	ck_assert_int_eq(image.swapped, _i);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_twin_never_renames_a_board);
	tcase_add_test(tests, serials_that_cannot_be_ids_give_way_to_ports);
	tcase_add_test(tests, the_tool_is_asked_about_a_board_once);
	tcase_add_test(tests, boards_without_a_jtag_probe_are_refused);
	tcase_add_test(tests, no_setting_becomes_an_option);
	tcase_add_test(tests, the_second_channel_may_be_the_jtag_one);
	tcase_add_test(tests, two_probes_that_the_tool_cannot_tell_apart_are_not_touched);
	tcase_add_test(tests, chains_are_read);
	tcase_add_test(tests, failures_that_exit_0_are_seen);
	tcase_add_loop_test(tests, packets_cut_anywhere_are_bad_in_either_byte_order, 0, 2);
}
