/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What we have done to a v1 cgroup, kept in its extended attributes so that it goes when the
 * cgroup does. The kernel does not say who denied a device, and we give back only what we took.
 */
#pragma once

#include "cgroup/device_set.h"
#include "cgroup/tree.h"

#define MARK_FENCE "trusted.fpgalease.fence"
#define MARK_GUARD "trusted.fpgalease.guard"

int mark_set(const struct cgroup_dir *dir, const char *mark);
int mark_clear(const struct cgroup_dir *dir, const char *mark);
bool mark_is_set(const struct cgroup_dir *dir, const char *mark);

/*
 * The access that we took from each device here. A device with no entry has what its parent's
 * ledger says, since a new cgroup copies its parent's denials. These return -1 with errno.
 */
int ledger_read(const struct cgroup_dir *dir, struct device_set *taken);
int ledger_write(const struct cgroup_dir *dir, const struct device_set *taken);
/* Adds the entries of `above` for devices that have none in `taken`. */
int ledger_inherit(struct device_set *taken, const struct device_set *above);
/* What the cgroup's ancestors hand down to it. */
int ledger_read_above(const struct cgroup_dir *dir, struct device_set *above);
