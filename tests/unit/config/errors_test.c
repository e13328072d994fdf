/* SPDX-License-Identifier: Apache-2.0 */
/* Mistakes, and files that could mean two things. hunter2 must never be shown. */
#include "config_test.h"

#define OTHER_TYPE "\n[type.B]\nplugin = sim\n"

static const struct {
	const char *file, *start, *part;
} mistakes[] = {
	{ "enabled = true", "1: enabled: ", "no section" },
	{ "[fpga", "1: ", "no closing ]" },
	{ "[fpga] enabled = true", "1: ", "line of its own" },
	{ "[fgpa]", "1: ", "did you mean [fpga]?" },
	{ "[tpye.Mcp]", "1: ", "did you mean [type.Mcp]?" },
	{ "[type Mcp]", "1: ", "did you mean [type.Mcp]?" },
	{ "[type]", "1: ", "did you mean [type.NAME]?" },
	{ "[general]", "1: ", "[type.NAME] and [board.ID]" },
	{ "[type.a b]", "1: ", "no valid name" },
	{ "[type.]", "1: ", "no valid name" },
	{ TYPE "[TYPE.a]", "3: ", "already on line 1" },
	{ FPGA "enabled true", "2: enabled: ", "KEY = VALUE" },
	{ FPGA "= true", "2: ", "KEY = VALUE" },
	{ FPGA "enabled = no\nEnabled = yes", "3: enabled: ", "already set on line 2" },
	{ TYPE "scrub = always\nscrub = never", "4: scrub: ", "already set on line 3" },
	{ FPGA "enabeld = true", "2: enabeld: ", "did you mean enabled?" },
	{ FPGA "state-dir = /a", "2: state-dir: ", "did you mean state_dir?" },
	{ FPGA "repository = /a", "2: repository: ", "did you mean ip_repository?" },
	{ FPGA "allowed = 1:1", "2: allowed: ", "move it to [type.NAME]" },
	{ "[type.A]\nallowed = 1:1", "1: plugin: ", "names no plugin" },
	{ "[type.A]\nplugin =", "1: plugin: ", "names no plugin" },
	{ "[type.A]\nplugn = sim", "2: plugn: ", "did you mean plugin?" },
	{ "[type.A]\nplugin = sim dfl", "2: plugin: ", "one plugin" },

	{ FPGA "enabled = ture", "2: enabled: ", "true or false" },
	{ FPGA "enabled = true|yes", "2: enabled: ", "true or false" },
	{ FPGA "enabled =", "2: enabled: ", "no value" },
	{ FPGA "cgroup_version = v3", "2: cgroup_version: ", "auto, v1 or v2" },
	{ TYPE "scrub = allways", "3: scrub: ", "always, between-users or never" },
	{ TYPE "scrub_ip = ../x", "3: scrub_ip: ", "an IP id" },
	{ TYPE "count = abc", "3: count: ", "\"abc\"" },
	{ TYPE "count = 2x", "3: count: ", "\"2x\"" },
	{ TYPE "count = -1", "3: count: ", "\"-1\"" },
	{ TYPE "count = 0x2", "3: count: ", "\"0x2\"" },
	{ TYPE "count = 1;2", "3: count: ", "\"1;2\"" },
	{ FPGA "history_size = 4294967297", "2: history_size: ", "whole number" },
	{ FPGA "start_timeout = 10min", "2: start_timeout: ", "seconds" },
	{ FPGA "start_timeout = 1,5", "2: start_timeout: ", "seconds" },
	{ TYPE "program_timeout = 0", "3: program_timeout: ", "above 0" },
	{ FPGA "cache_size = 1.5", "2: cache_size: ", "K, M, G or T" },
	{ FPGA "cache_size = 2x", "2: cache_size: ", "K, M, G or T" },
	{ FPGA "cache_size = G", "2: cache_size: ", "K, M, G or T" },
	{ FPGA "cache_size = 16777217T", "2: cache_size: ", "K, M, G or T" },

	{ FPGA "state_dir = /a;b", "2: state_dir: ", "could start a comment" },
	{ FPGA "state_dir = /a // why", "2: state_dir: ", "starts no comment" },
	{ FPGA "state_dir = \"/a", "2: state_dir: ", "quote" },
	{ FPGA "state_dir = ~/a", "2: state_dir: ", "nothing is expanded" },
	{ FPGA "state_dir = /a\033[0m", "2: state_dir: ", "control character 0x1b" },
	{ FPGA "state_dir = /a\\\nenabled = true", "2: state_dir: ", "ends in \\" },
	{ FPGA "state_dir = /srv/\xe9t\xe9", "2: state_dir: ", "save the file as UTF-8" },
	{ FPGA "\xa0state_dir = /a", "2: ", "save the file as UTF-8" },
	{ FPGA "state_dir = /a\u00a0b", "2: state_dir: ", "no-break" },
	{ FPGA "state_dir = \"/a\u200bb\"", "2: state_dir: ", "invisible" },
	{ FPGA "state_dir = /a\u2011b", "2: state_dir: ", "hyphen" },
	{ FPGA "state_dir = /a b\u00a0c", "2: state_dir: ", "no-break" },
	{ FPGA "state_dir = \"/a ‘b’ c\"", "2: state_dir: ", "curly quote" },
	{ FPGA "ip_repository = /a,b", "2: ip_repository: ", "quote the path" },
	{ TYPE "allowed = /dev/a\\\n/dev/b", "4: allowed: ", "indent it" },
	{ FPGA "state_dir = /a“b", "2: state_dir: ", "curly quote" },
	{ FPGA "ip_repository = file:///a%20b", "2: ip_repository: ", "http(s)://HOST" },
	{ TYPE "scrub = between users", "3: scrub: ", "between-users" },
	{ TYPE "[type.A:plugin]", "3: ", "no valid name" },
	{ TYPE "[]\nplugin = dfl", "3: ", "unknown section" },
	{ TYPE "[type . a]", "3: ", "already on line 1" },
	{ FPGA "guard = a.slice ; b.slice", "2: guard: ", "could start a comment" },
	{ TYPE "allow_images = *, !secret", "3: allow_images: ", "excludes nothing" },
	{ TYPE "allow_images = v[1-12]", "3: allow_images: ", "one character" },
	{ TYPE "allow_images = v[1,2]", "3: allow_images: ", "no closing ]" },
	{ FPGA "cgroup_parent = a/../..", "2: cgroup_parent: ", ".." },
	{ FPGA "guard = /a ; /b", "2: guard: ", "could start a comment" },
	{ FPGA "guard = none, a", "2: guard: ", "cannot be mixed" },
	{ FPGA "guard = true", "2: guard: ", "auto, none" },
	{ FPGA "guard = user.slice/user-*.slice", "2: guard: ", "in full" },
	{ FPGA "guard = \"a b\"", "2: guard: ", "commas" },
	{ FPGA "ip_repository = /my images", "2: ip_repository: ", "quote the path" },
	{ FPGA "ip_repository = /a;/b", "2: ip_repository: ", "could start a comment" },
	{ FPGA "ip_repository = /a, ftp://h", "2: ip_repository: ", "item 2" },
	{ FPGA "ip_repository = https:/h", "2: ip_repository: ", "https://" },
	{ TYPE "allow_users =", "3: allow_users: ", "all or none" },
	{ TYPE "allow_users = alice; bob", "3: allow_users: ", "could start a comment" },
	{ TYPE "allow_users = *", "3: allow_users: ", "remove the line" },
	{ TYPE "allow_images = a/b", "3: allow_images: ", "IP ids" },
	{ TYPE "program = stop; load {image}", "3: program: ", "could start a comment" },
	{ TYPE "program = stop it; load", "3: program: ", "could start a comment" },
	{ TYPE "fail_program = 1:1; 1:2", "3: fail_program: ", "could start a comment" },

	{ FPGA "ip_repository = https://me:hunter2@h/x", "2: ip_repository: ", "ip_credentials" },
	{ FPGA "ip_repository = /a, https://hunter2@h", "2: ip_repository: ", "ip_credentials" },
	{ FPGA "ip_repository = https://me:a/, hunter2@h", "2: ip_repository: ", "ip_credentials" },
	{ FPGA "ip_repository = https://me:hunter2 #@h", "2: ip_repository: ", "ip_credentials" },
	{ FPGA "ip_repository = https://h?token=hunter2", "2: ip_repository: ", "ip_credentials" },
	{ FPGA "ip_repository = me:hunter2@h/x", "2: ip_repository: ", "no address" },
	{ FPGA "ip_repository = /a\n https://me:hunter2@h", "3: ip_repository: ", "KEY = VALUE" },
	{ FPGA "ip_repo = https://me:hunter2@h", "2: ip_repo: ", "ip_repository" },
	{ FPGA "ip_credentials = https://me:hunter2@h", "2: ip_credentials: ", "path of a file" },
	{ FPGA "state_dir = https://me:hunter2@h", "2: state_dir: ", "plain path" },
	{ FPGA "ip_credentials = me:hunter2", "2: ip_credentials: ", "path of a file" },
	{ FPGA "ip_proxy = http://me:hunter2@h:1", "2: ip_proxy: ", "ip_credentials" },
	{ FPGA "ip_proxy = me:hunter2@h", "2: ip_proxy: ", "ip_credentials" },
	{ FPGA "ip_proxy = http://me:hunter2 #@h", "2: ip_proxy: ", "ip_credentials" },
	{ TYPE "program = curl ftp://me:hunter2@h/x", "3: program: ", "password" },
	{ TYPE "bmc_password = hunter2", "3: bmc_password: ", "password" },

	{ TYPE "allowed = /dev/a+b", "3: allowed: ", "the +" },
	{ TYPE "allowed = /dev/a,b", "3: allowed: ", "comma and a space" },
	{ TYPE "allowed = \"/dev/a b\"", "3: allowed: ", "comma and a space" },
	{ TYPE "allowed = /dev/bob's", "3: allowed: ", "comma and a space" },
	{ TYPE "allowed = 120:0 to 120:3", "3: allowed: ", "comma and a space" },
	{ TYPE "allowed = c 120:0", "3: allowed: ", "comma and a space" },
	{ TYPE "allowed = 120:0-3", "3: allowed: ", "not a device number" },
	{ TYPE "allowed = 120-123:0", "3: allowed: ", "not a device number" },
	{ TYPE "allowed = /dev/a{0..3}", "3: allowed: ", "not expanded" },
	{ TYPE "allowed = /dev/a{0,1}", "3: allowed: ", "not expanded" },
	{ TYPE "allowed = /dev/**/a", "3: allowed: ", "not expanded" },
	{ TYPE "allowed = /dev/a[10-15]", "3: allowed: ", "one character" },
	{ TYPE "allowed = /dev/a[3-0]", "3: allowed: ", "one character" },
	{ TYPE "allowed = /dev/a[0..3]", "3: allowed: ", "one character" },
	{ TYPE "allowed = /dev/a[0,1]", "3: allowed: ", "no closing ]" },
	{ TYPE "allowed = /dev/a\\ b", "3: allowed: ", "escapes nothing" },
	{ TYPE "allowed = /dev/a–b", "3: allowed: ", "typographic" },
	{ TYPE "allowed = /dev/a１", "3: allowed: ", "full-width" },
	{ TYPE "allowed = dev/a", "3: allowed: ", "absolute path" },
	{ TYPE "allowed = all", "3: allowed: ", "write auto" },
	{ TYPE "allowed = a+/dev/a ; b + /dev/b", "3: allowed: ", "could start a comment" },
	{ TYPE "allowed =", "3: allowed: ", "all boards or none" },
	{ TYPE "allowed = auto, 1:1", "3: allowed: ", "cannot be mixed" },
	{ TYPE "allowed = 244:0;245:1", "3: allowed: ", "could start a comment" },
	{ TYPE "allowed = 244:0; 245:1", "3: allowed: ", "could start a comment" },
	{ TYPE "allowed = 244:0 ; 245:1", "3: allowed: ", "could start a comment" },
	{ TYPE "allowed = 244:0#245:1", "3: allowed: ", "could start a comment" },
	{ TYPE "allowed = left;right", "3: allowed: ", "could start a comment" },
	{ TYPE "allowed = \"244:0;245:1\"", "3: allowed: ", "not a device number" },
	{ TYPE "allowed = \"/dev/a;/dev/b\"", "3: allowed: ", "not valid" },
	{ TYPE "allowed = 244:0 // left", "3: allowed: ", "not valid" },
	{ TYPE "allowed = 244:0\n  245:1", "4: allowed: ", "comma" },
	{ TYPE "allowed = 244:0; left,\n  245:1", "4: allowed: ", "comma" },
	{ TYPE "allowed = 244:", "3: allowed: ", "half a device number" },
	{ TYPE "allowed = 244:, 245:1", "3: allowed: ", "half a device number" },
	{ TYPE "allowed = :0", "3: allowed: ", "half a device number" },
	{ TYPE "allowed = 244", "3: allowed: ", "half a device number" },
	{ TYPE "allowed = 4096:0", "3: allowed: ", "out of range" },
	{ TYPE "allowed = 1:1048576", "3: allowed: ", "out of range" },
	{ TYPE "allowed = 18446744073709551617:0", "3: allowed: ", "out of range" },
	{ TYPE "allowed = 244:2x", "3: allowed: ", "not a device number" },
	{ TYPE "allowed = 244:*", "3: allowed: ", "not a device number" },
	{ TYPE "allowed = -1:0", "3: allowed: ", "not a device number" },
	{ TYPE "allowed = 0xf4:0", "3: allowed: ", "not a device number" },
	{ TYPE "allowed = 244:0:1", "3: allowed: ", "not a device number" },
	{ TYPE "allowed = 244:0+", "3: allowed: ", "joins nothing" },
	{ TYPE "allowed = 244:0, +245:1", "3: allowed: ", "joins nothing" },
	{ TYPE "allowed = 244:0, 0244:00", "3: allowed: ", "listed twice" },
	{ TYPE "allowed = 244:0+244:0", "3: allowed: ", "listed twice" },
	{ TYPE "allowed = 1:1+1:2, 1:3+1:2", "3: allowed: ", "listed twice" },
	{ TYPE "allowed = /dev/a, /dev/./a/", "3: allowed: ", "listed twice" },
	{ TYPE "allowed = /dev/a*, /dev/a0", "3: allowed: ", "listed twice" },
	{ TYPE "allowed = 3B:00.0, 0000:3b:00.0", "3: allowed: ", "listed twice" },
	{ TYPE "allowed = 1:1" OTHER_TYPE "allowed = 1:1", "6: allowed: ", "[type.A] has" },
	{ TYPE "allowed = FT1" OTHER_TYPE "allowed = ft1", "6: allowed: ", "on line 3" },
};

