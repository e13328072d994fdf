/* SPDX-License-Identifier: Apache-2.0 */
/* Device nodes. Functions that return int give -1 with errno set. */
#pragma once

#include "common/settings.h"

/* The numbers in the `dev` file of a sysfs directory. */
int node_read_numbers(const char *dir, unsigned int *major, unsigned int *minor);
/*
 * Adds the node of a sysfs directory to the board added last. `name` is its path beneath
 * dev_root; NULL takes the DEVNAME of its uevent, or else the directory's own name.
 */
int node_add_sysfs(const struct fpgalease_host *host, const struct roots *roots, const char *dir,
		   const char *name, enum fpgalease_node_role role);
/* The same for every directory that listing_read() finds. One with no `dev` file is left out. */
int node_add_matching(const struct fpgalease_host *host, const struct roots *roots, const char *dir,
		      const char *pattern, enum fpgalease_node_role role);
/* Adds the character or block device at `path`. ENODEV if it is something else. */
int node_add_path(const struct fpgalease_host *host, const char *path,
		  enum fpgalease_node_role role);

/* ENODEV if the path is not the device of those numbers: it could be another tenant's board. */
int node_open(const struct fpgalease_node *node, int flags);
