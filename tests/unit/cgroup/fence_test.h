/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "unit/cgroup/filter.h"
#include "unit/cgroup/scene.h"

#define HOLDS_A .closed = LIST(BOARD_B, BOARD_C), .open = LIST(BOARD_A)
#define HOLDS_B .closed = LIST(BOARD_A, BOARD_C), .open = LIST(BOARD_B)
#define HOLDS_NONE .closed = LIST(BOARD_A, BOARD_B, BOARD_C)
#define FENCE(...) (&(struct fence){ __VA_ARGS__ })

static inline void assert_holds_a(const char *cgroup)
{
	assert_access(cgroup, BOARD_A, "rwm");
	assert_access(cgroup, BOARD_B, "");
	assert_access(cgroup, BOARD_C, "");
}

static inline void wipe(const char *cgroup)
{
	if (view_is_v1())
		put(cgroup, "devices.allow", "a");
	else
		ck_assert_int_eq(filter_detach(cgroup, "fpgalease"), 1);
}

void add_v1_tests(TCase *tests);
void add_v2_tests(TCase *tests);
