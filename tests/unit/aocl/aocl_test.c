/* SPDX-License-Identifier: Apache-2.0 */
#include "aocl/diagnose.h"
#include "support/unit.h"
#include "unit/dfl/tree.h"

#include <string.h>

#define OK FPGALEASE_PLUGIN_OK
#define WITH_SDK SCOPED(fake_host_free) struct fake_host *fake = host_with_sdk()

#define BLOCK(alias, package, row)                                                                 \
	"-----\nDevice Name:\n" alias "\n \nBSP Install Location:\n" package                       \
	"\n\nVendor: Intel\n\nPhysical Dev Name   Status   Information\n\n" row                    \
	"\n\nDIAGNOSTIC_PASSED\n-----\n"
#define REFERENCE(alias, number, bus)                                                              \
	BLOCK(alias, "/bsp/a10",                                                                   \
	      "acla10_ref" number "  Passed  Arria 10 (rev B) (acla10_ref" number ")\n"            \
	      "    PCIe dev_id = 2494, bus:slot.func = " bus ":00.00, Gen3 x8")

static const char *printed;
static struct board_list list;

static int replay(IGNORED struct fake_host *fake, IGNORED const char *const argv[],
		  IGNORED const char *const env[], const char **output, IGNORED const char **errors)
{
	*output = printed ? printed : "";
	return printed ? 1 : -1;
}

static struct fake_host *host_with_sdk(void)
{
	struct fake_host *fake = fake_host_new();

	fake->tool = replay;
	fake_set(fake, "sdk_root", fake_path(fake, "sdk"));
	ck_assert_int_eq(fpgalease_plugin()->init(&fake->host, &fake->state), OK);
	return fake;
}

/* The boards as "ID=HANDLE …". `output` is NULL for an aocl that cannot start. */
static const char *discover(struct fake_host *fake, bool idle, const char *output)
{
	const char *boards = "";

	printed = output;
	fake_forget(fake);
	ck_assert_msg(fpgalease_plugin()->discover(&fake->host, fake->state, idle) == OK, "%s",
		      fake->message);
	for (size_t i = 0; i < fake->board_count; i++)
		boards = fake_text(fake, "%s%s%s=%s", boards, i ? " " : "",
				   fake->boards[i].board.id, fake->boards[i].board.handle);
	return boards;
}

static int health(struct fake_host *fake, size_t board)
{
	fake->runs[0] = '\0';
	printed = "DIAGNOSTIC_PASSED";
	return fpgalease_plugin()->health(&fake->host, fake->state, &fake->boards[board].board);
}

START_TEST(the_old_layout_is_read)
{
	diagnose_parse("aocl diagnose: Running diagnose from /bsp/my board/linux64/libexec\r\n\r\n"
		       "------- acl31 -------\r\nPhys Dev Name  Status   Information\r\n"
		       "aclnalla_pcie31Passed\tnalla_pcie (aclnalla_pcie31)\r\n"
		       "  PCIe dev_id = 2494, bus:slot.func = AF:1f.01, Gen3 x8\r\n"
		       "------- acl4 -------\r\naclnalla_pcie4Failed   Board name not available.",
		       &list);
	ck_assert_uint_eq(list.count, 2);
	ck_assert_int_eq(list.boards[0].alias, 31);
	ck_assert_str_eq(list.boards[0].name, "aclnalla_pcie31");
	ck_assert_str_eq(list.boards[0].model, "nalla_pcie");
	ck_assert_str_eq(list.boards[0].address, "af:1f.1");
	ck_assert_str_eq(list.boards[0].package, "/bsp/my board");
	ck_assert_str_eq(list.boards[1].name, "aclnalla_pcie4");
	ck_assert_str_eq(list.boards[1].model, "");
	ck_assert_str_eq(list.boards[1].address, "");
}
END_TEST

START_TEST(a_row_without_an_alias_of_its_own_is_not_taken)
{
	diagnose_parse("acla10_ref7 Passed x\n" BLOCK(
			       "acl0", "/bsp", "pac_1 Passed x\npac_2 Passed y\n PCIe 05:00.0")
			       BLOCK("acl0", "/bsp", "pac_3 Passed z")
				       BLOCK("acl1", "/bsp", "../mem Passed z"),
		       &list);
	ck_assert_uint_eq(list.count, 1);
	ck_assert_str_eq(list.boards[0].name, "pac_1");
	ck_assert_str_eq(list.boards[0].address, "");
}
END_TEST

START_TEST(a_temperature_is_a_number)
{
	char degrees[16];

	ck_assert(diagnose_temperature("FPGA temperature = 45.7383 degrees C.", degrees, 16));
	ck_assert_str_eq(degrees, "45.7383");
	ck_assert(!diagnose_temperature("FPGA temperature =  NA \n", degrees, 16));
}
END_TEST

START_TEST(only_an_idle_discovery_runs_aocl)
{
	WITH_SDK;

	fake_mknod(fake, "dev/acla10_ref0", 243, 0);
	tree_function(fake, "0001:3b:00.0", 0x2494, "aclpci");
	ck_assert_str_eq(discover(fake, false, ""), "acla10_ref0=acla10_ref0");
	ck_assert_str_eq(fake->runs, "");
	ck_assert_str_eq(discover(fake, true, REFERENCE("acl0", "0", "3b")),
			 "0001:3b:00.0=acla10_ref0");
	ck_assert_str_eq(fake->boards[0].model, "Arria 10 (rev B)");
	ck_assert_int_eq(fake->boards[0].numa_node, 1);

	fake_mknod(fake, "dev/acla10_ref0", 240, 5);
	ck_assert_str_eq(discover(fake, false, ""), "0001:3b:00.0=acla10_ref0");
	ck_assert_str_eq(fake->runs, "");
	ck_assert_str_eq(fake_nodes(fake, 0), "tenant 240:5 acla10_ref0");
}
END_TEST

