/* SPDX-License-Identifier: Apache-2.0 */
#include "common/bytes.h"
#include "common/memo.h"
#include "common/nodes.h"
#include "common/sysfs.h"
#include "common/words.h"
#include "support/unit.h"
#include "unit/plugins/fake_host.h"

#include <fcntl.h>
#include <sys/stat.h>

#define WITH_HOST SCOPED(fake_host_free) struct fake_host *fake = fake_host_new()

START_TEST(uuids_compare_whatever_their_spelling)
{
	char uuid[UUID_SIZE];

	ck_assert(uuid_normalize(uuid, "F64E598BEA11517FA28E7BC65D885104"));
	ck_assert_str_eq(uuid, "f64e598b-ea11-517f-a28e-7bc65d885104");
	ck_assert(uuid_normalize(uuid, uuid));
	ck_assert_str_eq(uuid, "f64e598b-ea11-517f-a28e-7bc65d885104");
	ck_assert(!uuid_is_zero(uuid));
	ck_assert(!uuid_normalize(uuid, "f64e598bea11517fa28e7bc65d88510"));
	ck_assert(!uuid_normalize(uuid, "f64e598bea11517fa28e7bc65d8851040"));
	ck_assert(!uuid_normalize(uuid, "g64e598bea11517fa28e7bc65d885104"));
	uuid_format(uuid, (uint8_t[16]){ 0 });
	ck_assert(uuid_is_zero(uuid));
}
END_TEST

START_TEST(numbers_are_strict)
{
	static const char *const bad[] = { "", "0x", "-1", " 1", "2x", "18446744073709551616" };
	uint64_t value;

	ck_assert(string_to_number("010", &value) && value == 10);
	ck_assert(string_to_number("0xBcce", &value) && value == 0xbcce);
	for (size_t i = 0; i < LENGTH(bad); i++)
		ck_assert_msg(!string_to_number(bad[i], &value), "took %s", bad[i]);
}
END_TEST

START_TEST(attributes_are_trimmed_and_never_created)
{
	WITH_HOST;
	char value[16];

	fake_write_bytes(fake, "a", " 244:0\n\0\0junk", 13);
	ck_assert_int_eq(sysfs_read(fake->root, "a", value, sizeof(value)), 0);
	ck_assert_str_eq(value, "244:0");
	ck_assert_int_eq(sysfs_write(fake->root, "a", "1"), 0);
	ck_assert_str_eq(fake_read(fake, "a"), "1");
	ck_assert(sysfs_write(fake->root, "b", "1") < 0 && errno == ENOENT);
}
END_TEST

START_TEST(listings_are_in_natural_order)
{
	WITH_HOST;
	SCOPED(listing_done) struct listing found = { 0 };
	const char *dir = fake_path(fake, "[odd]");

	fake_write(fake, "[odd]/r10/x/dev", "");
	fake_write(fake, "[odd]/r2/x/dev", "");
	fake_write(fake, "[odd]/r3/x/other", "");
	fake_write(fake, "[odd]/r4", "");
	ck_assert_int_eq(listing_read(&found, dir, "r*/*/dev"), 0);
	ck_assert_int_eq(listing_read(&found, dir, "missing/*"), 0);
	ck_assert_uint_eq(found.count, 2);
	ck_assert_str_eq(found.paths[0], fake_path(fake, "[odd]/r2/x/dev"));
	ck_assert_str_eq(found.paths[1], fake_path(fake, "[odd]/r10/x/dev"));

	fake_link(fake, "[odd]/r5", "[odd]/r5");
	ck_assert_int_eq(listing_read(&found, dir, "r*/*/dev"), -1);
}
END_TEST

START_TEST(the_nearest_pci_function_is_found)
{
	WITH_HOST;
	struct pci_function pci;

	fake_write(fake, "sys/0000:3a:00.0/0000:3b:00.1/vendor", "0x8086\n");
	fake_write(fake, "sys/0000:3a:00.0/0000:3b:00.1/numa_node", "-1\n");
	const char *link = fake_link(fake, "sys/class/x", "sys/0000:3a:00.0/0000:3b:00.1/a/b/");
	ck_assert_int_eq(pci_function_of(link, &pci), 0);
	ck_assert_str_eq(pci.address, "0000:3b:00.1");
	ck_assert(pci.vendor == 0x8086 && pci.numa_node == -1);

	fake_write(fake, "sys/0000:3a:00.0/0000:3b:00.1/numa_node", "1\n");
	ck_assert(pci_function_of(link, &pci) == 0 && pci.numa_node == 1);
	ck_assert(pci_function_of(fake->root, &pci) < 0 && errno == ENODEV);
}
END_TEST

START_TEST(the_hottest_sensor_is_reported)
{
	WITH_HOST;

	hwmon_report_temperature(&fake->host, fake->root, "hwmon*");
	ck_assert_ptr_null(fake_fact(fake, "temperature_c"));
	fake_write(fake, "hwmon1/temp1_input", "41000\n");
	fake_write(fake, "hwmon2/temp3_input", "54400\n");
	hwmon_report_temperature(&fake->host, fake->root, "hwmon*");
	ck_assert_str_eq(fake_fact(fake, "temperature_c"), "54.4");
}
END_TEST

