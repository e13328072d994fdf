/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A plugin's keys, typed. Each leaves *value alone if the key is absent, so set the default first,
 * and returns a plugin status.
 */
#pragma once

#include "common/base.h"

int setting_number(const struct fpgalease_host *host, const char *key, uint64_t min, uint64_t max,
		   uint64_t *value);
/* An absolute path. It need not exist. */
int setting_path(const struct fpgalease_host *host, const char *key, const char **value);
/* The index among `choices`, which end in NULL. Letter case is ignored. */
int setting_choice(const struct fpgalease_host *host, const char *key, const char *const choices[],
		   int *value);

/* Where the kernel's trees are. Every vendor plugin lists ROOT_KEYS among its keys. */
struct roots {
	const char *sysfs, *dev;
};
#define ROOT_KEYS "sysfs_root", "dev_root"

int setting_roots(const struct fpgalease_host *host, struct roots *ret);
