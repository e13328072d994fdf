/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A v1 cgroup that allows all devices does not list its denials. But the kernel refuses to allow
 * in a child anything that overlaps one of them, so a child can be used to search for them.
 */
#include "fence/denials.h"
#include "fence/wildcard.h"
#include "util/file.h"

#include <fcntl.h>
#include <string.h>

#define MAJORS 4096
#define MINORS_SEARCHED 4096 /* of a major that has boards */

static bool overlaps_denial(int allow, struct device device, unsigned int access)
{
	char text[RULE_TEXT_SIZE];

	rule_format(&(struct device_access){ device, access }, text);
	return file_write_all(allow, text, strlen(text)) < 0;
}

/* A denial is recorded before it is made, so the record is read after the kernel was asked. */
static bool is_recorded(const struct cgroup_dir *dir, const struct device *device)
{
	AUTO_SET struct device_set taken = { 0 }, above = { 0 };

	return denials_read(dir, &taken) == 0 && denials_read_above(dir, &above) == 0 &&
	       denials_inherit(&taken, &above) == 0 &&
	       device_set_access(&taken, device) == ACCESS_OPEN;
}

static bool major_has_only_ours(const struct cgroup_dir *dir, int allow, struct device device)
{
	bool found = false;

	for (device.minor = 0; device.minor < MINORS_SEARCHED; device.minor++) {
		if (!overlaps_denial(allow, device, ACCESS_OPEN))
			continue;
		if (!is_recorded(dir, &device))
			return false;
		found = true;
	}
	return found;
}

static bool kind_has_only_ours(const struct cgroup_dir *dir, int allow, char kind)
{
	struct device device = { kind, ANY_NUMBER, ANY_NUMBER };

	/* A guard leaves mknod alone, and nearly everyone else denies it too. */
	if (overlaps_denial(allow, device, ACCESS_MKNOD))
		return false;
	if (!overlaps_denial(allow, device, ACCESS_OPEN))
		return true;
	for (device.major = 0; device.major < MAJORS; device.major++)
		if (overlaps_denial(allow, device, ACCESS_OPEN) &&
		    !major_has_only_ours(dir, allow, device))
			return false;
	return true;
}

bool denials_are_all_a_guards(const struct cgroup_dir *dir)
{
	AUTO_FREE char *rules = NULL;
	char child[64], file[80];

	TEXT_FORMAT(child, "fpgalease-probe-%d", gettid());
	TEXT_FORMAT(file, "%s/devices.allow", child);
	if (cgroup_dir_read(dir, "devices.list", &rules) < 0 || !text_starts_with(rules, "a ") ||
	    mkdirat(dir->fd, child, 0755) < 0)
		return false;

	AUTO_CLOSE int allow = openat(dir->fd, file, O_WRONLY | O_CLOEXEC);
	bool only_ours = allow >= 0 && kind_has_only_ours(dir, allow, 'c') &&
			 kind_has_only_ours(dir, allow, 'b');

	unlinkat(dir->fd, child, AT_REMOVEDIR);
	return only_ours;
}
