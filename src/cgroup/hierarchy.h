/* SPDX-License-Identifier: Apache-2.0 */
/* The steps of finding a hierarchy and a process's cgroup, which the tests call directly. */
#pragma once

#include "cgroup/cgroup.h"

/* Whether the path `mount` still leads to that file system, and no other is mounted over it. */
typedef bool mount_test(const char *mount, dev_t device);

/* Like hierarchy_find(), for a table in the form of /proc/PID/mountinfo. `visible` may be NULL. */
int hierarchy_choose(FILE *table, mount_test *visible, enum cgroup_version wanted,
		     struct hierarchy *ret, struct error *err);
/* The directory of the cgroup that /proc/PID/cgroup calls `name`. */
int hierarchy_place(const struct hierarchy *hierarchy, const char *name,
		    char path[CGROUP_PATH_SIZE], struct error *err);
/* Returns false if that controller is not mounted on v1. */
bool hierarchy_find_v1(const char *controller, struct hierarchy *ret);
