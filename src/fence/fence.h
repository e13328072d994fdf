/* SPDX-License-Identifier: Apache-2.0 */
/* The fence of one cgroup: device rules on v1, a device program on v2. */
#pragma once

#include "cgroup/cgroup.h"

struct device_list {
	struct device *items;
	size_t count;
};

/* A device is in at most one of the lists. A device that is in none is never affected. */
struct fence {
	struct device_list closed;  /* denied for reading, writing and mknod */
	struct device_list open;    /* the devices of the lease's own boards */
	struct device_list retired; /* numbers that a board had; another device may have them */
	/* The executor made the cgroup, so it may have device rules of its own. */
	bool foreign;
	/* A v2 guard above the cgroup is in force, and is enough if no fence can be attached. */
	bool guarded;
};

/*
 * Checks, without changing anything, that the fence could be applied. It is called before any board
 * is programmed.
 */
int fence_check(const char *cgroup, const struct fence *fence, struct error *err);

/*
 * Applies the fence to the cgroup and all beneath it. It replaces our earlier fence with no
 * unfenced moment between them, and closes devices before it opens any. Rules that others made for
 * other devices stay as they are. Fails with FPGALEASE_FENCE, naming the cgroup, unless every
 * device in `closed` really is closed.
 */
int fence_apply(const char *cgroup, const struct fence *fence, struct error *err);

/*
 * Asks the kernel, from inside the cgroup and without opening anything, about every closed device.
 * Returns 0 if all are closed, 1 with the first open one in *leak, or -1.
 */
int fence_verify(const char *cgroup, const struct fence *fence, struct device *leak,
		 struct error *err);
