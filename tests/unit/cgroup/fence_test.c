/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/cgroup/fence_test.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/wait.h>

static struct device leak;

START_TEST(closes_other_boards_and_nothing_else)
{
	const struct fence *fence = FENCE(HOLDS_A, .foreign = _i);
	const char *cgroup = make("c"), *earlier = make("c/earlier");

	assert_ok(fence_check(cgroup, fence, &err));
	assert_access(cgroup, BOARD_B, "rwm");
	assert_ok(fence_apply(cgroup, fence, &err));
	assert_holds_a(cgroup);
	assert_holds_a(earlier);
	assert_holds_a(make("c/later"));
	assert_access(cgroup, NEIGHBOUR, "rwm");
	assert_access(cgroup, BLOCK(120, 1), "rwm");
	assert_access(cgroup, CHAR(121, 5), "rwm");
	assert_access(make("sibling"), BOARD_B, "rwm");
}
END_TEST

START_TEST(a_new_fence_replaces_the_old_one)
{
	const char *cgroup = make("c"), *child = make("c/child");

	assert_ok(fence_apply(cgroup, FENCE(HOLDS_B, .foreign = _i), &err));
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A, .foreign = _i), &err));
	assert_holds_a(cgroup);
	assert_holds_a(child);
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_NONE, .foreign = _i), &err));
	assert_access(child, BOARD_A, "");
}
END_TEST

START_TEST(applying_again_leaves_no_gap)
{
	const char *cgroup = make("c");

	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A), &err));

	pid_t watcher = start_watcher(make("c/child"), BOARD_A, BOARD_B);

	for (int i = 0; i < 100; i++) {
		assert_ok(fence_apply(cgroup, FENCE(HOLDS_A, .foreign = i % 2), &err));
		assert_ok(fence_apply(
			cgroup, FENCE(.closed = LIST(BOARD_B), .open = LIST(BOARD_A, BOARD_C)),
			&err));
	}
	assert_watcher_saw_no_gap(watcher);
}
END_TEST

START_TEST(the_executors_own_denials_stay)
{
	const char *cgroup = make("c");

	executor_denies(cgroup, GPU);
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_B, .foreign = true), &err));
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A, .foreign = true), &err));
	assert_holds_a(cgroup);
	assert_access(cgroup, GPU, "");
	assert_ok(fence_apply(make("c/lease"), FENCE(HOLDS_A), &err));
	assert_access(path_of("c/lease"), GPU, "");
}
END_TEST

START_TEST(a_board_that_the_parent_denies_is_refused)
{
	executor_denies(make("c"), BOARD_A);
	assert_fails(fence_check(path_of("c/lease"), FENCE(HOLDS_A), &err), FPGALEASE_FENCE,
		     "c 120:0");
	assert_fails(fence_apply(make("c/lease"), FENCE(HOLDS_A), &err), FPGALEASE_FENCE,
		     "c/lease");
	assert_access(path_of("c/lease"), BOARD_B, "");
	ck_assert_int_eq(fence_apply(make("c/job"), FENCE(HOLDS_A, .foreign = true), &err),
			 view_is_v1() ? -1 : 0);
	assert_ok(fence_check(path_of("c/other"), FENCE(HOLDS_B), &err));
}
END_TEST

START_TEST(a_lease_within_a_lease_gets_nothing_from_the_outer_one)
{
	const char *outer = make("outer"), *inner = make("outer/inner");

	assert_ok(fence_apply(outer, FENCE(HOLDS_A), &err));
	assert_fails(fence_check(inner, FENCE(HOLDS_B), &err), FPGALEASE_FENCE, "c 120:1");
	assert_fails(fence_apply(inner, FENCE(HOLDS_B), &err), FPGALEASE_FENCE, "c 120:1");
	assert_ok(fence_apply(inner, FENCE(HOLDS_NONE), &err));
	assert_ok(fence_apply(outer, FENCE(HOLDS_A), &err));
	assert_access(inner, BOARD_A, "");
	assert_holds_a(outer);
}
END_TEST

