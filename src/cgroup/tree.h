/* SPDX-License-Identifier: Apache-2.0 */
/* Cgroup directories by descriptor. Without a struct error, -1 comes with errno. */
#pragma once

#include "cgroup/cgroup.h"

#include <sys/stat.h>

struct cgroup_dir {
	int fd;
	enum cgroup_version version;
	const char *path; /* borrowed; of the cgroup where a walk began */
	int depth;        /* beneath `path` */
};

#define AUTO_CGROUP_DIR CLEANUP(cgroup_dir_close)
#define CGROUP_DIR_NONE                                                                            \
	{                                                                                          \
		.fd = -1                                                                           \
	}

/* EMEDIUMTYPE if it is no cgroup. */
int cgroup_dir_open(const char *path, struct cgroup_dir *ret);
/* The same with a message, and only for a cgroup that can control devices. */
int cgroup_dir_require(const char *path, struct cgroup_dir *ret, struct error *err);
/* Moves to the parent. False, and unchanged, at the top of the mount. */
bool cgroup_dir_ascend(struct cgroup_dir *dir);
/* How far it lies beneath the top of the mount, which *top then describes. */
int cgroup_dir_height(const struct cgroup_dir *dir, struct stat *top);
int cgroup_dir_copy(const struct cgroup_dir *dir, struct cgroup_dir *ret);
void cgroup_dir_close(struct cgroup_dir *dir);

/* `path` or else its nearest ancestor that exists. */
int cgroup_nearest(const char *path, char nearest[CGROUP_PATH_SIZE]);

int cgroup_dir_write(const struct cgroup_dir *dir, const char *file, const char *text);
/* The whole file, for the caller to free. */
int cgroup_dir_read(const struct cgroup_dir *dir, const char *file, char **ret);
/* A line of cgroup.events such as "populated": 0, 1 or -1. */
int cgroup_dir_event(const struct cgroup_dir *dir, const char *name);

/* Whether errno says that the cgroup has just been removed. */
static inline bool cgroup_vanished(void)
{
	return errno == ENOENT || errno == ENODEV;
}

/*
 * Visits the children until a visit returns other than 0, and returns that. A child that is
 * removed meanwhile is no failure.
 */
typedef int cgroup_visitor(const struct cgroup_dir *child, const char *name, void *data);
int cgroup_dir_each_child(const struct cgroup_dir *dir, cgroup_visitor *visit, void *data);

/* cgroup_state(), leaving the directory open in *dir for the caller to close. */
enum cgroup_state cgroup_inspect(const struct cgroup_ref *ref, struct cgroup_dir *dir);
