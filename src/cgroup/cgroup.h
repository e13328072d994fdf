/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finding, making, joining and removing the cgroups that fences go on. A cgroup is known by its
 * directory; functions that take only a path learn the version from its file system.
 */
#pragma once

#include "config/config.h"

#include <sys/types.h>

#define CGROUP_PATH_SIZE 1024

/* The hierarchy that controls devices. */
struct hierarchy {
	enum cgroup_version version; /* never CGROUP_AUTO */
	char mount[CGROUP_PATH_SIZE];
	char root[CGROUP_PATH_SIZE]; /* the cgroup mounted there, as /proc/PID/cgroup spells it */
};

/* Auto prefers v1 where its devices controller is mounted. */
int hierarchy_find(enum cgroup_version wanted, struct hierarchy *ret, struct error *err);

int cgroup_of_process(const struct hierarchy *hierarchy, pid_t pid, char path[CGROUP_PATH_SIZE],
		      struct error *err);
/* A configured directory, absolute or beneath the mount. It need not exist. */
int cgroup_locate(const struct hierarchy *hierarchy, const char *configured,
		  char path[CGROUP_PATH_SIZE], struct error *err);
/*
 * An executor's directory in canonical form. FPGALEASE_USAGE for the top of a hierarchy;
 * FPGALEASE_FENCE unless it exists and is a cgroup that can control devices.
 */
int cgroup_resolve(const char *given, char path[CGROUP_PATH_SIZE], struct error *err);
/* Whether `path` is `ancestor` or beneath it. */
bool cgroup_is_within(const char *path, const char *ancestor);

/* Makes missing parents too, even while others remove them. One that exists is a success. */
int cgroup_create(const char *path, struct error *err);
/* Moves a whole process in; 0 is the caller. */
int cgroup_join(const char *path, pid_t pid, struct error *err);

/* One cgroup, told from a later one of the same name and from the same name in another view. */
struct cgroup_ref {
	char path[CGROUP_PATH_SIZE];
	uint64_t inode; /* 0 matches any: it was about to be made */
	uint64_t view;  /* of the mount through which the path leads; below 2^63 */
};

/* `path` need not exist yet. */
int cgroup_identify(const char *path, struct cgroup_ref *ret, struct error *err);

enum cgroup_state {
	CGROUP_GONE,
	CGROUP_EMPTY, /* it and all beneath it */
	CGROUP_POPULATED,
	CGROUP_UNKNOWN, /* unreadable, or recorded in another view: take it as alive */
};

enum cgroup_state cgroup_state(const struct cgroup_ref *ref);

/* Removes it and those beneath it if all are empty. True if it is gone. Kills nothing. */
bool cgroup_remove(const struct cgroup_ref *ref);
/*
 * Kills every process in and beneath it, fork bombs and frozen ones too, waits up to `timeout_ms`
 * for them, and removes it. The calling process is spared, and so keeps the cgroup from going.
 * FPGALEASE_BUSY if it is still there.
 */
int cgroup_destroy(const struct cgroup_ref *ref, int64_t timeout_ms, struct error *err);
