/* SPDX-License-Identifier: Apache-2.0 */
/* Device numbers, and the nodes of a board. */
#pragma once

#include "fpgalease/plugin.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#define NODE_PATH_SIZE 192

struct device {
	char kind; /* 'c' or 'b' */
	unsigned int major, minor;
};

struct node {
	struct device device;
	enum fpgalease_node_role role;
	char path[NODE_PATH_SIZE]; /* "" where only the number is known */
};

static inline bool device_equal(const struct device *a, const struct device *b)
{
	return a->kind == b->kind && a->major == b->major && a->minor == b->minor;
}

/* The device that a file stands for. Its kind is 0 if the file is no device node. */
static inline struct device device_from_stat(const struct stat *st)
{
	if (!S_ISCHR(st->st_mode) && !S_ISBLK(st->st_mode))
		return (struct device){ 0 };
	return (struct device){ S_ISCHR(st->st_mode) ? 'c' : 'b', major(st->st_rdev),
				minor(st->st_rdev) };
}

static inline bool device_has_node(const struct device *device, const struct stat *st)
{
	struct device found = device_from_stat(st);

	return device_equal(&found, device);
}

static inline dev_t device_number(const struct device *device)
{
	return makedev(device->major, device->minor);
}

/* Makes a node that only its owner can open. It fails as mknodat() does. */
static inline int device_make_node(const struct device *device, int dir, const char *name)
{
	return mknodat(dir, name, (device->kind == 'b' ? S_IFBLK : S_IFCHR) | 0600,
		       device_number(device));
}
