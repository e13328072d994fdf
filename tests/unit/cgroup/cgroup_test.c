/* SPDX-License-Identifier: Apache-2.0 */
#include "cgroup/v1.h"
#include "unit/cgroup/scene.h"
#include "util/clock.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

static char found[CGROUP_PATH_SIZE];

static struct cgroup_ref identify(const char *path)
{
	struct cgroup_ref ref;

	assert_ok(cgroup_identify(path, &ref, &err));
	ck_assert(ref.view >> 63 == 0);
	return ref;
}

static void assert_killed(pid_t pid)
{
	int status;

	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	ck_assert(WIFSIGNALED(status));
}

START_TEST(finds_the_hierarchy_of_this_view)
{
	struct hierarchy v2;

	ck_assert_int_eq(hierarchy.version, view_is_v1() ? CGROUP_V1 : CGROUP_V2);
	ck_assert_str_eq(hierarchy.mount,
			 view_is_v1() ? "/sys/fs/cgroup/devices" : "/sys/fs/cgroup");
	if (!view_is_v1())
		assert_fails(hierarchy_find(CGROUP_V1, &v2, &err), FPGALEASE_FENCE, "not mounted");
}
END_TEST

START_TEST(makes_missing_parents_readable_by_all)
{
	struct stat st;

	umask(077);
	ck_assert(stat(make("a b/c/d"), &st) == 0 && (st.st_mode & 0777) == 0755);
	ck_assert(stat(path_of("a b"), &st) == 0 && (st.st_mode & 0777) == 0755);
	make("a b/c/d");
	assert_fails(cgroup_create("/run/no/cgroup", &err), FPGALEASE_FENCE, "no cgroup hierarchy");
	ck_assert_int_eq(access("/run/no", F_OK), -1);
}
END_TEST

/* A process may enter between the check that a cgroup is empty and its removal. */
START_TEST(removing_moves_no_process)
{
	pid_t pid = start_sleeper(make("c"));

	ck_assert(v1_reaches(path_of("c")) == view_is_v1());
	if (view_is_v1())
		ck_assert_int_eq(v1_remove(path_of("c")), -1);
	assert_ok(cgroup_of_process(&hierarchy, pid, found, &err));
	ck_assert_str_eq(found, path_of("c"));
}
END_TEST

START_TEST(works_through_a_second_mount)
{
	char second[] = "/run/second-XXXXXX", path[CGROUP_PATH_SIZE];

	ck_assert(unshare(CLONE_NEWNS) == 0 && mkdtemp(second));
	ck_assert_int_eq(mount(make("top"), second, NULL, MS_BIND, NULL), 0);
	TEXT_FORMAT(path, "%s/parent/c", second);
	assert_ok(cgroup_create(path, &err));
	assert_ok(cgroup_join(path, 0, &err));
	assert_ok(cgroup_of_process(&hierarchy, 0, found, &err));
	ck_assert_str_eq(found, path_of("top/parent/c"));
	assert_ok(cgroup_join(path_of("top"), 0, &err));

	struct cgroup_ref ref = identify(path);

	ck_assert(cgroup_remove(&ref));
	ck_assert_int_eq(access(path_of("top/parent/c"), F_OK), -1);
}
END_TEST

START_TEST(makes_a_cgroup_while_another_removes_its_parent)
{
	const char *parent = path_of("parent"), *cgroup = path_of("parent/c");
	pid_t remover = fork();

	if (remover == 0)
		for (;;)
			rmdir(parent);
	for (int i = 0; i < 200; i++) {
		assert_ok(cgroup_create(cgroup, &err));
		ck_assert_int_eq(rmdir(cgroup), 0);
	}
	kill(remover, SIGKILL);
	assert_killed(remover);
}
END_TEST

static void *find_own_cgroup(void *barrier)
{
	pthread_barrier_wait(barrier);
	cgroup_of_process(&hierarchy, gettid(), found, &err);
	return NULL;
}

