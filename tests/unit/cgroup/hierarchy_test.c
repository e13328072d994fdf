/* SPDX-License-Identifier: Apache-2.0 */
#include "cgroup/hierarchy.h"
#include "support/unit.h"
#include "util/process.h"

#include <string.h>

#define ROOT "23 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw\n"
#define V1_AT(root, point, options, controllers)                                                   \
	"37 32 0:34 " root " " point " " options                                                   \
	" shared:9 master:2 - cgroup cgroup rw," controllers "\n"
#define V2_AT(root, point) "42 32 0:39 " root " " point " rw - cgroup2 cgroup2 rw,nsdelegate\n"
#define DEVICES V1_AT("/", "/sys/fs/cgroup/devices", "rw", "devices")
#define CPU V1_AT("/", "/sys/fs/cgroup/cpu", "rw", "cpu,cpuacct")
#define UNIFIED V2_AT("/", "/sys/fs/cgroup/unified")

static struct error err;

static FILE *as_file(const char *text)
{
	return fmemopen((void *)text, strlen(text), "r");
}

static const struct {
	const char *table;
	enum cgroup_version wanted, version;
	const char *mount_or_refusal, *root;
} tables[] = {
	{ ROOT DEVICES, CGROUP_AUTO, CGROUP_V1, "/sys/fs/cgroup/devices", "/" },
	{ ROOT UNIFIED CPU DEVICES, CGROUP_AUTO, CGROUP_V1, "/sys/fs/cgroup/devices", "/" },
	{ ROOT UNIFIED CPU DEVICES, CGROUP_V2, CGROUP_V2, "/sys/fs/cgroup/unified", "/" },
	{ ROOT CPU UNIFIED, CGROUP_AUTO, CGROUP_V2, "/sys/fs/cgroup/unified", "/" },
	{ ROOT V2_AT("/", "/sys/fs/cgroup"), CGROUP_AUTO, CGROUP_V2, "/sys/fs/cgroup", "/" },
	{ ROOT, CGROUP_AUTO, 0, "devices controller nor cgroup2 is mounted" },
	{ ROOT UNIFIED CPU, CGROUP_V1, 0, "devices controller, which is not mounted" },
	{ ROOT DEVICES, CGROUP_V2, 0, "cgroup2, which is not mounted" },
	{ V1_AT("/", "/devices", "rw", "name=devices"), CGROUP_AUTO, 0, "neither" },
	{ V1_AT("/", "/both", "rw", "devices,freezer"), CGROUP_AUTO, CGROUP_V1, "/both", "/" },
	{ V2_AT("/a\\134b", "/my\\040cgroups\\011"), CGROUP_AUTO, CGROUP_V2, "/my cgroups\t",
	  "/a\\b" },
	{ V2_AT("/docker/c0", "/part") UNIFIED, CGROUP_AUTO, CGROUP_V2, "/sys/fs/cgroup/unified",
	  "/" },
	{ UNIFIED V2_AT("/c0", "/sys/fs/cgroup/unified"), CGROUP_AUTO, CGROUP_V2,
	  "/sys/fs/cgroup/unified", "/c0" },
	{ V2_AT("/..", "/host") V2_AT("/inner", "/own"), CGROUP_AUTO, CGROUP_V2, "/own", "/inner" },
	{ V1_AT("/", "/ro", "ro,nosuid", "devices") DEVICES, CGROUP_V1, CGROUP_V1,
	  "/sys/fs/cgroup/devices", "/" },
	{ V2_AT("/c0//deleted", "/stale") "cut short\n\n", CGROUP_AUTO, 0, "neither" },
};

START_TEST(chooses_from_a_mount_table)
{
	AUTO_FCLOSE FILE *table = as_file(tables[_i].table);
	struct hierarchy found;

	if (hierarchy_choose(table, NULL, tables[_i].wanted, &found, &err) < 0) {
		ck_assert_msg(!tables[_i].version &&
				      strstr(err.message, tables[_i].mount_or_refusal),
			      "%s", err.message);
		return;
	}
	ck_assert_int_eq(found.version, tables[_i].version);
	ck_assert_str_eq(found.mount, tables[_i].mount_or_refusal);
	ck_assert_str_eq(found.root, tables[_i].root);
}
END_TEST

