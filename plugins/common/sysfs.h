/* SPDX-License-Identifier: Apache-2.0 */
/* Attributes and directories of sysfs. Functions that return int give -1 with errno set. */
#pragma once

#include "common/base.h"

/* Up to the first NUL, without the white space around it. What does not fit is left off. */
int sysfs_read(const char *dir, const char *name, char *value, size_t size);
/* As string_to_number() reads it; EINVAL otherwise. */
int sysfs_read_number(const char *dir, const char *name, uint64_t *ret);
/* One write to an attribute that exists. errno is the driver's answer. */
int sysfs_write(const char *dir, const char *name, const char *value);
bool sysfs_has(const char *dir, const char *name);
/* The last component of a link's target, as of "driver" or "iommu_group". */
int sysfs_link_name(const char *dir, const char *name, char *value, size_t size);

struct listing {
	char **paths;
	size_t count;
};

/*
 * The paths beneath `dir` that match `pattern`, in natural order (x2 before x10). The pattern may
 * have several components with wildcards in each; `dir` is taken literally. A missing directory
 * is empty, but one that cannot be read is a failure: a board left out would not be fenced.
 * Declare the result as SCOPED(listing_done) struct listing name = { 0 }; a second call adds to it.
 */
int listing_read(struct listing *listing, const char *dir, const char *pattern);
void listing_done(struct listing *listing);
/* The first match; false if there is none. */
bool sysfs_find(char ret[PATH_MAX], const char *dir, const char *pattern);

struct pci_function {
	char address[20];   /* 0000:3b:00.0 */
	char dir[PATH_MAX]; /* with links resolved */
	unsigned int vendor, device;
	int numa_node; /* -1 where unknown */
};

bool pci_is_address(const char *text);
/* The function that `dir` is, or the nearest one that it lies beneath. ENODEV if there is none. */
int pci_function_of(const char *dir, struct pci_function *ret);

/* Reports the hottest temp*_input of the hwmon devices that `pattern` matches; false if none. */
bool hwmon_report_temperature(const struct fpgalease_host *host, const char *dir,
			      const char *pattern);
