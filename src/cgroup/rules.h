/* SPDX-License-Identifier: Apache-2.0 */
/* Closing and opening devices in a tree of v1 cgroups. */
#pragma once

#include "cgroup/device_set.h"
#include "cgroup/tree.h"

/* probe_access(), but read from the rule list where that tells. */
int rules_access(const struct cgroup_dir *dir, const struct device_set *devices,
		 struct device_set *allowed);
/* Whether the wildcards of this cgroup would let rules_close() work. */
int rules_check(const struct cgroup_dir *dir, const struct device_set *devices, struct error *err);

/* In and beneath the cgroup. `ours` says that nobody else denies anything in it. */
int rules_close(const struct cgroup_dir *dir, const struct device_set *devices, bool ours,
		struct error *err);
/*
 * Allows them in and beneath the cgroup, except within other fences. Returns 1 with the device in
 * *refused if the parent lacks one.
 */
int rules_grant(const struct cgroup_dir *dir, const struct device_set *devices,
		struct device *refused, struct error *err);

enum restore_scope {
	RESTORE_HERE,     /* in this cgroup alone, for now; nothing if it is fenced */
	RESTORE_UNFENCED, /* also beneath it, down to any fence, for good */
	RESTORE_ALL,      /* within fences too */
};

/* Gives back the access that rules_close() took, and no other. */
int rules_restore(const struct cgroup_dir *dir, const struct device_set *devices,
		  enum restore_scope scope, struct error *err);
