/* SPDX-License-Identifier: Apache-2.0 */
/* Asking the kernel what a cgroup may do with devices, without opening any. */
#pragma once

#include "cgroup/tree.h"
#include "fence/device_set.h"

/*
 * For each of `devices`, adds to `allowed` the part of its access that the cgroup allows, if there
 * is any. Returns -1 with errno set if the kernel cannot be asked, because the cgroup is frozen or
 * takes no processes, or because a device node cannot be made.
 */
int probe_access(const struct cgroup_dir *dir, const struct device_set *devices,
		 struct device_set *allowed);
/*
 * Gives a descriptor of a new tmpfs that is not mounted anywhere, or -1 with errno set. Device
 * nodes that are made in it can be opened only with `nodes_open`.
 */
int probe_open_scratch_directory(bool nodes_open);
