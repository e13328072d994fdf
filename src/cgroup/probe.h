/* SPDX-License-Identifier: Apache-2.0 */
/* Asking the kernel what a cgroup may do with devices, without opening any. */
#pragma once

#include "cgroup/device_set.h"
#include "cgroup/tree.h"

/*
 * Adds to `allowed` each of `devices` that has some of its access in the cgroup, with that part.
 * Returns -1 with errno where the kernel cannot be asked: the cgroup is frozen or takes no
 * processes, or no node can be made.
 */
int probe_access(const struct cgroup_dir *dir, const struct device_set *devices,
		 struct device_set *allowed);
