/* SPDX-License-Identifier: Apache-2.0 */
/* What each way of writing a value is read as. */
#include "config_test.h"
#include "paths.h"

#define TWO_BOARDS "allowed=<c 244:0><c 245:1>"

static const struct {
	const char *file, *line;
} readings[] = {
	{ "", "enabled=0" },
	{ "", "state_dir=<" DEFAULT_STATE_DIR ">" },
	{ "", "cgroup_parent=<fpgalease>" },
	{ FPGA "enabled = true", "enabled=1" },
	{ FPGA "ENABLED: Yes", "enabled=1" },
	{ FPGA "\tenabled\t=\t'on'\t# why", "enabled=1" },
	{ FPGA "enabled=1;why", "enabled=1" },
	{ FPGA "enabled = ｔｒｕｅ", "enabled=1" },
	{ "[ FPGA ] ; ours\nenabled = yes", "enabled=1" },
	{ FPGA "; in C:\\\nenabled = true", "enabled=1" },
	{ FPGA "guard = a ; in C:\\\nenabled = true", "enabled=1" },
	{ "[oci]\nallow_env = No", "allow_env=0" },
	{ "[oci]\nruntime = crun", "runtime=<crun>" },
	{ "[oci]\nruntime = bin/crun", "runtime=</etc/site/bin/crun>" },
	{ FPGA "cgroup_version = V2", "cgroup_version=2" },
	{ FPGA "cgroup_parent = a//b/", "cgroup_parent=<a/b>" },
	{ FPGA "guard = /sys/fs/cgroup/a b.slice", "guard=</sys/fs/cgroup/a><b.slice>" },
	{ "", "guard=<auto>" },
	{ FPGA "guard =", "guard=<auto>" },
	{ FPGA "guard = None", "guard=" },
	{ FPGA "guard = AUTO, a\\x2db.slice", "guard=<a\\x2db.slice><auto>" },
	{ FPGA "executor_group = \"domain users\"", "executor_group=<domain users>" },

	{ FPGA "history_size = 010", "history_size=10" },
	{ FPGA "start_timeout = 010", "start_timeout=10000" },
	{ FPGA "start_timeout = .25", "start_timeout=250" },
	{ FPGA "cache_ttl = 300", "cache_ttl=300000" },
	{ FPGA, "cache_ttl=0" },
	{ TYPE "max_lease_time = 0.0001", "max_lease_time=1" },
	{ TYPE "count = 0", "count=0" },
	{ TYPE "count = 2,", "count=2" },
	{ FPGA "cache_size = 4096", "cache_size=4096" },
	{ FPGA "cache_size = 3k", "cache_size=3072" },
	{ FPGA "cache_size = 500 MB", "cache_size=524288000" },
	{ FPGA "cache_size = 1.5GiB", "cache_size=1610612736" },
	{ FPGA "max_image_size = 2T", "max_image_size=2199023255552" },

	{ FPGA "state_dir = /var//lib/./x/", "state_dir=</var/lib/x>" },
	{ FPGA "state_dir = state", "state_dir=</etc/site/state>" },
	{ FPGA "state_dir =", "state_dir=<" DEFAULT_STATE_DIR ">" },
	{ FPGA "state_dir = /srv/my state", "state_dir=</srv/my state>" },
	{ FPGA "state_dir = /srv/a#b%41=c", "state_dir=</srv/a#b%41=c>" },
	{ FPGA "state_dir = \"/srv/a ;b\"; why", "state_dir=</srv/a ;b>" },
	{ FPGA "state_dir = /srv/bob's ; it's big", "state_dir=</srv/bob's>" },
	{ FPGA "state_dir = /srv/x; why", "state_dir=</srv/x>" },
	{ FPGA "state_dir = /srv/x ; \xe9t\xe9", "state_dir=</srv/x>" },
	{ FPGA "state_dir = ‘/srv/lab’s’", "state_dir=</srv/lab’s>" },
	{ FPGA "state_dir = “/srv/labs’ state”", "state_dir=</srv/labs’ state>" },
	{ FPGA "state_dir = \u202a/srv/x\u200b\u00a0# a\u00a0/b\u200bc", "state_dir=</srv/x>" },
	{ FPGA "; why\u2028ena\u00adbled = true", "enabled=1" },
	{ FPGA "ip_proxy = http://[::1]:3128/; why", "ip_proxy=<http://[::1]:3128/>" },
	{ FPGA "ip_proxy = 'proxy:3128'", "ip_proxy=<proxy:3128>" },
	{ FPGA "state_dir = /srv/（图）👨\u200d🔬", "state_dir=</srv/（图）👨\u200d🔬>" },
	{ FPGA "ip_repository = /a /b, c,", "ip_repository=</a></b></etc/site/c>" },
	{ FPGA "ip_repository = \"/a b\" /c#d", "ip_repository=</a b></c#d>" },
	{ FPGA "ip_repository = \"/a, http://h:80 /b\"", "ip_repository=</a><http://h:80></b>" },
	{ FPGA "ip_repository = HTTPS://[::1]:8/A@b", "ip_repository=<https://[::1]:8/A@b>" },
	{ FPGA "ip_repository = http://h # ask ops@h", "ip_repository=<http://h>" },
	{ FPGA "ip_trusted_keys = a,b", "ip_trusted_keys=</etc/site/a></etc/site/b>" },
	{ FPGA "ip_repository =\n  /a,\n  https://h", "ip_repository=</a><https://h>" },

	{ "[ Type . Mcp ]\nplugin = sim", "type=<Mcp>" },
	{ TYPE, "plugin=<" DEFAULT_PLUGIN_DIR "/sim.so>" },
	{ TYPE FPGA "plugin_dir = /p", "plugin=</p/sim.so>" },
	{ FPGA "plugin_dir = /p\n[type.A]\nplugin = SIM.so", "plugin=</p/sim.so>" },
	{ "[type.A]\nplugin = ./My.so", "plugin=</etc/site/My.so>" },
	{ TYPE "scrub = Always", "scrub=1" },
	{ TYPE "scrub = \"never\"; not shared", "scrub=2" },
	{ TYPE "scrub = Between-Users", "scrub=0" },
	{ TYPE "scrub = wipe {board}\nscrub = always", "scrub=1" },
	{ TYPE "scrub = always\nscrub = /bin/wipe", "scrub=</bin/wipe>" },
	{ TYPE "allow_users = \"alice bob\", 1000", "allow_users=<alice><bob><1000>" },
	{ TYPE "allow_users = alice，bob ; for now", "allow_users=<alice><bob>" },
	{ TYPE "allow_groups = \"domain users\" b", "allow_groups=<domain users><b>" },
	{ TYPE "allow_images = a+b GEMM-[12]*", "allow_images=<a+b><GEMM-[12]*>" },

	{ TYPE "allowed = AUTO", "allowed=" },
	{ TYPE "allowed = 244:0,245:1", TWO_BOARDS },
	{ TYPE "allowed:244:0 245:1", TWO_BOARDS },
	{ TYPE "allowed = , 0244:00 ,, 245 : 1 ,", TWO_BOARDS },
	{ TYPE "allowed = \"244:0, 245:1\"", TWO_BOARDS },
	{ TYPE "allowed = '244:0', “245:1”", TWO_BOARDS },
	{ TYPE "allowed = 244：0，245：1", TWO_BOARDS },
	{ TYPE "allowed = 244:0, 245:1; both", TWO_BOARDS },
	{ TYPE "allowed = 244:0, 245:1#both", TWO_BOARDS },
	{ TYPE "allowed = 244:0, 245:1 ; 246:0 is broken", TWO_BOARDS },
	{ TYPE "allowed = 244:0, 245:1 # 246:0", TWO_BOARDS },
	{ TYPE "allowed = 244:0, ; left\n; right:\n245:1\ncount = 1", TWO_BOARDS },
	{ TYPE "allowed = 244:0 \\\n 245:1", TWO_BOARDS },
	{ TYPE "allowed = 244:0, 245:1,\n    count = 1", TWO_BOARDS },
	{ TYPE "allowed = 4095:1048575", "allowed=<c 4095:1048575>" },
	{ TYPE "allowed = 1:2 + 1:3+/dev//a 1:4", "allowed=<c 1:2+c 1:3+path /dev/a><c 1:4>" },
	{ TYPE "allowed = 0+/dev/a /dev/b*", "allowed=<id 0+path /dev/a><path /dev/b*>" },
	{ TYPE "allowed = /dev/a\\+b+/dev/c\\x20d + e",
	  "allowed=<path /dev/a+b+path /dev/c\\x20d+id e>" },
	{ TYPE "allowed = /dev/a[0-3]\u00a0/dev/b[0-9a-f], c",
	  "allowed=<path /dev/a[0-3]><path /dev/b[0-9a-f]><id c>" },
	{ TYPE "allowed = 0000:3B:00.0, 03:00.1", "allowed=<id 0000:3b:00.0><id 0000:03:00.1>" },
	{ TYPE "allowed = 1-2.3 1-2:1.0 210319A", "allowed=<id 1-2.3><id 1-2:1.0><id 210319A>" },
	{ TYPE "allowed = lab:3121 10.0.0.1:2542", "allowed=<id lab:3121><id 10.0.0.1:2542>" },

	{ TYPE "Program = tool --flag \"a b\" {image}", "program=<tool --flag \"a b\" {image}>" },
	{ TYPE "program = \"/my tool\" \"{image}\"", "program=<\"/my tool\" \"{image}\">" },
	{ TYPE "program = \"tool {image}\" ; why", "program=<tool {image}>" },
	{ TYPE "program = 'tool \"a b\"'", "program=<tool \"a b\">" },
	{ TYPE "program = \"tool \"a b\" c\"", "program=<tool \"a b\" c>" },
	{ TYPE "program = \"tool \\\"a ; b\\\"\"", "program=<tool \"a ; b\">" },
	{ TYPE "program = sh -c 'a ; b # c' # why", "program=<sh -c 'a ; b # c'>" },
	{ TYPE "program = pgm -o p;{image}#1 a\\ b", "program=<pgm -o p;{image}#1 a\\ b>" },
	{ TYPE "program = dd \\\n  if={image}", "program=<dd  if={image}>" },
	{ TYPE "program = /bin/x\u00a0--a\u00a0“b c”", "program=</bin/x --a \"b c\">" },
	{ TYPE "program = scp ssh://me@h/a me@h:b", "program=<scp ssh://me@h/a me@h:b>" },
	{ TYPE "program_ms = 5; slow", "program_ms=<5>" },
	{ TYPE "initial_ip = ; none", "initial_ip=<>" },
};

