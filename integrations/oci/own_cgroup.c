/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/own_cgroup.h"

#include "util/process.h"
#include "util/text.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

/* The only place where runc and crun look. */
#define CGROUP_MOUNT "/sys/fs/cgroup"

static bool lists_process(const char *cgroup, pid_t pid)
{
	char path[PATH_MAX], wanted[16], line[16];

	TEXT_FORMAT(path, "%s/cgroup.procs", cgroup);
	TEXT_FORMAT(wanted, "%d\n", pid);

	AUTO_FCLOSE FILE *file = fopen(path, "re");

	while (file && fgets(line, sizeof(line), file))
		if (text_equal(line, wanted))
			return true;
	return false;
}

static bool contains(const char *ancestor, const char *path)
{
	return text_equal(ancestor, "/") ||
	       (text_starts_with(path, ancestor) && strchr("/", path[strlen(ancestor)]));
}

int own_cgroup_missing(struct error *err)
{
	return error_raise(
		err, REASON_CGROUP, "run it as root and with cgroups enabled",
		"the container has no cgroup of its own, so it cannot be kept from the boards");
}

int own_cgroup_find(pid_t pid, char path[PATH_MAX], struct error *err)
{
	char theirs[PATH_MAX], ours[PATH_MAX];
	struct statfs fs;
	bool v2 = statfs(CGROUP_MOUNT, &fs) == 0 && fs.f_type == CGROUP2_SUPER_MAGIC;
	const char *controller = v2 ? "" : "devices";

	if (process_cgroup(pid, controller, theirs) < 0 ||
	    process_cgroup(0, controller, ours) < 0 || contains(theirs, ours))
		return own_cgroup_missing(err);
	/* Inside another container, what is mounted may be only a lower part of the hierarchy. */
	for (const char *tail = theirs; tail; tail = strchr(tail + 1, '/'))
		if (text_format(path, PATH_MAX, CGROUP_MOUNT "%s%s", v2 ? "" : "/devices", tail) &&
		    lists_process(path, pid))
			return 0;
	return error_raise(err, REASON_CGROUP, "mount the hierarchy there",
			   "cannot find the container's cgroup %s beneath " CGROUP_MOUNT, theirs);
}
