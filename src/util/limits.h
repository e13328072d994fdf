/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A process inherits its caller's resource limits and priority. Under tight ones a vendor's tool
 * would fail or time out, and that would be held against the board.
 */
#pragma once

#include "util/base.h"

#include <sys/resource.h>

#define LIMIT_COUNT 7

struct limits {
	struct rlimit each[LIMIT_COUNT];
};

/*
 * Raises every limit to what a service normally has, and notes the old ones in `was`. Returns false
 * with errno set if one could only be raised to its hard limit, which is still too low.
 */
bool limits_lift(struct limits *was);
int limits_restore(const struct limits *was);
/* Gives the process the normal priority, if it has a lower one and may raise it. */
void limits_reset_priority(void);
