/* SPDX-License-Identifier: Apache-2.0 */
#include "image/catalog.h"
#include "unit/image/fixture.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define WORK "state/cache/v1/work"

static struct {
	const char *bytes;
	int result, calls;
	int signal; /* that the caller gets while its plugin downloads */
} plugin;

static int download(UNUSED void *data, UNUSED const char *ip, const char *path, struct error *error)
{
	plugin.calls++;
	if (plugin.bytes)
		put(path, plugin.bytes);
	if (plugin.signal)
		raise(plugin.signal);
	return plugin.result < 0 ? error_raise(error, REASON_VENDOR_FAILED, NULL, "no licence")
				 : plugin.result;
}

static void use_plugin(void)
{
	query.download = download;
	plugin.bytes = "abc";
	put("repo/GEMM.bin", "the repository's");
}

START_TEST(the_plugin_is_asked_first_and_once)
{
	struct image image;

	ck_assert_int_eq(image_peek(&config, &query, NULL, &image, &err), 1);
	ck_assert_str_eq(get("GEMM").sha256, ABC);
	ck_assert_int_eq(image_peek(&config, &query, NULL, &image, &err), 0);
	ck_assert_int_eq(plugin.calls, 1);
	plugin.bytes = "abd";
	config.cache_ttl_ms = 0;
	ck_assert_str_eq(get("GEMM").sha256, ABD);
	ck_assert_uint_eq(count_files(WORK), 0);
}
END_TEST

START_TEST(what_it_declines_is_left_to_the_repositories)
{
	plugin.result = 1;
	assert_holds(get("GEMM").path, "the repository's");
	assert_holds(get("GEMM").path, "the repository's");
	ck_assert_int_eq(plugin.calls, 1);
	query.ip = "FFT";
	assert_get_fails(FPGALEASE_UNAVAILABLE, "in no repository");
	plugin.result = 0;
	assert_holds(get("FFT").path, "abc");
}
END_TEST

START_TEST(its_failure_counts_only_without_a_copy)
{
	config.cache_ttl_ms = 0;
	plugin.result = -1;
	assert_get_fails(FPGALEASE_VENDOR, "no licence");
	plugin.result = 0;
	plugin.bytes = NULL;
	assert_get_fails(FPGALEASE_VENDOR, "left no file");
	plugin.bytes = "abc";
	get("GEMM");
	plugin.result = -1;
	assert_holds(get("GEMM").path, "abc");
	ck_assert_int_eq(plugin.calls, 4);
}
END_TEST

START_TEST(what_a_killed_fetch_left_is_cleared_by_the_next)
{
	int status;
	pid_t child = fork();

	if (child == 0) {
		plugin.signal = SIGKILL;
		get("FFT");
	}
	ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
	ck_assert_uint_eq(count_files(WORK), 2);
	get("GEMM");
	ck_assert_uint_eq(count_files(WORK), 0);
}
END_TEST

START_TEST(a_caller_that_stops_during_its_download_is_taken_over)
{
	int status;

	config.ip_stall_timeout_ms = 100;

	pid_t child = fork();

	if (child == 0) {
		plugin.signal = SIGSTOP;
		_exit(strcmp(get("GEMM").sha256, ABD) != 0);
	}
	ck_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	plugin.bytes = "abd";
	ck_assert_str_eq(get("GEMM").sha256, ABD);
	kill(child, SIGCONT);
	ck_assert(waitpid(child, &status, 0) == child && status == 0);
}
END_TEST

START_TEST(a_pointer_that_it_brings_is_refused)
{
	plugin.bytes = "version https://git-lfs.github.com/spec/v1\noid sha256:" ABC "\nsize 3\n";
	assert_get_fails(FPGALEASE_BAD_IMAGE, "Git LFS");
}
END_TEST

START_TEST(an_unchanged_download_is_the_same_image_and_a_pin_spares_it)
{
	config.cache_ttl_ms = 0;
	ck_assert_str_eq(get("GEMM").sha256, ABC);
	ck_assert_str_eq(get("GEMM").sha256, ABC);
	ck_assert_int_eq(plugin.calls, 2);
	query.sha256 = ABC;
	ck_assert(!get("GEMM").fetched);
	ck_assert_int_eq(plugin.calls, 2);
}
END_TEST

START_TEST(nothing_is_added_that_it_would_hide)
{
	struct catalog_type type = { query.type, query.extensions, download };
	struct catalog catalog = { &config, NULL, &type, 1 };
	struct added added;

	put("FFT.bin", "abd");
	ck_assert_int_eq(catalog_add(&catalog, &(struct addition){ "FFT.bin" }, &added, &err), -1);
	ck_assert(err.code == FPGALEASE_REFUSED && strstr(err.message, "download"));
	plugin.result = 1;
	ck_assert_int_eq(catalog_add(&catalog, &(struct addition){ "FFT.bin" }, &added, &err), 0);
	ck_assert_str_eq(get("FFT").sha256, ABD);
}
END_TEST

void add_tests(TCase *tests)
{
	add_fixture(tests);
	tcase_add_checked_fixture(tests, use_plugin, NULL);
	tcase_add_test(tests, the_plugin_is_asked_first_and_once);
	tcase_add_test(tests, what_it_declines_is_left_to_the_repositories);
	tcase_add_test(tests, its_failure_counts_only_without_a_copy);
	tcase_add_test(tests, a_caller_that_stops_during_its_download_is_taken_over);
	tcase_add_test(tests, a_pointer_that_it_brings_is_refused);
	tcase_add_test(tests, an_unchanged_download_is_the_same_image_and_a_pin_spares_it);
	tcase_add_test(tests, nothing_is_added_that_it_would_hide);
	tcase_add_test(tests, what_a_killed_fetch_left_is_cleared_by_the_next);
}
