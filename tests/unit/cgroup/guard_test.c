/* SPDX-License-Identifier: Apache-2.0 */
#include "fence/guard.h"
#include "unit/cgroup/filter.h"
#include "unit/cgroup/scene.h"

#include <linux/bpf.h>

#define NOBODY 65534
#define CLOSED (view_is_v1() ? "m" : "")

static struct guard_rule rules[3];
static struct cgroup_ref holders[COUNT_OF(rules)][2];
static struct guard guard;
static const char *guarded;

static void set_up(void)
{
	rules[0] = (struct guard_rule){ BOARD_A, holders[0] };
	rules[1] = (struct guard_rule){ BOARD_B, holders[1] };
	rules[2] = (struct guard_rule){ BOARD_C, holders[2] };
	guard = (struct guard){ rules, COUNT_OF(rules), .vendor_cgroup = make("vendor") };
	guarded = make("g");
}

static void apply(void)
{
	assert_ok(guard_apply(guarded, &guard, &err));
}

/* Follows the order of a real lease: make the cgroup, apply the guard, then apply the fence. */
static const char *lease(const char *name, size_t board, bool foreign)
{
	struct device closed[] = { rules[(board + 1) % 3].device, rules[(board + 2) % 3].device };
	struct fence fence = { { closed, 2 },
			       { &rules[board].device, 1 },
			       .foreign = foreign,
			       .guarded = !view_is_v1() };

	assert_ok(fence_check(path_of(name), &fence, &err));
	assert_ok(cgroup_identify(make(name), &holders[board][rules[board].holder_count++], &err));
	apply();
	assert_ok(fence_apply(path_of(name), &fence, &err));
	return path_of(name);
}

START_TEST(closes_every_board_beneath_it)
{
	const char *earlier = make("g/earlier");

	ck_assert_int_eq(guard_verify(guarded, &guard, &err), 1);
	apply();
	assert_ok(guard_verify(guarded, &guard, &err));
	assert_access(guarded, BOARD_A, CLOSED);
	assert_access(earlier, BOARD_C, CLOSED);
	assert_access(make("g/later/deep"), BOARD_B, CLOSED);
	assert_access(earlier, NEIGHBOUR, "rwm");
	assert_access(path_of("vendor"), BOARD_A, "rwm");
}
END_TEST

START_TEST(a_board_opens_to_its_holders_alone)
{
	apply();

	const char *other = make("g/bob/login");
	const char *first = lease("g/alice/login/c0", 0, false);
	pid_t holder = start_watcher(first, BOARD_A, BOARD_B);
	pid_t bystander = start_watcher(other, NEIGHBOUR, BOARD_A);
	const char *second = lease("g/carol/c0", 0, false),
		   *third = lease("g/alice/login/c1", 1, false);

	for (int i = 0; i < 20; i++)
		apply();
	assert_ok(guard_verify(guarded, &guard, &err));
	assert_access(second, BOARD_A, "rwm");
	assert_access(make("g/carol/c0/child"), BOARD_A, "rwm");
	assert_access(third, BOARD_B, "rwm");
	assert_access(third, BOARD_A, "");
	assert_access(other, BOARD_B, CLOSED);
	assert_access(path_of("g/alice/login"), BOARD_C, CLOSED);
	/* On v1, a login cannot be denied a board that a lease beneath it holds. */
	assert_access(path_of("g/alice/login"), BOARD_A, view_is_v1() ? "rwm" : "");
	assert_watcher_saw_no_gap(holder);
	assert_watcher_saw_no_gap(bystander);

	rules[0].holder_count = 0;
	apply();
	assert_access(first, BOARD_A, CLOSED);
	assert_access(path_of("g/alice/login"), BOARD_A, CLOSED);
	assert_access(third, BOARD_B, "rwm");
	assert_access(lease("g/bob/login/c2", 0, false), BOARD_A, "rwm");
}
END_TEST

START_TEST(a_cgroup_made_during_a_lease_is_closed_by_the_next_call_at_the_latest)
{
	lease("g/c0", 0, false);

	const char *later = make("g/later");

	assert_access(later, BOARD_A, view_is_v1() ? "rwm" : "");
	apply();
	assert_access(later, BOARD_A, CLOSED);
}
END_TEST

