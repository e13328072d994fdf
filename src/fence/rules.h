/* SPDX-License-Identifier: Apache-2.0 */
/* Closing and opening devices in a tree of v1 cgroups. */
#pragma once

#include "cgroup/tree.h"
#include "fence/device_set.h"

/*
 * Like probe_access(), but reads the answer from devices.list if the cgroup lists what it allows.
 */
int rules_access(const struct cgroup_dir *dir, const struct device_set *devices,
		 struct device_set *allowed);
/* Checks that rules_close() could cut the devices out of this cgroup's wildcards. */
int rules_check(const struct cgroup_dir *dir, const struct device_set *devices, struct error *err);

/* Denies the devices in and beneath the cgroup. `ours` says that nobody else denies any in it. */
int rules_close(const struct cgroup_dir *dir, const struct device_set *devices, bool ours,
		struct error *err);
/*
 * Allows the devices in and beneath the cgroup, except within other fences. If the parent denies
 * one, returns 1 with that device in *refused.
 */
int rules_grant(const struct cgroup_dir *dir, const struct device_set *devices,
		struct device *refused, struct error *err);

enum restore_scope {
	RESTORE_HERE,     /* only in this cgroup, unless it is fenced; the record stays */
	RESTORE_UNFENCED, /* also beneath it, but not in fences; the record is cleared */
	RESTORE_ALL,      /* like RESTORE_UNFENCED, and within fences too */
};

/* Gives back the access that rules_close() took, and no other. */
int rules_restore(const struct cgroup_dir *dir, const struct device_set *devices,
		  enum restore_scope scope, struct error *err);
