/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The FPGAs of an F2 instance in sysfs. Each has an application function (.0), whose address is the
 * board's id, and a management function (.1). Both functions return a plugin status.
 */
#pragma once

#include "common/settings.h"

int slots_discover(const struct fpgalease_host *host, const struct roots *roots);
/* The number that AWS's tools and libraries know the board by. */
int slot_of_board(const struct fpgalease_host *host, const struct roots *roots, const char *board,
		  unsigned int *ret);
