/* SPDX-License-Identifier: Apache-2.0 */
/* Our programs on a v2 cgroup, as guests beside those of others. */
#pragma once

#include "cgroup/tree.h"

/* Without a struct error, these return -1 with errno. */

/* A descriptor of our program of that name on the cgroup itself; ENOENT if there is none. */
int attach_find(const struct cgroup_dir *dir, const char *name);

/* The device programs that judge a cgroup: its own and those that it inherits. */
struct filters {
	size_t fences, guards, others;
};

int attach_count(const struct cgroup_dir *dir, struct filters *ret);

/*
 * 1 if an exclusive program keeps ours off the cgroup, or with `child` off a new one beneath it.
 * Only what this cgroup namespace shows is known.
 */
int attach_is_barred(const struct cgroup_dir *dir, bool child);

/* Puts `program` in place of ours of that name. Returns 1 if an exclusive program bars it. */
int attach_replace(const struct cgroup_dir *dir, int program, const char *name, struct error *err);
int attach_remove(const struct cgroup_dir *dir, const char *name, struct error *err);