START_TEST(the_guarded_cgroup_or_one_above_it_may_be_the_holder)
{
	const char *child = make("g/child");

	apply();
	lease(_i ? "g" : "", 0, true);
	assert_access(child, BOARD_A, "rwm");
	assert_access(child, BOARD_B, "");
	assert_ok(guard_remove(guarded, &guard, &err));
	assert_access(child, BOARD_B, "");
}
END_TEST

START_TEST(vendor_calls_beneath_it_open_everything)
{
	const char *login = make("g/login");

	apply();
	guard.vendor_cgroup = make("g/fpgalease/vendor");
	apply();
	assert_access(make("g/fpgalease/vendor/call"), BOARD_A, "rwm");
	assert_access(guard.vendor_cgroup, BOARD_C, "rwm");
	assert_access(login, BOARD_A, CLOSED);
}
END_TEST

START_TEST(a_drained_board_is_open_to_root_on_v2)
{
	rules[1].open_to_root = true;
	apply();
	assert_access(guarded, BOARD_B, view_is_v1() ? "m" : "rwm");
	assert_access(guarded, BOARD_A, CLOSED);
	ck_assert_str_eq(try_device_as(NOBODY, guarded, BOARD_B), "");
	ck_assert_str_eq(try_device_as(NOBODY, guarded, NEIGHBOUR), "rw");
}
END_TEST

START_TEST(removing_it_gives_back_only_what_it_took)
{
	const char *login = make("g/login"), *job = make("g/job");

	executor_denies(job, BOARD_B);
	apply();

	const char *later = make("g/later"), *fenced = lease("g/c0", 0, false);

	rules[0].holder_count = 0;
	apply();
	guard.rule_count = 2;
	assert_ok(guard_remove(guarded, &guard, &err));
	ck_assert_int_eq(guard_verify(guarded, &guard, &err), 1);
	assert_access(login, BOARD_A, "rwm");
	assert_access(login, BOARD_C, "rwm");
	assert_access(later, BOARD_A, "rwm");
	assert_access(later, BOARD_B, "rwm");
	assert_access(job, BOARD_B, "");
	assert_access(fenced, BOARD_B, "");
	assert_ok(guard_remove(guarded, &guard, &err));
	assert_ok(guard_remove(path_of("gone"), &guard, &err));
}
END_TEST

START_TEST(a_retired_number_opens_again)
{
	const char *login = make("g/login");

	apply();
	guard.rule_count = 2;
	guard.retired = LIST(BOARD_C);
	apply();
	assert_access(login, BOARD_C, "rwm");
	assert_access(login, BOARD_A, CLOSED);
}
END_TEST

START_TEST(verifying_finds_a_board_that_it_does_not_cover)
{
	guard.rule_count = 2;
	apply();
	guard.rule_count = 3;
	ck_assert_int_eq(guard_verify(guarded, &guard, &err), 1);
	ck_assert_int_eq(guard_verify(path_of("gone"), &guard, &err), 1);
}
END_TEST

START_TEST(a_thousand_boards_with_four_nodes_each)
{
	static struct guard_rule many[CONFIG_MAX_BOARDS * 4];

	assert_ok(cgroup_identify(make("g/even"), &holders[0][0], &err));
	for (size_t i = 0; i < COUNT_OF(many); i++)
		many[i] = (struct guard_rule){ CHAR(120, i), holders[0], i % 2 == 0 };
	guard.rules = many;
	guard.rule_count = COUNT_OF(many);
	make("g/other");
	apply();
	assert_access(path_of("g/even"), CHAR(120, 4094), "rwm");
	assert_access(path_of("g/even"), CHAR(120, 4095), CLOSED);
	assert_access(path_of("g/other"), CHAR(120, 4094), CLOSED);
}
END_TEST

START_TEST(v1_a_runtime_beneath_it_can_set_its_usual_rules)
{
	apply();

	const char *container = make("g/container");

	executor_allows_only(container, "c *:* m,b *:* m,c 1:3 rwm");
	assert_access(container, BOARD_A, "m");
	lease("g/container", 0, true);
	assert_access(container, BOARD_A, "rwm");
	assert_access(container, BOARD_B, "");
}
END_TEST

