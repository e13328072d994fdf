/* SPDX-License-Identifier: Apache-2.0 */
/* The guard: boards closed to everything beneath a cgroup, except to their holders. */
#pragma once

#include "fence/fence.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that it is read */
struct guard_rule {
	struct device device;
	const struct cgroup_ref *holders; /* these and their descendants may open it */
	size_t holder_count;
	bool open_to_root; /* set for a drained board that nobody holds */
};

struct guard {
	const struct guard_rule *rules; /* one for each device node that we manage */
	size_t rule_count;
	struct device_list retired;
	const char *vendor_cgroup; /* plugins run beneath it, and may open all; may be NULL */
};

/*
 * Puts the guard on `cgroup`, which must exist. It replaces our earlier guard with no unguarded
 * moment between them. Call it before a new lease's own fence is applied, and whenever a board
 * changes hands.
 */
int guard_apply(const char *cgroup, const struct guard *guard, struct error *err);
int guard_remove(const char *cgroup, const struct guard *guard, struct error *err);
/*
 * Returns 1, with the reason in *err, if the kernel cannot guard the cgroup, 0 if it can, and -1 on
 * failure. It changes nothing.
 */
int guard_is_impossible(const char *cgroup, const struct guard *guard, struct error *err);
/* Whether the cgroup has a guard that lists none of these devices, and so guards other boards. */
bool guard_is_foreign(const char *cgroup, const struct guard *guard);
/* Whether it has any guard. */
bool guard_is_present(const char *cgroup);
/* Returns 0 if our guard is on the cgroup, 1 if it is not, and -1 on failure. */
int guard_verify(const char *cgroup, const struct guard *guard, struct error *err);
