/* SPDX-License-Identifier: Apache-2.0 */
/* Open cgroup directories. Functions that take no struct error return -1 with errno set. */
#pragma once

#include "cgroup/cgroup.h"

#include <sys/stat.h>

struct cgroup_dir {
	int fd;
	enum cgroup_version version;
	const char *path; /* of the cgroup where the walk began; not a copy */
	int depth;        /* how many levels this cgroup lies beneath `path` */
};

#define AUTO_CGROUP_DIR CLEANUP(cgroup_dir_close)
#define CGROUP_DIR_NONE                                                                            \
	{                                                                                          \
		.fd = -1                                                                           \
	}

/* Fails with EMEDIUMTYPE if the directory is not a cgroup. */
int cgroup_dir_open(const char *path, struct cgroup_dir *ret);
/* Like cgroup_dir_open(), but fills *err, and also fails if the cgroup cannot control devices. */
int cgroup_dir_require(const char *path, struct cgroup_dir *ret, struct error *err);
/* Moves *dir to its parent. At the top of the mount, returns false and leaves it as it is. */
bool cgroup_dir_ascend(struct cgroup_dir *dir);
/* Returns how many levels the cgroup lies beneath the top of its mount, and stats that top. */
int cgroup_dir_height(const struct cgroup_dir *dir, struct stat *top);
int cgroup_dir_copy(const struct cgroup_dir *dir, struct cgroup_dir *ret);
void cgroup_dir_close(struct cgroup_dir *dir);

/* Gives `path` if it exists, and otherwise its nearest ancestor that does. */
int cgroup_nearest(const char *path, char nearest[CGROUP_PATH_SIZE]);

int cgroup_dir_write(const struct cgroup_dir *dir, const char *file, const char *text);
/* Reads the whole file into a string that the caller frees. */
int cgroup_dir_read(const struct cgroup_dir *dir, const char *file, char **ret);
/* Returns the value, 0 or 1, of a line of cgroup.events such as "populated", or -1. */
int cgroup_dir_event(const struct cgroup_dir *dir, const char *name);

/* Whether errno says that the cgroup has just been removed. */
static inline bool cgroup_vanished(void)
{
	return errno == ENOENT || errno == ENODEV;
}

/*
 * Calls `visit` for each child until it returns something other than 0, and returns that. A child
 * that is removed meanwhile is skipped.
 */
typedef int cgroup_visitor(const struct cgroup_dir *child, const char *name, void *data);
int cgroup_dir_each_child(const struct cgroup_dir *dir, cgroup_visitor *visit, void *data);

/* Like cgroup_state(), but leaves the directory open in *dir for the caller to close. */
enum cgroup_state cgroup_inspect(const struct cgroup_ref *ref, struct cgroup_dir *dir);
