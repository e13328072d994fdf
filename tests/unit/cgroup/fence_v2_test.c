/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/cgroup/fence_test.h"

#include <linux/bpf.h>
#include <sys/mount.h>

static struct device leak;

START_TEST(v2_only_our_own_program_is_replaced)
{
	const char *cgroup = make("c");

	executor_denies(cgroup, GPU);
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_B, .foreign = true), &err));
	executor_denies(cgroup, NEIGHBOUR);
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A, .foreign = true), &err));
	ck_assert_int_eq(filter_count(cgroup, "executor"), 2);
	ck_assert_int_eq(filter_count(cgroup, "fpgalease"), 1);
}
END_TEST

START_TEST(v2_an_exclusive_program_is_refused)
{
	const char *job = make("job");

	ck_assert_int_eq(filter_attach(job, 0, 125, 3), 0);
	assert_fails(fence_check(job, FENCE(HOLDS_A, .foreign = true), &err), FPGALEASE_FENCE,
		     "guard");
	assert_fails(fence_apply(job, FENCE(HOLDS_A, .foreign = true), &err), FPGALEASE_FENCE,
		     "guard");
	assert_fails(fence_check(path_of("job/c"), FENCE(HOLDS_A), &err), FPGALEASE_FENCE,
		     "exclusive");
	assert_fails(fence_apply(make("job/c"), FENCE(HOLDS_A), &err), FPGALEASE_FENCE,
		     "exclusive");
	/* It also fails if the fence claims a guard that is not there. */
	assert_fails(fence_apply(job, FENCE(HOLDS_A, .guarded = true), &err), FPGALEASE_FENCE,
		     "exclusive");
	assert_access(job, GPU, "");
}
END_TEST

START_TEST(v2_an_overridable_filter_stays_in_force)
{
	const char *job = make("job"), *cgroup = path_of("job/step/c");

	ck_assert_int_eq(filter_attach(job, BPF_F_ALLOW_OVERRIDE, 125, 3), 0);
	assert_fails(fence_check(job, FENCE(HOLDS_A, .foreign = true), &err), FPGALEASE_FENCE,
		     "exclusive");
	assert_ok(fence_check(cgroup, FENCE(HOLDS_A), &err));

	pid_t watcher = start_watcher(make("job/step/c"), BOARD_A, GPU);

	for (int i = 0; i < 3; i++)
		assert_ok(fence_apply(cgroup, FENCE(HOLDS_A), &err));
	assert_watcher_saw_no_gap(watcher);
	assert_holds_a(cgroup);
	assert_access(cgroup, GPU, "");

	ck_assert_int_eq(filter_attach(job, BPF_F_ALLOW_OVERRIDE, 120, 7), 0);
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A), &err));
	assert_access(cgroup, GPU, "rwm");
	assert_access(cgroup, NEIGHBOUR, "");
}
END_TEST

START_TEST(v2_an_overridable_filter_that_came_later_holds_from_the_next_call)
{
	const char *cgroup = make("job/c"), *overriding = make("job/other");

	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A), &err));
	executor_denies(overriding, NEIGHBOUR);
	ck_assert_int_eq(filter_attach(path_of("job"), BPF_F_ALLOW_OVERRIDE, 125, 3), 0);
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A), &err));
	assert_ok(fence_apply(overriding, FENCE(HOLDS_A, .foreign = true), &err));
	assert_access(cgroup, GPU, "");
	assert_access(overriding, GPU, "rwm");
}
END_TEST

START_TEST(v2_a_filter_above_the_visible_tree_stays_in_force)
{
	const char *job = make("job"), *visible = make("job/visible"),
		   *cgroup = make("job/visible/c");
	char view[] = "/run/unit-view-XXXXXX", seen[64];

	ck_assert_int_eq(filter_attach(job, _i ? BPF_F_ALLOW_MULTI : BPF_F_ALLOW_OVERRIDE, 125, 3),
			 0);
	ck_assert(mkdtemp(view) && mount(visible, view, NULL, MS_BIND, NULL) == 0);
	TEXT_FORMAT(seen, "%s/c", view);
	assert_ok(fence_apply(seen, FENCE(HOLDS_A), &err));
	ck_assert(umount(view) == 0 && rmdir(view) == 0);
	assert_holds_a(cgroup);
	assert_access(cgroup, GPU, "");
	ck_assert_int_eq(filter_count(cgroup, "executor"), !_i);
}
END_TEST

START_TEST(v2_a_frozen_cgroup_can_be_verified)
{
	const char *cgroup = make("c");

	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A), &err));
	put(cgroup, "cgroup.freeze", "1");
	assert_ok(fence_verify(cgroup, FENCE(HOLDS_A), &leak, &err));
	ck_assert_int_eq(fence_verify(cgroup, FENCE(HOLDS_B), &leak, &err), 1);
	ck_assert(device_equal(&leak, &BOARD_A));
	wipe(cgroup);
	ck_assert_int_eq(fence_verify(cgroup, FENCE(HOLDS_A), &leak, &err), 1);
}
END_TEST

void add_v2_tests(TCase *tests)
{
	tcase_add_test(tests, v2_only_our_own_program_is_replaced);
	tcase_add_test(tests, v2_an_exclusive_program_is_refused);
	tcase_add_test(tests, v2_an_overridable_filter_stays_in_force);
	tcase_add_test(tests, v2_an_overridable_filter_that_came_later_holds_from_the_next_call);
	tcase_add_loop_test(tests, v2_a_filter_above_the_visible_tree_stays_in_force, 0, 2);
	tcase_add_test(tests, v2_a_frozen_cgroup_can_be_verified);
}
