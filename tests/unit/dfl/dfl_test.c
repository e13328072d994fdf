/* SPDX-License-Identifier: Apache-2.0 */
/* What the guest's cards cannot show: virtual functions, the older driver, odd images. */
#include "common/words.h"
#include "support/unit.h"
#include "unit/dfl/tree.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#define CARD "0000:3b:00.0"
#define OK FPGALEASE_PLUGIN_OK
#define FAILED FPGALEASE_PLUGIN_FAILED
#define BAD_IMAGE FPGALEASE_PLUGIN_BAD_IMAGE
#define WITH_HOST SCOPED(fake_host_free) struct fake_host *fake = fake_host_new()
#define ON_BOARD(operation, ...)                                                                   \
	fpgalease_plugin()->operation(&fake->host, fake->state, &fake->boards[0].board,            \
				      ##__VA_ARGS__)
#define ck_assert_has(text, part) ck_assert_msg(strstr(text, part), "no %s in: %s", part, text)

/* Takes the place of the driver, for nodes that are really /dev/null. */
static char calls[256];

int ioctl(IGNORED int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	const uint32_t *words = (request & 0xff) == 0x80 ? va_arg(arguments, void *) : NULL;
	va_end(arguments);

	size_t used = strlen(calls);
	if (words)
		string_format(calls + used, sizeof(calls) - used,
			      "%lx(argsz %u, port %u, %u bytes) ", request, words[0], words[2],
			      words[3]);
	else
		string_format(calls + used, sizeof(calls) - used, "%lx ", request);
	return 0;
}

static void make_openable(struct fake_host *fake, const char *dir)
{
	tree_set(fake, dir, "dev", "1:3\n");
	ck_assert_int_eq(
		symlink("/dev/null", fake_path(fake, fake_text(fake, "dev/%s", path_name(dir)))),
		0);
	calls[0] = '\0';
}

static void discover(struct fake_host *fake)
{
	if (!fake->state)
		ck_assert_int_eq(fpgalease_plugin()->init(&fake->host, &fake->state), OK);
	fake_forget(fake);
	ck_assert_msg(fpgalease_plugin()->discover(&fake->host, fake->state, false) == OK, "%s",
		      fake->message);
}

static int program(struct fake_host *fake, const char *more)
{
	uint8_t data[1024];
	size_t size = gbs_make(data, SHELL_ID, more, "bitstream");
	struct fpgalease_image image = { fake_write_bytes(fake, "x.gbs", data, size), "GEMM" };

	return ON_BOARD(program, &image);
}

static const char *loaded(struct fake_host *fake)
{
	discover(fake);
	ck_assert_int_eq(ON_BOARD(loaded), OK);
	return fake_fact(fake, "identity") ?: "none";
}

static const char *vfio_function(struct fake_host *fake, const char *address, unsigned int device,
				 int group)
{
	const char *dir = tree_function(fake, address, device, "vfio-pci");
	const char *group_dir = fake_text(fake, "sys/kernel/iommu_groups/%d", group);

	fake_link(fake, fake_text(fake, "%s/devices/%s", group_dir, address), dir);
	fake_link(fake, fake_text(fake, "%s/iommu_group", dir), group_dir);
	tree_set(fake, fake_text(fake, "sys/class/vfio/%d", group), "dev",
		 fake_text(fake, "509:%d\n", group));
	return dir;
}

START_TEST(a_machine_without_cards_has_no_boards)
{
	WITH_HOST;

	discover(fake);
	ck_assert_uint_eq(fake->board_count, 0);
}
END_TEST

START_TEST(every_node_beneath_a_card_is_fenced)
{
	WITH_HOST;
	const char *port = tree_card(fake, CARD, 3), *fme = tree_fme(fake, CARD, 3);

	tree_card(fake, "0000:af:00.0", 10);
	tree_set(fake, port, "dfl_dev.1/uio/uio4/dev", "238:4\n");
	tree_set(fake, fme, "new/mtdblock0/dev", "31:0\n");
	fake_link(fake, fake_text(fake, "%s/new/mtdblock0/subsystem", fme), "sys/class/block/");
	fake_link(fake, fake_text(fake, "%s/subsystem", fme), BUS);
	discover(fake);
	ck_assert_uint_eq(fake->board_count, 2);
	ck_assert_str_eq(fake->boards[0].board.id, CARD);
	ck_assert_str_eq(fake->boards[0].model, "Intel PAC D5005");
	ck_assert_int_eq(fake->boards[0].numa_node, 1);
	ck_assert_str_eq(fake_nodes(fake, 0),
			 "tenant 244:3 dfl-port.3, programming 238:4 uio4, "
			 "programming 245:3 dfl-fme.3, management 31:0 mtdblock0");
	ck_assert_int_eq(fake->boards[0].nodes[3].kind, 'b');
}
END_TEST

START_TEST(a_card_has_its_vfio_functions_and_no_strangers)
{
	WITH_HOST;

	tree_card(fake, CARD, 0);
	tree_function(fake, CARD, 0xbcce, "dfl-pci");
	vfio_function(fake, "0000:3b:00.1", 0xbcce, 7);
	vfio_function(fake, "0000:3b:00.2", 0xbcce, 7);
	vfio_function(fake, "0000:3b:00.3", 0x1572, 8);
	const char *virtual = vfio_function(fake, "0000:3b:01.4", 0xbccf, 9);
	fake_link(fake, BUS CARD "/virtfn0", virtual);
	tree_set(fake, virtual, "vfio-dev/vfio2/dev", "510:2\n");
	tree_set(fake, virtual, "vfio-dev/vfio2/uevent", "DEVNAME=vfio/devices/vfio2\n");
	tree_set(fake, "sys/class/misc/vfio", "dev", "10:196\n");
	tree_set(fake, "sys/class/misc/vfio", "uevent", "DEVNAME=vfio/vfio\n");
	discover(fake);
	ck_assert_str_eq(fake_nodes(fake, 0),
			 "tenant 244:0 dfl-port.0, tenant 509:9 vfio/9, tenant 510:2 "
			 "vfio/devices/vfio2, tenant 509:7 vfio/7, shared 10:196 vfio/vfio, "
			 "programming 245:0 dfl-fme.0");
	ck_assert_int_eq(ON_BOARD(health), OK);

	vfio_function(fake, "0000:5e:00.1", 0xbccf, 9);
	ck_assert_int_eq(ON_BOARD(health), FAILED);
	ck_assert_has(fake->message, "shares an IOMMU group with 0000:5e:00.1");
}
END_TEST

START_TEST(a_released_port_belongs_to_its_card)
{
	WITH_HOST;

	tree_function(fake, CARD, 0x0b2b, "dfl-pci");
	tree_fme(fake, CARD, 0);
	fake_link(fake, BUS CARD "/virtfn0",
		  tree_function(fake, "0000:3b:01.0", 0x0b2c, "dfl-pci"));
	tree_port(fake, "0000:3b:01.0", 1);
	ck_assert_str_eq(loaded(fake), DESIGN_ID);
	ck_assert_uint_eq(fake->board_count, 1);
	ck_assert_str_eq(fake_nodes(fake, 0),
			 "tenant 244:1 dfl-port.1, programming 245:0 dfl-fme.0");
}
END_TEST

START_TEST(a_port_without_an_engine_is_leased_but_not_programmed)
{
	WITH_HOST;

	tree_function(fake, CARD, 0x0b2c, "dfl-pci");
	tree_port(fake, CARD, 0);
	ck_assert_str_eq(loaded(fake), DESIGN_ID);
	ck_assert_str_eq(fake->boards[0].model, "Intel PAC D5005");
	ck_assert_int_eq(ON_BOARD(health), OK);
	ck_assert_int_eq(program(fake, ""), FAILED);
	ck_assert_has(fake->message, "no interface id");
}
END_TEST

START_TEST(only_a_real_id_is_an_identity)
{
	WITH_HOST;
	const char *port = tree_card(fake, CARD, 0);

	tree_set(fake, port, "afu_id", "00000000000000000000000000000000\n");
	ck_assert_str_eq(loaded(fake), "none");
	tree_set(fake, port, "afu_id", "ffffffffffffffffffffffffffffffff\n");
	ck_assert_str_eq(loaded(fake), "none");
	fake_remove(fake, fake_text(fake, "%s/afu_id", port));
	ck_assert_int_eq(ON_BOARD(loaded), FPGALEASE_PLUGIN_UNSUPPORTED);
}
END_TEST

START_TEST(the_older_driver_gets_its_own_calls)
{
	WITH_HOST;
	const char *region = BUS CARD "/fpga/intel-fpga-dev.0";
	const char *port = fake_text(fake, "%s/intel-fpga-port.0", region);
	const char *fme = fake_text(fake, "%s/intel-fpga-fme.0", region);

	tree_function(fake, CARD, 0x09c4, "intel-fpga-pci");
	make_openable(fake, port);
	make_openable(fake, fme);
	fake_link(fake, "sys/class/fpga/intel-fpga-dev.0", region);
	tree_set(fake, fme, "pr/interface_id", "9346116da52d5ca8b06aa9a389ef7c8d\n");
	tree_set(fake, port, "id", "1\n");
	tree_set(fake, port, "errors/errors", "0x10\n");
	tree_set(fake, port, "errors/clear", "");
	discover(fake);
	ck_assert_int_eq(program(fake, ""), OK);
	ck_assert_str_eq(calls, "b580(argsz 32, port 1, 9 bytes) ");
	ck_assert_str_eq(fake_read(fake, fake_text(fake, "%s/errors/clear", port)), "0x10");
}
END_TEST

static int tool_succeeds(IGNORED struct fake_host *fake, IGNORED const char *const argv[],
			 IGNORED const char *const env[], IGNORED const char **output,
			 IGNORED const char **errors)
{
	return 0;
}

#define CLOCKS(high, low) "\"clock-frequency-high\": " #high ", \"clock-frequency-low\": " #low ","

START_TEST(clocks_are_asked_for_as_userclk_takes_them)
{
	static const char *const cases[][2] = {
		{ CLOCKS(312, 156), "/x/userclk " CARD " -H 312 -L 156\n" },
		{ CLOCKS(313.7, "156"), "/x/userclk " CARD " -H 313 -L 156\n" },
		{ CLOCKS(600, 400), "/x/userclk " CARD " -L 400\n" },
		{ CLOCKS(400, 0), "/x/userclk " CARD " -H 400\n" },
		{ CLOCKS("auto", "auto-200"), "" },
		{ "", "" },
	};
	WITH_HOST;

	make_openable(fake, tree_card(fake, CARD, 0));
	make_openable(fake, tree_fme(fake, CARD, 0));
	fake_set(fake, "userclk", "/x/userclk");
	fake->tool = tool_succeeds;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		discover(fake);
		ck_assert_int_eq(program(fake, cases[i][0]), OK);
		ck_assert_str_eq(fake->runs, cases[i][1]);
	}

	calls[0] = '\0';
	fake->tool = NULL;
	ck_assert_int_eq(program(fake, CLOCKS(312, 156)), FAILED);
	ck_assert_int_eq(program(fake, CLOCKS(1e99, 156)), BAD_IMAGE);
	ck_assert_str_eq(calls, "");
}
END_TEST

