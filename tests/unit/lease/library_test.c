/* SPDX-License-Identifier: Apache-2.0 */
/* The shared library, as a program that embeds it sees it. */
#include "support/unit.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fpgalease/fpgalease.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char dir[32], config[64];
static struct fpgalease *handle;

static void write_file(const char *name, const char *text)
{
	char path[64];

	snprintf(path, sizeof(path), "%s/%s", dir, name);

	FILE *file = fopen(path, "w");

	ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* Beneath the sandbox's own /run, which goes with it. */
static void set_up(void)
{
	char text[512];

	snprintf(dir, sizeof(dir), "/run/library-XXXXXX");
	ck_assert(mkdtemp(dir));
	snprintf(text, sizeof(text),
		 "[fpga]\nenabled = true\nstate_dir = %s/state\nip_repository = %s\n"
		 "cgroup_parent = %s\n"
		 "[type.MCP]\nplugin = sim\nallowed = 120:0, 120:1, 120:2, 120:3\n"
		 "[type.SLOW]\nplugin = sim\nallowed = 121:0\nprogram_ms = 600000\n",
		 dir, dir, dir + strlen("/run/"));
	write_file("config", text);
	write_file("X.bin", "bits");
	snprintf(config, sizeof(config), "%s/config", dir);
	handle = fpgalease_new(config);
}

static void tear_down(void)
{
	ck_assert_int_eq(fpgalease_command(handle, "teardown", NULL, NULL), FPGALEASE_OK);
	fpgalease_free(handle);
}

static enum fpgalease_code call(struct fpgalease *own, const char *command, const char *container,
				const char *boards, struct fpgalease_result **result)
{
	struct fpgalease_request *request = fpgalease_request_new();

	fpgalease_request_add(request, "container", container);
	if (boards)
		fpgalease_request_add(request, "request", boards);

	enum fpgalease_code code = fpgalease_command(own, command, request, result);

	fpgalease_request_free(request);
	return code;
}

static int count_descriptors(void)
{
	DIR *fds = opendir("/proc/self/fd");
	int count = 0;

	while (fds && readdir(fds))
		count++;
	if (fds)
		closedir(fds);
	return count;
}

START_TEST(a_result_can_be_walked)
{
	struct fpgalease_result *lease = NULL;

	ck_assert_int_eq(call(handle, "pre-start", "c0", "MCP=2:X", &lease), FPGALEASE_OK);

	const struct fpgalease_result *boards = fpgalease_result_field(lease, "boards");
	const struct fpgalease_result *env = fpgalease_result_field(lease, "env");

	ck_assert_uint_eq(fpgalease_result_count(boards), 2);
	ck_assert_str_eq(fpgalease_result_text(fpgalease_result_item(boards, 1), "id"), "120:1");
	ck_assert(fpgalease_result_number(fpgalease_result_item(boards, 0), "reprogrammed") == 1);
	ck_assert_str_eq(fpgalease_result_name(env, 2), "FPGALEASE_IP");
	ck_assert_str_eq(fpgalease_result_text(fpgalease_result_item(env, 2), NULL), "X");
	ck_assert_ptr_null(fpgalease_result_text(fpgalease_result_item(boards, 2), "id"));
	ck_assert_ptr_null(fpgalease_result_field(lease, "user"));
	fpgalease_result_free(lease);
}
END_TEST

START_TEST(the_process_is_left_as_it_was)
{
	int descriptors = count_descriptors(), saved = dup(STDERR_FILENO);
	FILE *printed = tmpfile();
	struct sigaction action;
	struct stat st;

	dup2(fileno(printed), STDERR_FILENO);
	ck_assert_int_eq(call(handle, "pre-start", "c0", "MCP=1:X", NULL), FPGALEASE_OK);
	ck_assert_int_eq(call(handle, "pre-start", "c1", "MCP=4:X", NULL), FPGALEASE_BUSY);
	ck_assert(strstr(fpgalease_error_message(handle), "no free board"));
	ck_assert_int_eq(call(handle, "post-complete", "c0", NULL, NULL), FPGALEASE_OK);
	dup2(saved, STDERR_FILENO);
	ck_assert(fstat(fileno(printed), &st) == 0 && st.st_size == 0);
	fclose(printed);
	close(saved);
	ck_assert_int_eq(count_descriptors(), descriptors);
	ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
	ck_assert(sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
}
END_TEST

START_TEST(a_caller_may_ignore_its_children)
{
	signal(SIGCHLD, SIG_IGN);
	ck_assert_int_eq(call(handle, "pre-start", "c0", "MCP=3:X", NULL), FPGALEASE_OK);
}
END_TEST

static void cancel_when_programming(void *data, const char *step, const char *subject,
				    uint64_t done, uint64_t total)
{
	if (strcmp(step, "programming") == 0 && strcmp(subject, "121:0") == 0 && done < total)
		fpgalease_cancel(data);
}

START_TEST(a_cancelled_call_holds_nothing_and_the_handle_goes_on)
{
	fpgalease_set_progress(handle, cancel_when_programming, handle);
	ck_assert_int_eq(call(handle, "pre-start", "c0", "SLOW=1:X", NULL), FPGALEASE_CANCELLED);
	ck_assert_int_eq(call(handle, "pre-start", "c1", "SLOW=1", NULL), FPGALEASE_OK);
}
END_TEST

static void *lease_often(void *container)
{
	struct fpgalease *own = fpgalease_new(config);
	enum fpgalease_code code = FPGALEASE_OK;

	for (int i = 0; i < 10 && code == FPGALEASE_OK; i++)
		code = call(own, "pre-start", container, "MCP=1:X", NULL)
			       ?: call(own, "post-complete", container, NULL, NULL);

	char *failure = code ? strdup(fpgalease_error_message(own)) : NULL;

	fpgalease_free(own);
	return failure;
}

START_TEST(threads_with_their_own_handles_are_independent)
{
	static char containers[][3] = { "c0", "c1", "c2", "c3" };
	pthread_t threads[4];
	void *failure;

	for (int i = 0; i < 4; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, lease_often, containers[i]), 0);
	for (int i = 0; i < 4; i++) {
		ck_assert_int_eq(pthread_join(threads[i], &failure), 0);
		ck_assert_msg(!failure, "%s", (char *)failure);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, a_result_can_be_walked);
	tcase_add_test(tests, the_process_is_left_as_it_was);
	tcase_add_test(tests, a_caller_may_ignore_its_children);
	tcase_add_test(tests, a_cancelled_call_holds_nothing_and_the_handle_goes_on);
	/* In the plain build only: a sanitizer's own locks do not survive a fork among threads. */
	if (!dlsym(RTLD_DEFAULT, "__asan_init"))
		tcase_add_test(tests, threads_with_their_own_handles_are_independent);
}
