/* SPDX-License-Identifier: Apache-2.0 */
/* Device numbers, and the nodes of a board. */
#pragma once

#include "fpgalease/plugin.h"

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