START_TEST(an_address_in_two_domains_is_no_id)
{
	WITH_SDK;

	fake_mknod(fake, "dev/acla10_ref0", 243, 0);
	tree_function(fake, "0000:3b:00.0", 0x2494, "aclpci");
	tree_function(fake, "0001:3b:00.0", 0x2494, "aclpci");
	ck_assert_str_eq(discover(fake, true, REFERENCE("acl0", "0", "3b")),
			 "acla10_ref0=acla10_ref0");
	ck_assert_int_eq(health(fake, 0), OK);
}
END_TEST

START_TEST(a_board_that_aocl_misses_keeps_its_id_and_loses_its_alias)
{
	WITH_SDK;
	const char *both = "0000:3b:00.0=acla10_ref0 0000:af:00.0=acla10_ref1";

	fake_mknod(fake, "dev/acla10_ref0", 243, 0);
	fake_mknod(fake, "dev/acla10_ref1", 243, 1);
	ck_assert_str_eq(
		discover(fake, true, REFERENCE("acl0", "0", "3b") REFERENCE("acl1", "1", "af")),
		both);
	ck_assert_str_eq(discover(fake, true, NULL), both);
	ck_assert_str_eq(discover(fake, true, REFERENCE("acl0", "1", "af")),
			 "0000:af:00.0=acla10_ref1 0000:3b:00.0=acla10_ref0");
	ck_assert_int_eq(health(fake, 0), OK);
	ck_assert_ptr_nonnull(strstr(fake->runs, "/sdk/bin/aocl diagnose acl0\n"));
	ck_assert_int_eq(health(fake, 1), FPGALEASE_PLUGIN_FAILED);
	ck_assert_str_eq(fake->runs, "");
}
END_TEST

START_TEST(a_dfl_card_is_found_by_its_ports_number)
{
	WITH_SDK;

	tree_card(fake, "0000:3b:00.0", 0);
	tree_card(fake, "0000:af:00.0", 1);
	ck_assert_str_eq(
		discover(fake, true,
			 BLOCK("acl0", "/bsp",
			       "ofs_f400001  Uninitialized  PR slot function not configured")
				 BLOCK("acl1", "/bsp", "pac_f400009  Passed  Gone")),
		"0000:af:00.0=ofs_f400001");
	ck_assert_ptr_nonnull(strstr(fake->log, "acl1 as pac_f400009"));
	ck_assert_str_eq(fake_nodes(fake, 0),
			 "tenant 244:1 dfl-port.1, programming 245:1 dfl-fme.1");
	ck_assert_int_eq(health(fake, 0), OK);
	ck_assert_str_eq(fake->runs, "");
}
END_TEST

START_TEST(a_package_is_named_only_if_all_boards_share_it)
{
	WITH_SDK;

	fake_mknod(fake, "dev/acla10_ref0", 243, 0);
	fake_mknod(fake, "dev/acls10_ref0", 242, 0);
	discover(fake, true,
		 REFERENCE("acl0", "0", "3b") BLOCK("acl1", "/bsp/s10", "acls10_ref0 Passed S"));

	struct fpgalease_board boards[] = { fake->boards[0].board, fake->boards[1].board };
	ck_assert_int_eq(fpgalease_plugin()->environment(&fake->host, fake->state, boards, 2), OK);
	ck_assert_ptr_null(fake_env(fake, "AOCL_BOARD_PACKAGE_ROOT"));
	ck_assert_int_eq(fpgalease_plugin()->environment(&fake->host, fake->state, boards + 1, 1),
			 OK);
	ck_assert_str_eq(fake_env(fake, "AOCL_BOARD_PACKAGE_ROOT"), "/bsp/s10");
}
END_TEST

START_TEST(libraries_that_others_can_change_are_refused)
{
	WITH_SDK;

	fake_write(fake, "sdk/host/linux64/lib/libalteracl.so", "");
	fake->untrusted = true;
	ck_assert_int_eq(fpgalease_plugin()->discover(&fake->host, fake->state, true),
			 FPGALEASE_PLUGIN_FAILED);
	ck_assert_ptr_nonnull(strstr(fake->message, "sdk/host/linux64/lib"));
	ck_assert_str_eq(fake->runs, "");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, the_old_layout_is_read);
	tcase_add_test(tests, a_row_without_an_alias_of_its_own_is_not_taken);
	tcase_add_test(tests, a_temperature_is_a_number);
	tcase_add_test(tests, only_an_idle_discovery_runs_aocl);
	tcase_add_test(tests, an_address_in_two_domains_is_no_id);
	tcase_add_test(tests, a_board_that_aocl_misses_keeps_its_id_and_loses_its_alias);
	tcase_add_test(tests, a_dfl_card_is_found_by_its_ports_number);
	tcase_add_test(tests, a_package_is_named_only_if_all_boards_share_it);
	tcase_add_test(tests, libraries_that_others_can_change_are_refused);
}