START_TEST(a_retired_number_opens_again)
{
	const char *cgroup = make("c"), *earlier = make("c/earlier");

	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A, .foreign = _i), &err));

	const char *later = make("c/later");

	assert_ok(fence_apply(cgroup, FENCE(.closed = LIST(BOARD_B, BOARD_C, GPU), .foreign = _i),
			      &err));
	assert_ok(fence_apply(
		cgroup,
		FENCE(.closed = LIST(GPU), .retired = LIST(BOARD_B, BOARD_C), .foreign = _i),
		&err));
	assert_access(cgroup, BOARD_B, "rwm");
	assert_access(earlier, BOARD_C, "rwm");
	assert_access(later, BOARD_B, "rwm");
	assert_access(later, GPU, "");
}
END_TEST

START_TEST(a_retired_number_stays_closed_where_the_executor_denies_it)
{
	const char *cgroup = make("c"), *step = make("c/step");
	const struct fence *retiring =
		FENCE(.retired = LIST(BOARD_A, BOARD_B, GPU), .foreign = true);

	executor_denies(cgroup, BOARD_A);
	executor_denies(step, BOARD_B);
	executor_denies(cgroup, GPU);
	for (int i = 0; i < 2; i++)
		assert_ok(fence_apply(cgroup, FENCE(HOLDS_NONE, .foreign = true), &err));
	assert_ok(fence_apply(cgroup, retiring, &err));
	assert_access(cgroup, BOARD_A, "");
	assert_access(cgroup, GPU, "");
	assert_access(cgroup, BOARD_B, "rwm");
	assert_access(step, BOARD_B, "");

	executor_denies(cgroup, BOARD_B);
	assert_ok(fence_apply(cgroup, retiring, &err));
	assert_access(cgroup, BOARD_B, "");
}
END_TEST

START_TEST(verifying_finds_a_wiped_fence)
{
	const struct fence *fence = FENCE(HOLDS_A, .foreign = true);
	const char *cgroup = make("c");

	assert_ok(fence_apply(cgroup, fence, &err));
	assert_ok(fence_verify(cgroup, fence, &leak, &err));
	wipe(cgroup);
	ck_assert_int_eq(fence_verify(cgroup, fence, &leak, &err), 1);
	ck_assert(device_equal(&leak, &BOARD_B));
	assert_ok(fence_apply(cgroup, fence, &err));
	assert_ok(fence_verify(cgroup, fence, &leak, &err));
	assert_holds_a(cgroup);
}
END_TEST

START_TEST(a_fenced_caller_can_verify)
{
	const char *cgroup = make("c"), *own = make("own");

	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A), &err));
	assert_ok(fence_apply(own, FENCE(HOLDS_NONE), &err));
	assert_ok(cgroup_join(own, 0, &err));
	assert_ok(fence_verify(cgroup, FENCE(HOLDS_A), &leak, &err));
	ck_assert_int_eq(fence_verify(cgroup, FENCE(HOLDS_B), &leak, &err), 1);
	ck_assert(device_equal(&leak, &BOARD_A));
}
END_TEST

static void *apply_and_verify(void *cgroup)
{
	const struct fence *fence = FENCE(HOLDS_A, .foreign = true);
	static _Thread_local struct error failure;
	struct device open;

	for (int i = 0; i < 20; i++)
		if (fence_apply(cgroup, fence, &failure) != 0 ||
		    fence_verify(cgroup, fence, &open, &failure) != 0)
			return strdup(failure.message);
	return NULL;
}

