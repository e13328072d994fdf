/* SPDX-License-Identifier: Apache-2.0 */
/* The fence of one cgroup: device rules on v1, a device program on v2. */
#pragma once

#include "cgroup/cgroup.h"

struct device_list {
	struct device *items;
	size_t count;
};

/* No device is in two lists. Devices in none are never affected. */
struct fence {
	struct device_list closed;  /* for reading, writing and mknod */
	struct device_list open;    /* the holder's own */
	struct device_list retired; /* once a board's numbers, perhaps another device's now */
	/* The cgroup is the executor's, not ours: do not expect it to allow everything. */
	bool foreign;
	/* A v2 guard above it is in force, which serves where no program of ours can attach. */
	bool guarded;
};

/* Whether the fence could be applied. Changes nothing; asked before any board is programmed. */
int fence_check(const char *cgroup, const struct fence *fence, struct error *err);

/*
 * Applies the fence to the cgroup and all beneath it, in place of our earlier one and with no gap.
 * Closes before it opens. Never loosens or removes the rules of others for other devices. Fails
 * with FPGALEASE_FENCE, naming the cgroup, unless every closed device really is closed.
 */
int fence_apply(const char *cgroup, const struct fence *fence, struct error *err);

/*
 * Asks the kernel, from inside the cgroup and without opening anything, about every closed device.
 * Returns 0 if all are closed, 1 with the first open one in *leak, or -1.
 */
int fence_verify(const char *cgroup, const struct fence *fence, struct device *leak,
		 struct error *err);
