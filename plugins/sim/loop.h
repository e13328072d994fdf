/* SPDX-License-Identifier: Apache-2.0 */
/* The loop devices that stand in for boards. These functions return a plugin status. */
#pragma once

#include "fpgalease/plugin.h"

#define LOOP_MAX_BOARDS 1024

struct loop_node {
	unsigned int major, minor;
	char path[32], sysfs[32];
};

/* The device of the type's board number `slot`, which is made if it is not there. */
int loop_provide(const struct fpgalease_host *host, unsigned int slot, struct loop_node *ret);
/* Zeroes what tenants wrote to it. */
int loop_wipe(const struct fpgalease_host *host, unsigned int slot);
/* Removes the devices of slot `first` and above. */
int loop_remove_from(const struct fpgalease_host *host, unsigned int first);