START_TEST(threads_that_ignore_sigchld_may_fence_one_cgroup_at_once)
{
	const char *cgroup = make("c");
	pthread_t threads[4];
	void *failure;

	signal(SIGCHLD, SIG_IGN);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		ck_assert_int_eq(
			pthread_create(&threads[i], NULL, apply_and_verify, (void *)cgroup), 0);
	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		pthread_join(threads[i], &failure);
		ck_assert_msg(!failure, "%s", (char *)failure);
	}
	signal(SIGCHLD, SIG_DFL);
	ck_assert_int_eq(waitpid(-1, NULL, WNOHANG | __WALL), -1);
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_B, .foreign = true), &err));
	assert_access(cgroup, BOARD_B, "rwm");
}
END_TEST

START_TEST(a_thousand_boards_with_nine_nodes_each)
{
	static struct device nodes[CONFIG_MAX_BOARDS * 9];
	struct device_list all = { nodes, COUNT_OF(nodes) };
	struct fence fence = { .closed = { nodes + 9, all.count - 9 },
			       .open = { nodes, 9 },
			       .foreign = true };
	const char *cgroup = make("c");

	for (size_t i = 0; i < all.count; i++)
		nodes[i] = CHAR(120 + i % 3, i / 3);
	assert_ok(fence_apply(cgroup, &fence, &err));
	assert_ok(fence_verify(cgroup, &fence, &leak, &err));
	assert_access(cgroup, nodes[8], "rwm");
	assert_access(cgroup, nodes[9], "");
	assert_access(cgroup, nodes[all.count - 1], "");
	assert_ok(fence_apply(cgroup, FENCE(.retired = all, .foreign = true), &err));
	assert_access(cgroup, nodes[all.count - 1], "rwm");
}
END_TEST

START_TEST(a_cgroup_that_is_missing_or_read_only_is_refused)
{
	assert_ok(fence_check(path_of("to/be/made"), FENCE(HOLDS_A), &err));
	assert_fails(fence_check(path_of("none"), FENCE(HOLDS_A, .foreign = true), &err),
		     FPGALEASE_FENCE, "none");
	assert_fails(fence_apply(path_of("none"), FENCE(HOLDS_A), &err), FPGALEASE_FENCE, "none");
	assert_fails(fence_apply("/run", FENCE(HOLDS_A), &err), FPGALEASE_FENCE, "not a cgroup");

	const char *parent = make("parent");

	ck_assert_int_eq(unshare(CLONE_NEWNS), 0);
	ck_assert_int_eq(mount(parent, parent, NULL, MS_BIND, NULL), 0);
	ck_assert_int_eq(mount(NULL, parent, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), 0);
	assert_fails(fence_check(path_of("parent/c"), FENCE(HOLDS_A), &err), FPGALEASE_FENCE,
		     "as user 0: Read-only");
	ck_assert_int_eq(umount(parent), 0);
}
END_TEST

void add_tests(TCase *tests)
{
	scene_use(tests);
	tcase_add_loop_test(tests, closes_other_boards_and_nothing_else, 0, 2);
	tcase_add_loop_test(tests, a_new_fence_replaces_the_old_one, 0, 2);
	tcase_add_test(tests, applying_again_leaves_no_gap);
	tcase_add_test(tests, the_executors_own_denials_stay);
	tcase_add_test(tests, a_board_that_the_parent_denies_is_refused);
	tcase_add_test(tests, a_lease_within_a_lease_gets_nothing_from_the_outer_one);
	tcase_add_loop_test(tests, a_retired_number_opens_again, 0, 2);
	tcase_add_test(tests, a_retired_number_stays_closed_where_the_executor_denies_it);
	tcase_add_test(tests, verifying_finds_a_wiped_fence);
	tcase_add_test(tests, a_fenced_caller_can_verify);
	tcase_add_test(tests, threads_that_ignore_sigchld_may_fence_one_cgroup_at_once);
	tcase_add_test(tests, a_thousand_boards_with_nine_nodes_each);
	tcase_add_test(tests, a_cgroup_that_is_missing_or_read_only_is_refused);
	(view_is_v1() ? add_v1_tests : add_v2_tests)(tests);
}