static bool is_not_hidden(const char *mount, UNUSED dev_t device)
{
	return !text_starts_with(mount, "/hidden");
}

START_TEST(reads_past_long_tables_long_lines_and_hidden_mounts)
{
	AUTO_FCLOSE FILE *table = tmpfile();
	struct hierarchy found;

	fputs(V1_AT("/", "/hidden", "rw", "devices"), table);
	for (int i = 0; i < 20000; i++)
		fprintf(table, "%d 23 0:50 / /c%d rw - overlay overlay lowerdir=%0*d\n", i, i,
			i ? 1 : 100000, 0);
	fprintf(table, V2_AT("/", "/%0*d"), 2 * CGROUP_PATH_SIZE, 0);
	fputs(UNIFIED, table);
	rewind(table);
	ck_assert_int_eq(hierarchy_choose(table, is_not_hidden, CGROUP_AUTO, &found, &err), 0);
	ck_assert_str_eq(found.mount, "/sys/fs/cgroup/unified");
}
END_TEST

static const struct {
	struct hierarchy hierarchy;
	const char *membership, *path;
} places[] = {
	{ { CGROUP_V1, "/m", "/" }, "6:name=devices:/no\n5:cpu,devices:/a:b\n0::/no\n", "/m/a:b" },
	{ { CGROUP_V2, "/m", "/" }, "5:devices:/no\n0::/\n", "/m" },
	{ { CGROUP_V2, "/m", "/docker/c0" }, "0::/docker/c0/job\n", "/m/job" },
	{ { CGROUP_V2, "/m", "/docker/c0" }, "0::/docker/c0\n", "/m" },
	{ { CGROUP_V2, "/m", "/.." }, "0::/../job\n", "/m/job" },
	{ { CGROUP_V2, "/m", "/docker/c0" }, "0::/docker/c01\n", NULL },
	{ { CGROUP_V2, "/m", "/" }, "0::/../outside\n", NULL },
	{ { CGROUP_V1, "/m", "/" }, "0::/\n", NULL },
};

START_TEST(places_a_process_beneath_the_mount)
{
	AUTO_FCLOSE FILE *membership = as_file(places[_i].membership);
	const struct hierarchy *hierarchy = &places[_i].hierarchy;
	const char *controller = hierarchy->version == CGROUP_V1 ? "devices" : "";
	char name[PATH_MAX], path[CGROUP_PATH_SIZE];
	bool placed = process_cgroup_parse(membership, controller, name) == 0 &&
		      hierarchy_place(hierarchy, name, path, &err) == 0;

	ck_assert_pstr_eq(placed ? path : NULL, places[_i].path);
}
END_TEST

static const char *const locations[][2] = {
	{ "fpgalease", "/m/fpgalease" },
	{ "./a//b/", "/m/a/b" },
	{ "/m/a/", "/m/a" },
	{ "/m", "/m" },
	{ "a/../../etc", NULL },
	{ "/mm/a", NULL },
	{ "/etc", NULL },
};

START_TEST(locates_a_configured_cgroup)
{
	const struct hierarchy hierarchy = { CGROUP_V2, "/m", "/" };
	char path[CGROUP_PATH_SIZE];

	ck_assert_pstr_eq(cgroup_locate(&hierarchy, locations[_i][0], path, &err) < 0 ? NULL : path,
			  locations[_i][1]);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, chooses_from_a_mount_table, 0, COUNT_OF(tables));
	tcase_add_test(tests, reads_past_long_tables_long_lines_and_hidden_mounts);
	tcase_add_loop_test(tests, places_a_process_beneath_the_mount, 0, COUNT_OF(places));
	tcase_add_loop_test(tests, locates_a_configured_cgroup, 0, COUNT_OF(locations));
}
