/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/cgroup/filter.h"
#include "unit/cgroup/scene.h"
#include "util/file.h"

#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/wait.h>

#define HOLDS_A .closed = LIST(BOARD_B, BOARD_C), .open = LIST(BOARD_A)
#define HOLDS_B .closed = LIST(BOARD_A, BOARD_C), .open = LIST(BOARD_B)
#define HOLDS_NONE .closed = LIST(BOARD_A, BOARD_B, BOARD_C)
#define FENCE(...) (&(struct fence){ __VA_ARGS__ })

static struct device leak;

static void assert_holds_a(const char *cgroup)
{
	assert_access(cgroup, BOARD_A, "rwm");
	assert_access(cgroup, BOARD_B, "");
	assert_access(cgroup, BOARD_C, "");
}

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

static void wipe(const char *cgroup)
{
	if (view_is_v1())
		put(cgroup, "devices.allow", "a");
	else
		ck_assert_int_eq(filter_detach(cgroup, "fpgalease"), 1);
}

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

static const struct {
	const char *rules, *neighbour, *gpu;
} wildcards[] = {
	{ "c 120:* rwm,b 121:* rwm", "rwm", "" },
	{ "c *:* m,b *:* m,c 1:3 rwm", "m", "m" },
	{ "c *:* rwm,b *:* rwm", "rwm", "rwm" },
	{ "c *:1 rw,c *:3 rw,c 120:* r,c 120:1 m", "r", "rw" },
};

START_TEST(v1_wildcards_are_narrowed)
{
	const char *cgroup = make("c");

	executor_allows_only(cgroup, wildcards[_i].rules);

	const char *child = make("c/child");

	assert_ok(fence_check(cgroup, FENCE(HOLDS_A, .foreign = true), &err));
	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A, .foreign = true), &err));
	for (int i = 0; i < 2; i++) {
		assert_holds_a(i ? child : cgroup);
		assert_access(i ? child : cgroup, NEIGHBOUR, wildcards[_i].neighbour);
		assert_access(i ? child : cgroup, GPU, wildcards[_i].gpu);
	}
}
END_TEST

START_TEST(v1_a_childs_wildcard_survives_a_denial_above_it)
{
	const char *pod = make("pod"), *container = make("pod/container");

	executor_allows_only(container, "c *:* m,c 120:* rw");

	pid_t watcher = start_watcher(container, NEIGHBOUR, GPU);

	assert_ok(fence_apply(pod, FENCE(HOLDS_A, .foreign = true), &err));
	assert_watcher_saw_no_gap(watcher);
	assert_holds_a(container);
	assert_access(container, NEIGHBOUR, "rwm");
	assert_access(container, GPU, "m");

	assert_ok(
		fence_apply(pod, FENCE(.retired = LIST(BOARD_B, BOARD_C), .foreign = true), &err));
	assert_access(container, BOARD_B, "rwm");
	assert_access(container, BOARD_C, "");
}
END_TEST

START_TEST(v1_a_wildcard_too_wide_to_narrow_is_refused_untouched)
{
	struct device scattered[32];
	struct fence fence = { .closed = { scattered, COUNT_OF(scattered) }, .foreign = true };
	const char *cgroup = make("c");

	for (size_t i = 0; i < COUNT_OF(scattered); i++)
		scattered[i] = CHAR(120, i * 4096);
	executor_allows_only(cgroup, "c 120:* rwm");
	assert_fails(fence_check(cgroup, &fence, &err), FPGALEASE_FENCE, "wildcard");
	assert_fails(fence_apply(cgroup, &fence, &err), FPGALEASE_FENCE, "wildcard");
	assert_access(cgroup, CHAR(120, 999999), "rwm");
}
END_TEST

START_TEST(v1_a_child_gets_no_more_of_its_board_than_the_parent_has)
{
	executor_allows_only(make("c"), "c 120:0 rw,c 120:1 r");
	assert_ok(fence_apply(make("c/a"), FENCE(HOLDS_A), &err));
	assert_access(path_of("c/a"), BOARD_A, "rw");
	assert_access(path_of("c/a"), BOARD_B, "");
	assert_fails(fence_check(path_of("c/b"), FENCE(HOLDS_B), &err), FPGALEASE_FENCE, "c 120:1");
	assert_fails(fence_apply(make("c/b"), FENCE(HOLDS_B), &err), FPGALEASE_FENCE, "c 120:1");
}
END_TEST

