/* SPDX-License-Identifier: Apache-2.0 */
#include "fence/wildcard.h"

#include <string.h>

#define DRIVER_MAJORS 512 /* the kernel gives no driver a higher major number */
#define MAX_RULES 16384   /* the kernel searches the whole list at each open */

/*
 * A major number has a million minors, which are too many to list one by one. So we keep allowing
 * only aligned runs of this many minors: those that contain minor 0, a board, or any device that
 * exists. That covers new devices too, because drivers number them next to the existing ones.
 */
#define RUN_FOR_OPENING 1024
#define RUN_FOR_MKNOD 64

static bool parse_number(const char **at, char end, unsigned int *ret)
{
	size_t length = strspn(*at, "0123456789*");
	uint64_t number = ANY_NUMBER;
	char text[12];

	if ((*at)[length] != end || length >= sizeof(text))
		return false;
	TEXT_FORMAT(text, "%.*s", (int)length, *at);
	*at += length + 1;
	if (!text_equal(text, "*") && !text_to_unsigned(text, UINT_MAX, &number))
		return false;
	*ret = number;
	return true;
}

static bool parse_rule(const char **at, struct device_access *rule)
{
	if (!strchr("abc", **at) || (*at)[1] != ' ')
		return false;
	rule->device.kind = **at;
	*at += 2;
	if (!parse_number(at, ':', &rule->device.major) ||
	    !parse_number(at, ' ', &rule->device.minor))
		return false;
	for (; **at && strchr("rwm", **at); ++*at)
		rule->access |= **at == 'r'   ? ACCESS_READ
				: **at == 'w' ? ACCESS_WRITE
					      : ACCESS_MKNOD;
	return *(*at)++ == '\n';
}

int rule_list_parse(const char *text, struct rule_list *ret)
{
	while (*text) {
		struct device_access *rule = APPEND(ret->items, ret->count);

		if (!rule)
			return -1;
		if (!parse_rule(&text, rule)) {
			errno = EBADMSG;
			return -1;
		}
		ret->allows_all |= rule->device.kind == 'a';
	}
	return 0;
}

void rule_list_done(struct rule_list *rules)
{
	free(rules->items);
}

static bool covers(const struct device *pattern, const struct device *device)
{
	return pattern->kind == device->kind &&
	       (pattern->major == ANY_NUMBER || pattern->major == device->major) &&
	       (pattern->minor == ANY_NUMBER || pattern->minor == device->minor);
}

unsigned int rule_list_access(const struct rule_list *rules, const struct device *device)
{
	unsigned int access = 0;

	for (size_t i = 0; i < rules->count; i++)
		if (covers(&rules->items[i].device, device))
			access |= rules->items[i].access;
	return access;
}

void rule_format(const struct device_access *rule, char text[RULE_TEXT_SIZE])
{
	char major[12] = "*", minor[12] = "*";

	if (rule->device.major != ANY_NUMBER)
		TEXT_FORMAT(major, "%u", rule->device.major);
	if (rule->device.minor != ANY_NUMBER)
		TEXT_FORMAT(minor, "%u", rule->device.minor);
	text_format(text, RULE_TEXT_SIZE, "%c %s:%s %s%s%s", rule->device.kind, major, minor,
		    rule->access & ACCESS_READ ? "r" : "", rule->access & ACCESS_WRITE ? "w" : "",
		    rule->access & ACCESS_MKNOD ? "m" : "");
}

unsigned int wildcard_conflict(const struct device_access *rule, const struct device_set *closing)
{
	unsigned int access = 0;

	if (rule->device.major != ANY_NUMBER && rule->device.minor != ANY_NUMBER)
		return 0;
	for (size_t i = 0; i < closing->count; i++)
		if (covers(&rule->device, &closing->items[i].device))
			access |= closing->items[i].access;
	return access & rule->access;
}

static int add_run(struct device_set *runs, struct device device, unsigned int length)
{
	device.minor -= device.minor % length;
	return device_set_add(runs, &device, 0);
}

static int add_runs_in_use(struct device_set *runs, char kind, unsigned int length)
{
	AUTO_CLOSEDIR DIR *listing = opendir(kind == 'b' ? "/sys/dev/block" : "/sys/dev/char");

	if (!listing)
		return -1;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct device device = { .kind = kind };
		const char *at = entry->d_name;

		if (parse_number(&at, ':', &device.major) &&
		    parse_number(&at, '\0', &device.minor) && add_run(runs, device, length) < 0)
			return -1;
	}
	return 0;
}

static int keep(struct device_set *narrower, const struct device *device, unsigned int access)
{
	if (narrower->count < MAX_RULES)
		return device_set_add(narrower, device, access);
	errno = E2BIG;
	return -1;
}

/* Adds a rule for each minor that stays allowed, in each of the majors in `cut`. */
static int keep_minors(const struct device_access *wildcard, const struct device_set *closing,
		       const struct device_set *cut, struct device_set *narrower)
{
	unsigned int length = wildcard->access & ACCESS_OPEN ? RUN_FOR_OPENING : RUN_FOR_MKNOD;
	AUTO_SET struct device_set runs = { 0 };

	if (add_runs_in_use(&runs, wildcard->device.kind, length) < 0 &&
	    (errno != ENOENT || wildcard->access & ACCESS_OPEN))
		return -1;
	for (size_t i = 0; i < closing->count; i++) {
		struct device device = closing->items[i].device;

		if (add_run(&runs, device, length) < 0 ||
		    add_run(&runs, (struct device){ device.kind, device.major, 0 }, length) < 0)
			return -1;
	}
	for (size_t i = 0; i < runs.count; i++) {
		struct device device = runs.items[i].device;

		if (!device_set_find(cut,
				     &(struct device){ device.kind, device.major, ANY_NUMBER }))
			continue;
		for (unsigned int left = length; left; left--, device.minor++)
			if (!device_set_find(closing, &device) &&
			    keep(narrower, &device, wildcard->access) < 0)
				return -1;
	}
	return 0;
}

int wildcard_narrow(const struct device_access *wildcard, const struct device_set *closing,
		    struct device_set *narrower)
{
	/* One entry for each major in which the wildcard covers a device that is to be closed. */
	AUTO_SET struct device_set cut = { 0 };
	struct device part = wildcard->device;

	for (size_t i = 0; i < closing->count; i++) {
		part.major = closing->items[i].device.major;
		if (covers(&wildcard->device, &closing->items[i].device) &&
		    device_set_add(&cut, &part, 0) < 0)
			return -1;
	}
	if (wildcard->device.major == ANY_NUMBER)
		for (part.major = 0; part.major < DRIVER_MAJORS; part.major++)
			if (!device_set_find(&cut, &part) &&
			    keep(narrower, &part, wildcard->access) < 0)
				return -1;
	return part.minor == ANY_NUMBER ? keep_minors(wildcard, closing, &cut, narrower) : 0;
}
