/* SPDX-License-Identifier: Apache-2.0 */
/* Sorted sets of devices, in which each device has some of read, write and mknod access. */
#pragma once

#include "fence/fence.h"

enum {
	ACCESS_READ = 1,
	ACCESS_WRITE = 2,
	ACCESS_MKNOD = 4,
	ACCESS_OPEN = ACCESS_READ | ACCESS_WRITE,
	ACCESS_ALL = ACCESS_OPEN | ACCESS_MKNOD,
};

struct device_access {
	struct device device;
	unsigned int access;
};

struct device_set {
	struct device_access *items;
	size_t count;
};

#define AUTO_SET CLEANUP(device_set_done)

/* These add `access` to what each device has in the set. They return -1 when out of memory. */
int device_set_add(struct device_set *set, const struct device *device, unsigned int access);
int device_set_add_list(struct device_set *set, const struct device_list *list,
			unsigned int access);
struct device_access *device_set_find(const struct device_set *set, const struct device *device);
/* Returns 0 for a device that is not in the set. */
unsigned int device_set_access(const struct device_set *set, const struct device *device);
void device_set_done(struct device_set *set);
