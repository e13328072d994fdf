/* SPDX-License-Identifier: Apache-2.0 */
/* Attaching our device programs to a v2 cgroup, while the programs of others stay in force. */
#pragma once

#include "cgroup/tree.h"

/* The functions that take no struct error return -1 with errno set. */

/* Opens our program of that name on this very cgroup. Fails with ENOENT if there is none. */
int attach_find(const struct cgroup_dir *dir, const char *name);

/* Counts of the device programs that apply to a cgroup: its own, and those that it inherits. */
struct filters {
	size_t fences, guards, others;
};

int attach_count(const struct cgroup_dir *dir, struct filters *ret);

/*
 * Returns 1 if an exclusive program prevents attaching ours to the cgroup or, with `child`, to a
 * new cgroup beneath it. Programs outside this cgroup namespace are not seen.
 */
int attach_is_barred(const struct cgroup_dir *dir, bool child);

/* Attaches `program` in place of ours of that name. Returns 1 if an exclusive one prevents it. */
int attach_replace(const struct cgroup_dir *dir, int program, const char *name, struct error *err);
int attach_remove(const struct cgroup_dir *dir, const char *name, struct error *err);