START_TEST(each_mistake_names_file_line_and_key)
{
	assert_refused(mistakes[_i].file, strlen(mistakes[_i].file), mistakes[_i].start,
		       mistakes[_i].part);
}
END_TEST

static const struct {
	const char *head, *repeated, *tail;
	size_t limit;
} limits[] = {
	{ "", "[type.T%zu]\nplugin = sim\n", FPGA "[oci]", CONFIG_MAX_TYPES },
	{ "", "[type.T%zu]\nplugin = sim\n", "", CONFIG_MAX_TYPES },
	{ TYPE "allowed = ", "1:%zu, ", "", CONFIG_MAX_BOARDS },
	{ TYPE "allowed = ", "1:%zu, ", OTHER_TYPE "allowed = 2:0", CONFIG_MAX_BOARDS - 1 },
	{ TYPE "allowed = 2:0", "+1:%zu", "", CONFIG_MAX_PARTS - 1 },
	{ TYPE "allowed = ", "/dev/%zu-* ", "", CONFIG_MAX_GLOBS },
	{ TYPE "allow_users = ", "user%zu,\n  ", "", CONFIG_MAX_ITEMS },
	{ TYPE, "key%zu = 1\n", "", CONFIG_MAX_KEYS - 1 },
};

START_TEST(each_limit_is_reached_and_not_passed)
{
	for (size_t count = limits[_i].limit; count <= limits[_i].limit + 1; count++) {
		AUTO_FREE char *file = NULL;
		size_t size;
		FILE *out = open_memstream(&file, &size);

		fputs(limits[_i].head, out);
		for (size_t i = 0; i < count; i++)
			fprintf(out, limits[_i].repeated, i);
		fputs(limits[_i].tail, out);
		ck_assert_int_eq(fclose(out), 0);
		if (count == limits[_i].limit)
			free(describe_bytes(file, size));
		else
			assert_refused(file, size, "", "more than");
	}
}
END_TEST

