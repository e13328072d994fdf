/* SPDX-License-Identifier: Apache-2.0 */
/* The shared library, as a program that embeds it sees it. */
#include "support/unit.h"

#include <dirent.h>
#include <errno.h>
#include <fpgalease/fpgalease.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))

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

static struct fpgalease_request *request_for(const char *container, const char *boards)
{
	struct fpgalease_request *request = fpgalease_request_new();

	fpgalease_request_add(request, "container", container);
	if (boards)
		fpgalease_request_add(request, "request", boards);
	return request;
}

static enum fpgalease_code call(struct fpgalease *own, const char *command, const char *container,
				const char *boards, struct fpgalease_result **result)
{
	struct fpgalease_request *request = request_for(container, boards);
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

START_TEST(a_late_cancel_of_the_handle_hits_the_next_operation_but_no_release)
{
	ck_assert_int_eq(call(handle, "pre-start", "c0", "MCP=1", NULL), FPGALEASE_OK);
	fpgalease_cancel(handle);
	ck_assert_int_eq(call(handle, "post-complete", "c0", NULL, NULL), FPGALEASE_OK);
	ck_assert_int_eq(call(handle, "pre-start", "c0", "MCP=4", NULL), FPGALEASE_CANCELLED);
	ck_assert_int_eq(call(handle, "pre-start", "c1", "MCP=4", NULL), FPGALEASE_OK);
}
END_TEST

START_TEST(a_late_cancel_of_a_request_hits_no_other)
{
	struct fpgalease_request *request = request_for("c0", "MCP=1");

	ck_assert_int_eq(fpgalease_pre_start(handle, request, NULL), FPGALEASE_OK);
	fpgalease_request_cancel(request);
	ck_assert_int_eq(call(handle, "pre-start", "c1", "MCP=1", NULL), FPGALEASE_OK);
	ck_assert_int_eq(fpgalease_pre_start(handle, request, NULL), FPGALEASE_CANCELLED);
	fpgalease_request_free(request);
}
END_TEST

/* Each of these callbacks acts once, when a board begins to be programmed. */
static bool programming_begins(const char *step)
{
	static bool begun;

	if (begun || strcmp(step, "programming") != 0)
		return false;
	begun = true;
	return true;
}

#define ONCE_PROGRAMMING(name, ...)                                                                \
	static void name(UNUSED void *data, const char *step, UNUSED const char *subject,          \
			 UNUSED uint64_t done, UNUSED uint64_t total)                              \
	{                                                                                          \
		if (programming_begins(step))                                                      \
			(__VA_ARGS__);                                                             \
	}

static void in_another_thread(void *(*function)(void *), void *data)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, function, data), 0);
	ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

static void *cancel_request(void *request)
{
	fpgalease_request_cancel(request);
	return NULL;
}

ONCE_PROGRAMMING(cancel_from_thread, in_another_thread(cancel_request, data))

START_TEST(another_thread_cancels_a_running_request)
{
	struct fpgalease_request *request = request_for("c0", "SLOW=1:X");

	fpgalease_set_progress(handle, cancel_from_thread, request);
	ck_assert_int_eq(fpgalease_pre_start(handle, request, NULL), FPGALEASE_CANCELLED);
	ck_assert_str_eq(fpgalease_error_reason(handle), "interrupted");
	ck_assert_int_eq(call(handle, "pre-start", "c1", "SLOW=1", NULL), FPGALEASE_OK);
	fpgalease_request_free(request);
}
END_TEST

/* The child keeps every descriptor and executes nothing, until it is killed. */
static void *fork_idler(void *pid)
{
	*(pid_t *)pid = fork();
	while (*(pid_t *)pid == 0)
		pause();
	return NULL;
}

ONCE_PROGRAMMING(fork_from_thread, in_another_thread(fork_idler, data))

START_TEST(a_child_forked_by_another_thread_delays_no_call)
{
	pid_t idler = 0;

	fpgalease_set_progress(handle, fork_from_thread, &idler);
	ck_assert_int_eq(call(handle, "pre-start", "c0", "MCP=4:X", NULL), FPGALEASE_OK);
	ck_assert_int_gt(idler, 0);
	ck_assert_int_eq(call(handle, "post-complete", "c0", NULL, NULL), FPGALEASE_OK);
	ck_assert_int_eq(call(handle, "pre-start", "c0", "MCP=4:X", NULL), FPGALEASE_OK);
	ck_assert_int_eq(waitpid(idler, NULL, WNOHANG), 0);
	kill(idler, SIGKILL);
}
END_TEST

/* Keeps the engine's end of the socket open, as a child forked at the wrong moment would. */
static void kill_engine_but_keep_its_socket(void)
{
	FILE *children = fopen("/proc/thread-self/children", "r");
	char text[32];

	ck_assert(children && fgets(text, sizeof(text), children));
	fclose(children);

	pid_t engine = strtol(text, NULL, 10);

	ck_assert_int_gt(engine, 0);
	ck_assert_int_ge(syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, engine, 0), 0, 0), 0);
	kill(engine, SIGKILL);
}

