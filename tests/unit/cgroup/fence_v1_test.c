/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/cgroup/fence_test.h"
#include "util/file.h"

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

START_TEST(v1_what_the_parent_gives_by_two_rules_outlasts_a_denial_above)
{
	executor_allows_only(make("c"), "c *:* m,c 120:* rw,c 125:* rw");

	const char *cgroup = make("c/lease");

	assert_ok(fence_apply(cgroup, FENCE(HOLDS_A), &err));
	executor_denies(path_of("c"), CHAR(127, 0));
	assert_access(cgroup, BOARD_A, "rw");
	assert_access(cgroup, BOARD_B, "");
	assert_access(cgroup, NEIGHBOUR, "rw");
	assert_access(cgroup, GPU, "rw");
	assert_access(cgroup, CHAR(126, 0), "m");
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

void add_v1_tests(TCase *tests)
{
	tcase_add_loop_test(tests, v1_wildcards_are_narrowed, 0, COUNT_OF(wildcards));
	tcase_add_test(tests, v1_a_childs_wildcard_survives_a_denial_above_it);
	tcase_add_test(tests, v1_a_wildcard_too_wide_to_narrow_is_refused_untouched);
	tcase_add_test(tests, v1_what_the_parent_gives_by_two_rules_outlasts_a_denial_above);
	tcase_add_test(tests, v1_a_child_gets_no_more_of_its_board_than_the_parent_has);
	tcase_add_loop_test(
		tests, v1_whatever_the_executors_rules_only_boards_change_and_retiring_undoes_it, 0,
		48);
}