START_TEST(nodes_come_from_sysfs_and_open_only_as_themselves)
{
	WITH_HOST;
	struct roots roots;

	ck_assert_int_eq(setting_roots(&fake->host, &roots), 0);
	fake_write(fake, "sys/a/dev", "226:128\n");
	fake_write(fake, "sys/a/uevent", "MAJOR=226\nDEVNAME=dri/renderD128\nDEVTYPE=drm\n");
	fake_write(fake, "sys/b/dev", "244:1\n");
	fake_write(fake, "sys/c/name", "");
	fake->host.add_board(&fake->host, "x", NULL, -1, NULL);
	ck_assert_int_eq(
		node_add_matching(&fake->host, &roots, roots.sysfs, "*", FPGALEASE_NODE_TENANT), 0);
	ck_assert_int_eq(node_add_path(&fake->host, "/dev/null", FPGALEASE_NODE_SHARED), 0);
	ck_assert_str_eq(fake_nodes(fake, 0),
			 "tenant 226:128 dri/renderD128, tenant 244:1 b, shared 1:3 /dev/null");

	struct fpgalease_node node = fake->boards[0].board.nodes[2];
	SCOPED_FD int fd = node_open(&node, O_RDWR);
	ck_assert_int_ge(fd, 0);
	node.minor++;
	ck_assert(node_open(&node, O_RDWR) < 0 && errno == ENODEV);

	fake_write(fake, "sys/b/dev", "244\n");
	ck_assert_int_eq(
		node_add_matching(&fake->host, &roots, roots.sysfs, "b", FPGALEASE_NODE_TENANT),
		-1);
}
END_TEST

START_TEST(reads_stay_inside_the_image)
{
	WITH_HOST;
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	struct bytes part;
	uint64_t value;
	char text[8];

	ck_assert_int_eq(bytes_map(&fake->host, fake_write(fake, "i", "\1\2ab\n"), &file), 0);
	ck_assert(bytes_le(file, 0, 2, &value) && value == 0x201);
	ck_assert(bytes_be(file, 0, 2, &value) && value == 0x102);
	ck_assert(!bytes_le(file, 2, 4, &value));
	ck_assert(!bytes_slice(file, 2, UINT64_MAX, &part));
	ck_assert(!bytes_rest(file, 6, &part));
	ck_assert(bytes_text(file, text, sizeof(text)));
	ck_assert_str_eq(text, "??ab");
	ck_assert(!bytes_text(file, text, 4));

	ck_assert_int_eq(mkfifo(fake_path(fake, "fifo"), 0600), 0);
	ck_assert_int_eq(bytes_map(&fake->host, fake_path(fake, "fifo"), &part),
			 FPGALEASE_PLUGIN_BAD_IMAGE);
}
END_TEST

START_TEST(bad_settings_name_their_key)
{
	WITH_HOST;
	struct roots roots;
	uint64_t number = 7;
	int choice = 0;

	ck_assert(setting_number(&fake->host, "n", 1, 9, &number) == 0 && number == 7);
	fake_set(fake, "n", "10");
	ck_assert_int_eq(setting_number(&fake->host, "n", 1, 9, &number),
			 FPGALEASE_PLUGIN_BAD_SETTING);
	fake_set(fake, "on", "Yes");
	ck_assert(
		!setting_choice(&fake->host, "on", (const char *[]){ "no", "yes", NULL }, &choice));
	ck_assert_int_eq(choice, 1);
	ck_assert(setting_choice(&fake->host, "on", (const char *[]){ "a", "b", NULL }, &choice));
	ck_assert_str_eq(fake->message, "on: \"Yes\" is unknown; write one of a, b");
	fake_set(fake, "dev_root", "dev");
	ck_assert_int_eq(setting_roots(&fake->host, &roots), FPGALEASE_PLUGIN_BAD_SETTING);
}
END_TEST

START_TEST(memos_are_whole_or_absent)
{
	WITH_HOST;
	char text[8];

	ck_assert(!memo_read(&fake->host, "usb/1", text, sizeof(text)));
	ck_assert_int_eq(memo_write(&fake->host, "usb/1", "first\n"), 0);
	ck_assert(memo_read(&fake->host, "usb/1", text, sizeof(text)));
	ck_assert_str_eq(text, "first\n");
	ck_assert_int_eq(memo_write(&fake->host, "usb/1", "too long"), 0);
	ck_assert(!memo_read(&fake->host, "usb/1", text, sizeof(text)) && !text[0]);
	ck_assert_int_eq(memo_remove(&fake->host, "usb/1"), 0);
	ck_assert_int_eq(memo_remove(&fake->host, "usb/1"), 0);
	ck_assert_ptr_null(fake_read(fake, "state/usb%1"));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, uuids_compare_whatever_their_spelling);
	tcase_add_test(tests, numbers_are_strict);
	tcase_add_test(tests, attributes_are_trimmed_and_never_created);
	tcase_add_test(tests, listings_are_in_natural_order);
	tcase_add_test(tests, the_nearest_pci_function_is_found);
	tcase_add_test(tests, the_hottest_sensor_is_reported);
	tcase_add_test(tests, nodes_come_from_sysfs_and_open_only_as_themselves);
	tcase_add_test(tests, reads_stay_inside_the_image);
	tcase_add_test(tests, bad_settings_name_their_key);
	tcase_add_test(tests, memos_are_whole_or_absent);
}
