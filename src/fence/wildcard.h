/* SPDX-License-Identifier: Apache-2.0 */
/* The rule list of a v1 cgroup, and cutting devices out of its wildcards. */
#pragma once

#include "fence/device_set.h"

#include <limits.h>

#define ANY_NUMBER UINT_MAX

/* A rule is a device_access whose major or minor may be ANY_NUMBER. */
struct rule_list {
	bool allows_all; /* except for its denials, which the kernel does not list */
	struct device_access *items;
	size_t count;
};

#define AUTO_RULES CLEANUP(rule_list_done)

/* Parses the text of devices.list. Returns -1 with errno set, to EBADMSG for a malformed line. */
int rule_list_parse(const char *text, struct rule_list *ret);
void rule_list_done(struct rule_list *rules);
unsigned int rule_list_access(const struct rule_list *rules, const struct device *device);

#define RULE_TEXT_SIZE 32
void rule_format(const struct device_access *rule, char text[RULE_TEXT_SIZE]);

/* If `rule` is a wildcard, returns the access that it gives and that `closing` takes away. */
unsigned int wildcard_conflict(const struct device_access *rule, const struct device_set *closing);
/*
 * Adds rules to `narrower` that allow what `wildcard` does, except the devices in `closing`.
 * Returns -1 with errno set, to E2BIG if that takes too many rules.
 */
int wildcard_narrow(const struct device_access *wildcard, const struct device_set *closing,
		    struct device_set *narrower);
