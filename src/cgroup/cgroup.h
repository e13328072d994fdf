/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finding, making, joining and removing the cgroups that are fenced. A cgroup is named by the path
 * of its directory. Functions that take only a path tell v1 from v2 by its file system.
 */
#pragma once

#include "config/config.h"

#include <sys/types.h>

#define CGROUP_PATH_SIZE 1024

/* The hierarchy that controls devices. */
struct hierarchy {
	enum cgroup_version version; /* never CGROUP_AUTO */
	char mount[CGROUP_PATH_SIZE];
	char root[CGROUP_PATH_SIZE]; /* the mounted cgroup, as /proc/PID/cgroup names it */
};

/* With CGROUP_AUTO, this chooses v1 if its devices controller is mounted, and otherwise v2. */
int hierarchy_find(enum cgroup_version wanted, struct hierarchy *ret, struct error *err);

int cgroup_of_process(const struct hierarchy *hierarchy, pid_t pid, char path[CGROUP_PATH_SIZE],
		      struct error *err);
/*
 * Finds the directory of a cgroup that the configuration names, by an absolute path or by one that
 * is relative to the mount. The cgroup need not exist.
 */
int cgroup_locate(const struct hierarchy *hierarchy, const char *configured,
		  char path[CGROUP_PATH_SIZE], struct error *err);
/*
 * Gives the canonical path of a cgroup that an executor names. Fails with FPGALEASE_USAGE for the
 * top of a hierarchy, and with FPGALEASE_FENCE unless it is a cgroup that can control devices.
 */
int cgroup_resolve(const char *given, char path[CGROUP_PATH_SIZE], struct error *err);
/* Whether `path` is `ancestor` or beneath it. */
bool cgroup_is_within(const char *path, const char *ancestor);

/*
 * Makes the cgroup and any missing parents, and tries again if another call removes a parent
 * meanwhile. It is a success if the cgroup already exists.
 */
int cgroup_create(const char *path, struct error *err);
/* Moves a process into the cgroup, with all its threads. A pid of 0 is the caller. */
int cgroup_join(const char *path, pid_t pid, struct error *err);

/*
 * Identifies one cgroup. The inode tells it from a later cgroup of the same name, and the view from
 * a cgroup that has the same path in another mount or cgroup namespace.
 */
struct cgroup_ref {
	char path[CGROUP_PATH_SIZE];
	uint64_t inode; /* 0, which matches any, if the cgroup did not exist yet */
	uint64_t view;  /* identifies the mount and the pid namespace; below 2^63 */
};

/* `path` need not exist yet. */
int cgroup_identify(const char *path, struct cgroup_ref *ret, struct error *err);

enum cgroup_state {
	CGROUP_GONE,
	CGROUP_EMPTY, /* no process is in it or beneath it */
	CGROUP_POPULATED,
	CGROUP_UNKNOWN, /* unreadable, or recorded in another view; treat it as in use */
};

enum cgroup_state cgroup_state(const struct cgroup_ref *ref);

/* Removes the cgroup and those beneath it if all are empty. Returns whether it is gone. */
bool cgroup_remove(const struct cgroup_ref *ref);
/*
 * Kills every process in and beneath the cgroup, including fork bombs and frozen processes, waits
 * up to `timeout_ms` for them to exit, and removes the cgroup. The calling process and its
 * ancestors are never killed. Returns 1 if only they are left in it, and fails with
 * FPGALEASE_BUSY if it is still there for another reason.
 */
int cgroup_destroy(const struct cgroup_ref *ref, int64_t timeout_ms, struct error *err);
/*
 * Whether a process that an earlier cgroup_destroy() spared still runs, such as a script that has
 * ended its own lease. Another process's cgroup_destroy() would kill it.
 */
bool cgroup_awaits_caller(const struct cgroup_ref *ref);

/*
 * A count that rises whenever this process's v1 cgroups refuse a fork for pids.max, or kill for
 * lack of memory. It is 0 where those controllers are not on v1.
 */
uint64_t cgroup_count_shortages(void);