START_TEST(a_rebind_that_was_cut_off_is_completed_once)
{
	WITH_HOST;
	const char *card = tree_function(fake, CARD, 0xbcce, "dfl-pci");
	const char *virtual = tree_function(fake, "0000:3b:00.1", 0xbccf, "dfl-pci");
	const char *driver = "sys/bus/pci/drivers/dfl-pci";

	fake_remove(fake, BUS CARD "/driver");
	tree_set(fake, driver, "bind", "");
	tree_set(fake, card, "sriov_numvfs", "0\n");
	fake_write(fake, "state/rebinding-" CARD, "dfl-pci --\n");
	discover(fake);
	ck_assert_str_eq(fake_read(fake, "sys/bus/pci/drivers/dfl-pci/bind"), CARD);
	ck_assert_str_eq(fake_read(fake, BUS CARD "/sriov_numvfs"), "2");
	ck_assert_ptr_null(fake_read(fake, "state/rebinding-" CARD));

	/* Cut off later, with the virtual function back but under the wrong driver. */
	fake_link(fake, BUS CARD "/driver", driver);
	fake_link(fake, BUS CARD "/virtfn0", virtual);
	tree_set(fake, driver, "bind", "");
	tree_set(fake, driver, "unbind", "");
	tree_set(fake, virtual, "driver_override", "");
	fake_write(fake, "sys/bus/pci/drivers/vfio-pci/bind", "");
	fake_write(fake, "state/rebinding-" CARD, "dfl-pci v\n");
	discover(fake);
	ck_assert_str_eq(fake_read(fake, "sys/bus/pci/drivers/dfl-pci/bind"), "");
	ck_assert_str_eq(fake_read(fake, "sys/bus/pci/drivers/dfl-pci/unbind"), "0000:3b:00.1");
	ck_assert_str_eq(fake_read(fake, BUS "0000:3b:00.1/driver_override"), "vfio-pci");
	ck_assert_str_eq(fake_read(fake, "sys/bus/pci/drivers/vfio-pci/bind"), "0000:3b:00.1");
}
END_TEST