START_TEST(joining_moves_every_thread)
{
	pthread_barrier_t joined;
	pthread_t thread;

	pthread_barrier_init(&joined, NULL, 2);
	ck_assert_int_eq(pthread_create(&thread, NULL, find_own_cgroup, &joined), 0);
	assert_ok(cgroup_join(make("c"), 0, &err));
	pthread_barrier_wait(&joined);
	pthread_join(thread, NULL);
	ck_assert_str_eq(found, path_of("c"));
}
END_TEST

START_TEST(moves_and_finds_another_process)
{
	pid_t pid = start_sleeper(make("first"));

	assert_ok(cgroup_join(make("odd: name"), pid, &err));
	assert_ok(cgroup_of_process(&hierarchy, pid, found, &err));
	ck_assert_str_eq(found, path_of("odd: name"));
	kill(pid, SIGKILL);
	assert_killed(pid);
	assert_fails(cgroup_of_process(&hierarchy, pid, found, &err), FPGALEASE_USAGE,
		     "no process");
	assert_fails(cgroup_join(path_of("first"), pid, &err), FPGALEASE_FENCE, "No such process");
}
END_TEST

START_TEST(resolves_only_cgroups_that_can_be_fenced)
{
	make("a/b");
	assert_ok(cgroup_resolve(path_of("a//b/../b/"), found, &err));
	ck_assert_str_eq(found, path_of("a/b"));
	assert_fails(cgroup_resolve(hierarchy.mount, found, &err), FPGALEASE_USAGE, "top");
	assert_fails(cgroup_resolve(path_of("none"), found, &err), FPGALEASE_FENCE, "none");
	assert_fails(cgroup_resolve(path_of("cgroup.procs"), found, &err), FPGALEASE_FENCE,
		     "Not a directory");
	assert_fails(cgroup_resolve("/run", found, &err), FPGALEASE_FENCE, "not a cgroup");
	if (access("/sys/fs/cgroup/freezer", F_OK) == 0)
		assert_fails(cgroup_resolve("/sys/fs/cgroup/freezer", found, &err), FPGALEASE_FENCE,
			     "does not control devices");
}
END_TEST

START_TEST(follows_a_cgroup_through_its_life)
{
	struct cgroup_ref planned = identify(path_of("p/c"));

	ck_assert_int_eq(cgroup_state(&planned), CGROUP_GONE);

	struct cgroup_ref ref = identify(make("p/c"));

	ck_assert_int_eq(cgroup_state(&planned), CGROUP_EMPTY);
	make("p/c/empty");

	pid_t pid = start_sleeper(make("p/c/deep/down"));

	ck_assert_int_eq(cgroup_state(&ref), CGROUP_POPULATED);
	ck_assert(!cgroup_remove(&ref));
	ck_assert_int_eq(access(path_of("p/c/empty"), F_OK), 0);
	kill(pid, SIGKILL);
	assert_killed(pid);
	ck_assert_int_eq(cgroup_state(&ref), CGROUP_EMPTY);
	ck_assert(cgroup_remove(&ref));
	ck_assert_int_eq(cgroup_state(&ref), CGROUP_GONE);

	pid = start_sleeper(make("p/c"));
	ck_assert_int_eq(cgroup_state(&ref), CGROUP_GONE);
	assert_ok(cgroup_destroy(&ref, 1000, &err));
	ck_assert_int_eq(waitpid(pid, NULL, WNOHANG), 0);
}
END_TEST

START_TEST(another_view_knows_nothing)
{
	struct cgroup_ref ref = identify(make("c"));

	ck_assert_int_eq(unshare(CLONE_NEWNS), 0);
	ck_assert_int_eq(cgroup_state(&ref), CGROUP_EMPTY);
	ck_assert_int_eq(mount(make("other"), hierarchy.mount, NULL, MS_BIND, NULL), 0);
	ck_assert_int_eq(cgroup_state(&ref), CGROUP_UNKNOWN);
	ck_assert(!cgroup_remove(&ref));
	assert_fails(cgroup_destroy(&ref, 1000, &err), FPGALEASE_BUSY, "namespaces");
	ck_assert_int_eq(umount(hierarchy.mount), 0);
}
END_TEST