START_TEST(v1_a_number_that_both_closed_is_given_back_as_it_was)
{
	const struct fence closed = { LIST(BOARD_A), .foreign = true };
	const struct fence retired = { .retired = LIST(BOARD_A), .foreign = true };

	apply();

	const char *job = make("g/job"), *container = make("g/container");

	executor_allows_only(container, "c *:* m");
	assert_ok(fence_apply(job, &closed, &err));
	assert_ok(fence_apply(container, &closed, &err));
	guard = (struct guard){ .retired = LIST(BOARD_A) };
	apply();
	assert_ok(fence_apply(job, &retired, &err));
	assert_ok(fence_apply(container, &retired, &err));
	assert_access(job, BOARD_A, "rwm");
	assert_access(container, BOARD_A, "m");
}
END_TEST

START_TEST(v1_the_executors_denial_on_the_way_is_not_lifted)
{
	executor_denies(make("g/job"), BOARD_A);
	apply();
	assert_ok(cgroup_identify(make("g/job/c0"), &holders[0][rules[0].holder_count++], &err));
	assert_ok(guard_apply(guarded, &guard, &err));
	assert_fails(
		fence_apply(path_of("g/job/c0"), &(struct fence){ .open = LIST(BOARD_A) }, &err),
		FPGALEASE_FENCE, "c 120:0");
	assert_access(path_of("g/job"), BOARD_A, "");
}
END_TEST

START_TEST(v2_it_serves_above_exclusive_programs)
{
	const char *job = make("g/job"), *task = make("g/job/task"), *other = make("g/other");
	struct device leak;

	apply();
	ck_assert_int_eq(filter_attach(job, BPF_F_ALLOW_OVERRIDE, 125, 3), 0);
	ck_assert_int_eq(filter_attach(task, 0, 125, 3), 0);
	ck_assert_int_eq(filter_attach(other, 0, 125, 3), 0);
	lease("g/job", 0, true);
	assert_access(task, BOARD_A, "rwm");
	assert_access(task, BOARD_B, "");
	assert_access(task, GPU, "");
	assert_access(other, BOARD_A, "");
	assert_ok(
		fence_verify(job, &(struct fence){ LIST(BOARD_B), .guarded = true }, &leak, &err));
	assert_fails(guard_apply(other, &guard, &err), FPGALEASE_FENCE, "exclusive");
}
END_TEST

START_TEST(v2_an_overridable_filter_above_it_stays_in_force)
{
	ck_assert_int_eq(filter_attach(path_of(""), BPF_F_ALLOW_OVERRIDE, 125, 3), 0);
	apply();
	assert_access(guarded, GPU, "");
	assert_ok(guard_remove(guarded, &guard, &err));
	assert_access(guarded, GPU, "");
	ck_assert_int_eq(filter_count(guarded, ""), 0);
}
END_TEST

START_TEST(v2_a_later_cgroup_of_the_holders_name_holds_nothing)
{
	const char *cgroup = lease("g/c0", 0, false);

	ck_assert(cgroup_remove(&holders[0][0]));
	make("g/c0");
	apply();
	assert_access(cgroup, BOARD_A, "");
}
END_TEST

void add_tests(TCase *tests)
{
	scene_use(tests);
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_test(tests, closes_every_board_beneath_it);
	tcase_add_test(tests, a_board_opens_to_its_holders_alone);
	tcase_add_test(tests,
		       a_cgroup_made_during_a_lease_is_closed_by_the_next_call_at_the_latest);
	tcase_add_loop_test(tests, the_guarded_cgroup_or_one_above_it_may_be_the_holder, 0, 2);
	tcase_add_test(tests, vendor_calls_beneath_it_open_everything);
	tcase_add_test(tests, a_drained_board_is_open_to_root_on_v2);
	tcase_add_test(tests, removing_it_gives_back_only_what_it_took);
	tcase_add_test(tests, a_retired_number_opens_again);
	tcase_add_test(tests, verifying_finds_a_board_that_it_does_not_cover);
	tcase_add_test(tests, a_thousand_boards_with_four_nodes_each);
	if (view_is_v1()) {
		tcase_add_test(tests, v1_a_runtime_beneath_it_can_set_its_usual_rules);
		tcase_add_test(tests, v1_a_number_that_both_closed_is_given_back_as_it_was);
		tcase_add_test(tests, v1_the_executors_denial_on_the_way_is_not_lifted);
		return;
	}
	tcase_add_test(tests, v2_it_serves_above_exclusive_programs);
	tcase_add_test(tests, v2_an_overridable_filter_above_it_stays_in_force);
	tcase_add_test(tests, v2_a_later_cgroup_of_the_holders_name_holds_nothing);
}