START_TEST(only_faults_of_the_card_fail_its_health)
{
	WITH_HOST;
	const char *port = tree_card(fake, CARD, 0), *fme = tree_fme(fake, CARD, 0);

	tree_set(fake, port, "errors/errors", "0x1000\n");
	tree_set(fake, port, "power_state", "0x2\n");
	tree_set(fake, fme, "errors/nonfatal_errors", "0x20\n");
	discover(fake);
	ck_assert_int_eq(ON_BOARD(health), OK);
	ck_assert_has(fake->log, "throttled (AP2)");
	ck_assert_has(fake->log, "0x20 in errors/nonfatal_errors");

	tree_set(fake, port, "power_state", "0x6\n");
	ck_assert_int_eq(ON_BOARD(health), FAILED);
	tree_set(fake, port, "power_state", "0xf\n");
	ck_assert_int_eq(ON_BOARD(health), FAILED);
	ck_assert_has(fake->message, "does not answer");
}
END_TEST

START_TEST(a_header_cut_off_anywhere_is_a_bad_image)
{
	WITH_HOST;
	uint8_t data[1024];
	size_t size = gbs_make(data, SHELL_ID, "", "x");

	for (size_t cut = 4; cut < size; cut++)
		ck_assert_int_eq(fake_identify(fake, fpgalease_plugin(), data, cut), BAD_IMAGE);
	ck_assert_int_eq(fake_identify(fake, fpgalease_plugin(), data, size), OK);
	ck_assert_str_eq(fake_fact(fake, "target"), SHELL_ID);
	ck_assert_int_eq(fake_identify(fake, fpgalease_plugin(), "xclbin2", 8),
			 FPGALEASE_PLUGIN_UNSUPPORTED);
	size = gbs_make(data, "not a uuid", "", "x");
	ck_assert_int_eq(fake_identify(fake, fpgalease_plugin(), data, size), BAD_IMAGE);
}
END_TEST