static const struct device pool[] = {
	{ 'c', 120, 0 }, { 'c', 120, 1 }, { 'c', 120, 2 },
	{ 'c', 121, 0 }, { 'c', 121, 1 }, { 'b', 120, 1 },
};

/* The kernel refuses some of these, as it would refuse an executor. */
static void set_random_rules(const char *cgroup, uint64_t *seed)
{
	static const char *const majors[] = { "120", "121", "*" }, *const minors[] = { "0", "1",
										       "*" };
	static const char *const accesses[] = { "rwm", "rw", "m", "r" };
	bool lists = random_below(seed, 2);
	char file[CGROUP_PATH_SIZE], rule[32];

	if (lists)
		put(cgroup, "devices.deny", "a");
	TEXT_FORMAT(file, "%s/devices.%s", cgroup, lists ? "allow" : "deny");
	for (uint64_t left = lists ? 4 : random_below(seed, 2); left; left--) {
		const char *major = majors[random_below(seed, 2 + lists)];
		const char *minor = minors[random_below(seed, 2 + lists)];

		TEXT_FORMAT(rule, "c %s:%s %s", major, minor, accesses[random_below(seed, 4)]);
		file_write_text(file, rule);
	}
}

START_TEST(v1_whatever_the_executors_rules_only_boards_change_and_retiring_undoes_it)
{
	static const char *const names[] = { "c", "c/a", "c/a/deep", "c/b" };
	const char *before[COUNT_OF(names)][COUNT_OF(pool)];
	struct device boards[COUNT_OF(pool)];
	struct device_list closed = { boards, 0 };
	uint64_t seed = _i, chosen = 1 + random_below(&seed, (1 << COUNT_OF(pool)) - 1);

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		set_random_rules(make(names[i]), &seed);
		for (size_t j = 0; j < COUNT_OF(pool); j++)
			before[i][j] = try_device(path_of(names[i]), pool[j]);
	}
	/* One more board each time. */
	for (size_t j = 0; j < COUNT_OF(pool); j++) {
		if (chosen >> j & 1)
			boards[closed.count++] = pool[j];
		assert_ok(
			fence_apply(path_of("c"), FENCE(.closed = closed, .foreign = true), &err));
	}
	for (size_t i = 0; i < COUNT_OF(names); i++)
		for (size_t j = 0; j < COUNT_OF(pool); j++)
			assert_access(path_of(names[i]), pool[j],
				      chosen >> j & 1 ? "" : before[i][j]);
	assert_ok(fence_apply(path_of("c"), FENCE(.retired = closed, .foreign = true), &err));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		for (size_t j = 0; j < COUNT_OF(pool); j++)
			assert_access(path_of(names[i]), pool[j], before[i][j]);
}
END_TEST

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
	/* Nor does it help to be told of a guard that is not there. */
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
	if (view_is_v1()) {
		tcase_add_loop_test(tests, v1_wildcards_are_narrowed, 0, COUNT_OF(wildcards));
		tcase_add_test(tests, v1_a_childs_wildcard_survives_a_denial_above_it);
		tcase_add_test(tests, v1_a_wildcard_too_wide_to_narrow_is_refused_untouched);
		tcase_add_test(tests, v1_a_child_gets_no_more_of_its_board_than_the_parent_has);
		tcase_add_loop_test(
			tests,
			v1_whatever_the_executors_rules_only_boards_change_and_retiring_undoes_it,
			0, 48);
		return;
	}
	tcase_add_test(tests, v2_only_our_own_program_is_replaced);
	tcase_add_test(tests, v2_an_exclusive_program_is_refused);
	tcase_add_test(tests, v2_an_overridable_filter_stays_in_force);
	tcase_add_test(tests, v2_an_overridable_filter_that_came_later_holds_from_the_next_call);
	tcase_add_loop_test(tests, v2_a_filter_above_the_visible_tree_stays_in_force, 0, 2);
	tcase_add_test(tests, v2_a_frozen_cgroup_can_be_verified);
}