START_TEST(processes_of_another_pid_namespace_are_not_taken_for_dead)
{
	struct cgroup_ref ref = identify(make("c"));
	int status;

	start_sleeper(ref.path);

	pid_t pid = fork();

	if (pid == 0) {
		if (unshare(CLONE_NEWPID) == 0 && fork() == 0)
			_exit(cgroup_state(&ref));
		_exit(wait(&status) < 0 ? 99 : WEXITSTATUS(status));
	}
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	ck_assert_int_eq(WEXITSTATUS(status), view_is_v1() ? CGROUP_UNKNOWN : CGROUP_POPULATED);
}
END_TEST

/* Starts eight chains of processes that each fork and exit. They stop by themselves after 30 s. */
static void start_runaways(const char *cgroup)
{
	int64_t deadline = clock_boot_ms() + 30000;
	pid_t pid = fork();

	if (pid == 0) {
		if (cgroup_join(cgroup, 0, &err) < 0)
			_exit(1);
		for (int i = 0; i < 8; i++) {
			if (fork() != 0)
				continue;
			while (clock_boot_ms() < deadline && fork() == 0)
				continue;
			break;
		}
		_exit(0);
	}
	ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
}

START_TEST(destroying_outruns_processes_that_fork_and_exit)
{
	struct cgroup_ref ref = identify(make("c"));

	start_runaways(make("c/child"));
	assert_ok(cgroup_destroy(&ref, 20000, &err));
	ck_assert_int_eq(access(ref.path, F_OK), -1);
}
END_TEST

START_TEST(destroying_kills_frozen_processes)
{
	struct cgroup_ref ref = identify(make("c"));
	pid_t pid = start_sleeper(ref.path);
	char freezer[64], number[16];

	TEXT_FORMAT(freezer, "/sys/fs/cgroup/freezer/unit-%d", getpid());
	TEXT_FORMAT(number, "%d", pid);
	if (!view_is_v1()) {
		put(ref.path, "cgroup.freeze", "1");
	} else if (mkdir(freezer, 0755) == 0) {
		put(freezer, "cgroup.procs", number);
		put(freezer, "freezer.state", "FROZEN");
	}
	assert_ok(cgroup_destroy(&ref, 60000, &err));
	assert_killed(pid);
	rmdir(freezer);
}
END_TEST

START_TEST(destroying_spares_the_caller)
{
	struct cgroup_ref ref = identify(make("c"));
	pid_t pid = start_sleeper(ref.path);

	assert_ok(cgroup_join(make("c/child"), 0, &err));
	ck_assert_int_eq(cgroup_destroy(&ref, 600000, &err), 1);
	assert_killed(pid);
}
END_TEST

void add_tests(TCase *tests)
{
	scene_use(tests);
	tcase_add_test(tests, finds_the_hierarchy_of_this_view);
	tcase_add_test(tests, makes_missing_parents_readable_by_all);
	tcase_add_test(tests, removing_moves_no_process);
	tcase_add_test(tests, works_through_a_second_mount);
	tcase_add_test(tests, makes_a_cgroup_while_another_removes_its_parent);
	tcase_add_test(tests, joining_moves_every_thread);
	tcase_add_test(tests, moves_and_finds_another_process);
	tcase_add_test(tests, resolves_only_cgroups_that_can_be_fenced);
	tcase_add_test(tests, follows_a_cgroup_through_its_life);
	tcase_add_test(tests, another_view_knows_nothing);
	tcase_add_test(tests, processes_of_another_pid_namespace_are_not_taken_for_dead);
	tcase_add_test(tests, destroying_outruns_processes_that_fork_and_exit);
	tcase_add_test(tests, destroying_kills_frozen_processes);
	tcase_add_test(tests, destroying_spares_the_caller);
}
