/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/job_cgroup.h"

#include "util/process.h"
#include "util/text.h"

#include <fcntl.h>
#include <mntent.h>
#include <string.h>

/* A job's cgroup is job_ID, but Slurm 26.05 names it by another id on v2. Steps are step_ID. */
bool job_cgroup_cut(char *path, uint32_t job)
{
	char *step = NULL, name[24];

	for (char *at = path; (at = strstr(at, "/step_")); at++)
		step = at;
	if (*path != '/' || !step || step == path || strstr(path, "/../") || strstr(path, "//"))
		return false;
	*step = '\0';
	TEXT_FORMAT(name, "/job_%u", job);

	const char *last = strrchr(path, '/');

	return !text_starts_with(last, "/job_") || text_equal(last, name);
}

/* In a container, a mount may show only the end of the path. */
static bool find_beneath(const char *mount, const char *path, char ret[PATH_MAX])
{
	for (; path; path = strchr(path + 1, '/'))
		if (text_format(ret, PATH_MAX, "%s%s", mount, path) && access(ret, F_OK) == 0)
			return true;
	return false;
}

static bool find_directory(const char *path, bool v1, char ret[PATH_MAX])
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char line[PATH_MAX];
	bool found = false;

	if (!mounts)
		return false;
	while (!found && getmntent_r(mounts, &mount, line, sizeof(line)))
		found = text_equal(mount.mnt_type, v1 ? "cgroup" : "cgroup2") &&
			(!v1 || hasmntopt(&mount, "devices")) &&
			find_beneath(mount.mnt_dir, path, ret);
	endmntent(mounts);
	return found;
}

int job_cgroup_find(pid_t in_step, bool v1, uint32_t job, char ret[PATH_MAX], struct error *err)
{
	char path[PATH_MAX];
	int missing = process_cgroup(in_step, v1 ? "devices" : "", path);

	if (missing && errno != ENODATA)
		return error_raise(err, REASON_FILE, "submit the job again",
				   "cannot read /proc/%d/cgroup: %m", in_step);
	if (missing || !job_cgroup_cut(path, job))
		return error_raise(err, REASON_SETTING,
				   "set ProctrackType=proctrack/cgroup and TaskPlugin=task/cgroup "
				   "in slurm.conf, and ConstrainDevices=yes in cgroup.conf",
				   "Slurm makes no cgroup (%s) in which a job could be fenced",
				   v1 ? "v1" : "v2");
	if (!find_directory(path, v1, ret))
		return error_raise(err, REASON_CGROUP, "submit the job again",
				   "the job's cgroup %s is under no mount", path);
	return 0;
}

bool job_cgroup_is_lasting(const char *cgroup)
{
	AUTO_CLOSE int dir = open(cgroup, O_PATH | O_CLOEXEC);

	return faccessat(dir, "step_extern", F_OK, 0) == 0 ||
	       faccessat(dir, "step_batch", F_OK, 0) == 0;
}
