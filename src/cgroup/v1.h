/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Making, entering and removing cgroups of the v1 devices controller, through libcgroup.
 *
 * libcgroup 2.0 and 3.1 cannot do the following safely, so these use the same code as on v2:
 *
 * - Moving a process that may have several threads. It writes to "tasks", which moves one thread
 *   and would leave the others outside the fence.
 * - Listing processes. It takes a failed read for the end of the list, so a cgroup in use could
 *   seem empty. It also opens cgroups by name, and by then the name may be another container's.
 * - Removing the cgroups beneath a cgroup. Its recursive removal always moves their processes up,
 *   out of the fence.
 * - Anything on a mount that it does not know; see v1_reaches().
 */
#pragma once

#include "util/error.h"

/*
 * Has libcgroup read the mount table, once for the process. Call it before forking a worker: a
 * child that is forked while another thread is in here would wait for libcgroup's lock for ever.
 * Fails only in a build without cgroup v1.
 */
int v1_start(struct error *err);

/*
 * Whether libcgroup can name the cgroup. It uses only the controller's first mount, which in a
 * container may be a read-only part of the hierarchy, and it knows no mount at all if the table
 * lists a cgroup2 mount that another mount hides.
 */
bool v1_reaches(const char *path);

/* These take a path for which v1_reaches() holds, and return -1 with errno set. */

/*
 * Makes the cgroup and its missing parents. Call it only for a cgroup that does not exist: after a
 * failure, libcgroup 3 moves the cgroup's processes to its parent in order to remove it.
 */
int v1_create(const char *path);
/* Moves the calling thread into the cgroup, and leaves its other controllers alone. */
int v1_enter(const char *path);
/* Removes a cgroup that has no processes and no children. One that is gone is a success. */
int v1_remove(const char *path);
