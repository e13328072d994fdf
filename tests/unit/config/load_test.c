/* SPDX-License-Identifier: Apache-2.0 */
/* Reading from disk. */
#include "config_test.h"
#include "util/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#define NAME "node.ini"

static char directory[32];

static void enter_directory(void)
{
	TEXT_COPY(directory, "/tmp/config-XXXXXX");
	ck_assert(mkdtemp(directory) && chdir(directory) == 0);
}

static void leave_directory(void)
{
	remove(NAME);
	ck_assert(chdir("/") == 0 && rmdir(directory) == 0);
}

static void write_file(const char *text)
{
	AUTO_CLOSE int fd = open(NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	ck_assert_int_eq(file_write_all(fd, text, strlen(text)), 0);
}

static void assert_load_fails(bool optional, const char *part)
{
	struct config *config;
	struct error err;

	ck_assert_int_eq(config_load(NAME, optional, &config, &err), -1);
	ck_assert_int_eq(err.code, FPGALEASE_CONFIG);
	ck_assert_msg(strstr(err.message, NAME) && strstr(err.message, part), "%s", err.message);
}

static uint64_t hash_of(const char *text)
{
	struct config *config;
	struct error err;

	write_file(text);
	ck_assert_msg(config_load(NAME, false, &config, &err) == 0, "%s", err.message);

	uint64_t hash = config->hash;

	config_free(config);
	return hash;
}

START_TEST(only_an_optional_file_may_be_missing)
{
	struct config *config;
	struct error err;

	enter_directory();
	assert_load_fails(false, "fpgalease init");
	ck_assert_int_eq(config_load(NAME, true, &config, &err), 0);
	ck_assert(!config->enabled && config->type_count == 0);
	config_free(config);
	leave_directory();
}
END_TEST

START_TEST(only_a_trusted_regular_file_is_read)
{
	enter_directory();
	write_file(FPGA);
	ck_assert_int_eq(chmod(NAME, 0666), 0);
	assert_load_fails(true, "not trusted");
	ck_assert(unlink(NAME) == 0 && mkfifo(NAME, 0600) == 0);
	assert_load_fails(true, "not a regular file");
	ck_assert(unlink(NAME) == 0 && mkdir(NAME, 0700) == 0);
	assert_load_fails(true, "not a regular file");
	leave_directory();
}
END_TEST

START_TEST(a_file_may_reach_the_size_limit)
{
	static char comment[CONFIG_MAX_FILE_SIZE + 1];

	enter_directory();
	ck_assert(hash_of(memset(comment, ';', CONFIG_MAX_FILE_SIZE)) != 0);
	ck_assert_int_eq(truncate(NAME, (off_t)1 << 34), 0);
	assert_load_fails(false, "larger than 1 MiB");
	leave_directory();
}
END_TEST

START_TEST(the_hash_follows_the_contents)
{
	enter_directory();
	ck_assert(hash_of(TYPE "count = 1") == hash_of(TYPE "count = 1"));
	ck_assert(hash_of(TYPE "count = 1") != hash_of(TYPE "count = 2"));
	leave_directory();
}
END_TEST

START_TEST(relative_names_start_beside_the_file)
{
	struct config *config;
	struct error err;
	char expected[64];

	enter_directory();
	write_file(FPGA "state_dir = state");
	ck_assert_int_eq(config_load("./" NAME, false, &config, &err), 0);
	TEXT_FORMAT(expected, "%s/state", directory);
	ck_assert_str_eq(config->state_dir, expected);
	config_free(config);
	leave_directory();
}
END_TEST

START_TEST(a_path_and_its_number_are_one_board)
{
	enter_directory();
	ck_assert(hash_of(TYPE "allowed = /dev/null+1:3, /dev/zero") != 0);
	write_file(TYPE "allowed = /dev/null, 1:3");
	assert_load_fails(false, ":3: allowed: \"1:3\" is listed twice");
	write_file(TYPE "allowed = /dev/null, /dev/../dev/null");
	assert_load_fails(false, "listed twice");
	leave_directory();
}
END_TEST

void add_load_tests(TCase *tests)
{
	tcase_add_test(tests, only_an_optional_file_may_be_missing);
	tcase_add_test(tests, only_a_trusted_regular_file_is_read);
	tcase_add_test(tests, a_file_may_reach_the_size_limit);
	tcase_add_test(tests, the_hash_follows_the_contents);
	tcase_add_test(tests, relative_names_start_beside_the_file);
	tcase_add_test(tests, a_path_and_its_number_are_one_board);
}