static const struct {
	const char *file, *message;
} settings[] = {
	{ TYPE "Program_MS = 1", NULL },
	{ TYPE "programms = 1", PATH ":3: programms: unknown key; did you mean program_ms?" },
	{ TYPE "alow_users = a", PATH ":3: alow_users: unknown key; did you mean allow_users?" },
	{ TYPE "guard = a", PATH ":3: guard: unknown key in this section; move it to [fpga]" },
	{ TYPE "scrub = not always",
	  PATH ":3: scrub: this plugin takes no command; write always, between-users or never" },
};

START_TEST(other_keys_must_be_the_plugins)
{
	const char *file = settings[_i].file, *message = settings[_i].message;
	struct config *config;
	struct error err;

	ck_assert_int_eq(config_parse(PATH, file, strlen(file), &config, &err), 0);
	ck_assert_int_eq(config_check_settings(config, config->types,
					       (const char *[]){ "program_ms", NULL }, &err),
			 message ? -1 : 0);
	if (message)
		ck_assert_str_eq(err.message, message);
	ck_assert_int_eq(config_check_settings(config, config->types, NULL, &err), -1);
	config_free(config);
}
END_TEST

void add_error_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_mistake_names_file_line_and_key, 0, COUNT_OF(mistakes));
	tcase_add_loop_test(tests, each_limit_is_reached_and_not_passed, 0, COUNT_OF(limits));
	tcase_add_loop_test(tests, other_keys_must_be_the_plugins, 0, COUNT_OF(settings));
}