START_TEST(each_form_gives_its_value)
{
	AUTO_FREE char *description = describe_bytes(readings[_i].file, strlen(readings[_i].file));
	char line[512];

	TEXT_FORMAT(line, "\n%s\n", readings[_i].line);
	ck_assert_msg(strstr(description, line), "no%sfor:\n%s\nin:%s", line, readings[_i].file,
		      description);
}
END_TEST

/* iniparser would cut a value at 1,024 bytes, or at one of these characters. */
START_TEST(long_values_come_back_whole)
{
	static const char alphabet[] = "ab01%\\=[]/ ;#\"";
	char value[5000], file[5100];
	uint64_t seed = _i;
	size_t length = 1 + random_below(&seed, sizeof(value) - 1);
	struct config *config;
	struct error err;

	for (size_t i = 0; i < length; i++)
		value[i] = alphabet[random_below(&seed, strlen(alphabet))];
	value[length] = '\0';
	TEXT_FORMAT(file, TYPE "key = '%s'", value);
	ck_assert_msg(config_parse(PATH, file, strlen(file), &config, &err) == 0, "%s",
		      err.message);
	ck_assert(text_equal(config_find_setting(&config->types[0], "key")->value, value));
	config_free(config);
}
END_TEST

START_TEST(lookups_ignore_case_and_keep_lines)
{
	const char file[] = "\r\n[type.Mcp]\r\n;\r\nplugin = SIM\r\nallowed = 1:1\r\nKey = V\r\n";
	struct config *config;
	struct error err;

	ck_assert_int_eq(config_parse(PATH, file, strlen(file), &config, &err), 0);

	const struct type_config *type = config_find_type(config, "MCP");

	ck_assert_ptr_null(config_find_type(config, "MC"));
	ck_assert_str_eq(type->plugin, "SIM");
	ck_assert(type->line == 2 && type->plugin_line == 4 && type->allowed_line == 5);
	ck_assert_str_eq(config_find_setting(type, "key")->value, "V");
	ck_assert_uint_eq(config_find_setting(type, "key")->line, 6);
	ck_assert_ptr_null(config_find_setting(type, "plugin"));
	config_free(config);
}
END_TEST

void add_value_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_form_gives_its_value, 0, COUNT_OF(readings));
	tcase_add_loop_test(tests, long_values_come_back_whole, 0, 20);
	tcase_add_test(tests, lookups_ignore_case_and_keep_lines);
}
