/* SPDX-License-Identifier: Apache-2.0 */
/* Facts about processes. The start time tells a process from a later one with the same pid. */
#pragma once

#include "util/base.h"

#include <limits.h>
#include <sys/types.h>

struct process {
	pid_t pid;
	uint64_t start_time;
};

/* Returns false if there is no such process, or if it is a zombie. */
bool process_find(pid_t pid, struct process *ret);
bool process_is_alive(const struct process *process);
/* Whether its real, effective and saved user ids are all `uid`. */
bool process_belongs_to(const struct process *process, uid_t uid);
/* Whether one of its descriptors is of the same file as our `fd`. */
bool process_has_open(pid_t pid, int fd);
/* By a signal, and not by a debugger or a freezer. */
bool process_is_stopped(pid_t pid);
void process_continue_descendants(pid_t pid);

struct process_list {
	struct process *items;
	size_t count;
};

/* Lists this process, its parent, and so on upwards. The caller frees the items. */
bool process_list_lineage(struct process_list *ret);

/*
 * The cgroup that a process is in, as /proc/PID/cgroup names it, for a v1 controller or for v2 if
 * `controller` is "". A pid of 0 is the caller. Returns -1 with errno set: ESRCH if there is no
 * such process, and ENODATA if no hierarchy has that controller.
 */
int process_cgroup(pid_t pid, const char *controller, char ret[PATH_MAX]);
/* The same for a file that is already open. */
int process_cgroup_parse(FILE *file, const char *controller, char ret[PATH_MAX]);
