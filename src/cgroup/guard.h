/* SPDX-License-Identifier: Apache-2.0 */
/* The guard: boards closed to everything beneath a cgroup, except to their holders. */
#pragma once

#include "cgroup/fence.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that it is read */
struct guard_rule {
	struct device device;
	const struct cgroup_ref *holders; /* these and their descendants may open it */
	size_t holder_count;
	bool open_to_root; /* a drained board that nobody holds */
};

struct guard {
	const struct guard_rule *rules; /* one for each managed node */
	size_t rule_count;
	struct device_list retired;
	const char *vendor_cgroup; /* or NULL; vendor calls beneath it may open everything */
};

/*
 * Puts the guard on `cgroup`, which exists, in place of our earlier one and with no gap. It is
 * called before a new holder's own fence is applied, and whenever holders change.
 */
int guard_apply(const char *cgroup, const struct guard *guard, struct error *err);
int guard_remove(const char *cgroup, const struct guard *guard, struct error *err);
/*
 * Changes nothing. 1, with the reason in *err, if the kernel cannot guard the cgroup; else 0 or -1.
 */
int guard_is_impossible(const char *cgroup, const struct guard *guard, struct error *err);
/* Whether the cgroup has a guard that knows none of these devices, so one for other boards. */
bool guard_is_foreign(const char *cgroup, const struct guard *guard);
/* 0 if our guard is on the cgroup, 1 if it is not, or -1. */
int guard_verify(const char *cgroup, const struct guard *guard, struct error *err);
