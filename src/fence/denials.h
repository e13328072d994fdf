/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The recorded denials of a v1 cgroup, and the marks that say that it is fenced or guarded.
 *
 * The kernel does not say who denied a device, and we must give back only the access that we took
 * away. So we record that access in the cgroup's extended attributes, which go when it does.
 */
#pragma once

#include "cgroup/tree.h"
#include "fence/device_set.h"

#define MARK_FENCE "trusted.fpgalease.fence"
#define MARK_GUARD "trusted.fpgalease.guard"

int mark_set(const struct cgroup_dir *dir, const char *mark);
int mark_clear(const struct cgroup_dir *dir, const char *mark);
bool mark_is_set(const struct cgroup_dir *dir, const char *mark);

/*
 * These read and write the access that we took away from each device in this cgroup. For a device
 * with no entry, the parent's record applies, because a new cgroup copies its parent's denials. All
 * functions here return -1 with errno set.
 */
int denials_read(const struct cgroup_dir *dir, struct device_set *taken);
int denials_write(const struct cgroup_dir *dir, const struct device_set *taken);
/* Adds the entries of `above` for devices that have none in `taken`. */
int denials_inherit(struct device_set *taken, const struct device_set *above);
/* Reads the recorded denials that the cgroup inherits from its ancestors. */
int denials_read_above(const struct cgroup_dir *dir, struct device_set *above);

/* Whether the cgroup allows every device except those that a guard denies. False if in doubt. */
bool denials_are_all_a_guards(const struct cgroup_dir *dir);