ONCE_PROGRAMMING(kill_engine, kill_engine_but_keep_its_socket())

START_TEST(the_death_of_the_engine_is_noticed_although_its_socket_stays_open)
{
	signal(SIGCHLD, _i ? SIG_IGN : SIG_DFL);
	fpgalease_set_progress(handle, kill_engine, NULL);
	ck_assert_int_eq(call(handle, "pre-start", "c0", "SLOW=1:X", NULL), FPGALEASE_INTERNAL);
	ck_assert_str_eq(fpgalease_error_reason(handle), "resources");
	ck_assert_int_eq(call(handle, "post-complete", "c0", NULL, NULL), FPGALEASE_OK);
}
END_TEST

ONCE_PROGRAMMING(fork_and_die, fork_idler(&(pid_t){ 0 }), _exit(7))

START_TEST(the_death_of_the_caller_cancels_although_its_child_keeps_the_socket)
{
	struct fpgalease_request *request = request_for("c1", "SLOW=1");
	pid_t caller = fork();
	int status;

	if (caller == 0) {
		setpgid(0, 0);
		fpgalease_set_progress(handle, fork_and_die, NULL);
		call(handle, "pre-start", "c0", "SLOW=1:X", NULL);
		_exit(1);
	}
	ck_assert(waitpid(caller, &status, 0) == caller && WEXITSTATUS(status) == 7);
	fpgalease_request_add(request, "wait", "60");
	ck_assert_int_eq(fpgalease_pre_start(handle, request, NULL), FPGALEASE_OK);
	fpgalease_request_free(request);
	kill(-caller, SIGKILL);
}
END_TEST

static int forks;

static void count_fork(void)
{
	forks++;
}

/* A fork would cost a large caller dearly; scripts/bench measures that. */
START_TEST(the_caller_is_never_forked)
{
	pthread_atfork(count_fork, NULL, NULL);
	ck_assert_int_eq(call(handle, "pre-start", "c0", "MCP=1:X", NULL), FPGALEASE_OK);
	ck_assert_int_eq(call(handle, "post-complete", "c0", NULL, NULL), FPGALEASE_OK);
	ck_assert_int_eq(forks, 0);
}
END_TEST

ONCE_PROGRAMMING(print_and_interrupt, *(bool *)data = write(STDIN_FILENO, "x", 1) < 0,
		 kill(0, SIGINT))

START_TEST(a_caller_may_block_signals_and_close_its_standard_descriptors)
{
	pid_t caller = fork();
	int status;

	if (caller == 0) {
		bool still_closed = false;
		sigset_t all;

		setpgid(0, 0);
		sigfillset(&all);
		sigprocmask(SIG_SETMASK, &all, NULL);
		close_range(STDIN_FILENO, STDERR_FILENO, 0);
		fpgalease_set_progress(handle, print_and_interrupt, &still_closed);
		_exit(call(handle, "pre-start", "c0", "MCP=1:X", NULL) || !still_closed);
	}
	ck_assert(waitpid(caller, &status, 0) == caller && status == 0);
}
END_TEST

START_TEST(an_error_has_a_reason_and_a_remedy)
{
	struct fpgalease_request *request = fpgalease_request_new();

	ck_assert_int_eq(call(handle, "status", "c0", NULL, NULL), FPGALEASE_USAGE);
	ck_assert_str_eq(fpgalease_error_reason(handle), "argument");
	ck_assert_str_eq(fpgalease_error_remedy(handle), "see fpgalease status --help");
	ck_assert_str_eq(fpgalease_error_message(handle),
			 "status takes no --container; see fpgalease status --help");
	ck_assert_int_eq(fpgalease_command(handle, NULL, NULL, NULL), FPGALEASE_USAGE);
	fpgalease_request_add(request, "container=c0", "");
	ck_assert_int_eq(fpgalease_reserve(handle, request, NULL), FPGALEASE_USAGE);
	fpgalease_request_free(request);
	ck_assert_int_eq(fpgalease_command(handle, "status", NULL, NULL), FPGALEASE_OK);
	ck_assert_str_eq(fpgalease_error_reason(handle), "");
	ck_assert_str_eq(fpgalease_error_remedy(handle), "");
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
	tcase_add_test(tests, a_late_cancel_of_the_handle_hits_the_next_operation_but_no_release);
	tcase_add_test(tests, a_late_cancel_of_a_request_hits_no_other);
	tcase_add_test(tests, another_thread_cancels_a_running_request);
	tcase_add_test(tests, a_child_forked_by_another_thread_delays_no_call);
	tcase_add_test(tests, the_death_of_the_caller_cancels_although_its_child_keeps_the_socket);
	tcase_add_test(tests, the_caller_is_never_forked);
	tcase_add_test(tests, a_caller_may_block_signals_and_close_its_standard_descriptors);
	tcase_add_test(tests, an_error_has_a_reason_and_a_remedy);
	tcase_add_test(tests, threads_with_their_own_handles_are_independent);
	tcase_add_loop_test(
		tests, the_death_of_the_engine_is_noticed_although_its_socket_stays_open, 0, 2);
}