START_TEST(a_signed_bitstream_must_be_as_long_as_it_says)
{
	WITH_HOST;
	uint8_t data[4096] = { 0 };
	size_t size = gbs_make(data, SHELL_ID, "", "\x19\xfd\xea\xb6\x80") - 5 + 1024 + 0x80;

	ck_assert_int_eq(fake_identify(fake, fpgalease_plugin(), data, size), OK);
	ck_assert_int_eq(fake_identify(fake, fpgalease_plugin(), data, size - 1), BAD_IMAGE);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_machine_without_cards_has_no_boards);
	tcase_add_test(tests, every_node_beneath_a_card_is_fenced);
	tcase_add_test(tests, a_card_has_its_vfio_functions_and_no_strangers);
	tcase_add_test(tests, a_released_port_belongs_to_its_card);
	tcase_add_test(tests, a_port_without_an_engine_is_leased_but_not_programmed);
	tcase_add_test(tests, only_a_real_id_is_an_identity);
	tcase_add_test(tests, the_older_driver_gets_its_own_calls);
	tcase_add_test(tests, clocks_are_asked_for_as_userclk_takes_them);
	tcase_add_test(tests, a_rebind_that_was_cut_off_is_completed_once);
	tcase_add_test(tests, only_faults_of_the_card_fail_its_health);
	tcase_add_test(tests, a_header_cut_off_anywhere_is_a_bad_image);
	tcase_add_test(tests, a_signed_bitstream_must_be_as_long_as_it_says);
}
