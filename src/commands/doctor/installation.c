/* SPDX-License-Identifier: Apache-2.0 */
/* The file, the kernel's cgroups and the privileged entry point. */
#include "commands/doctor/doctor.h"
#include "fence/program.h"
#include "paths.h"
#include "util/trust.h"

#include <grp.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define GROUP "fpgalease"
#define MEND_HELPER "run chown root:%s " HELPER_PATH " && chmod 4750 " HELPER_PATH

static bool find_group(const char *name, gid_t *ret)
{
	struct group group, *found = NULL;
	int failure = ERANGE;

	for (size_t size = 4096; failure == ERANGE && size <= (size_t)64 << 20; size *= 4) {
		AUTO_FREE char *buffer = malloc(size);

		failure = buffer ? getgrnam_r(name, &group, buffer, size, &found) : ENOMEM;
	}
	if (found)
		*ret = group.gr_gid;
	return found != NULL;
}

void check_configuration(struct doctor *doctor)
{
	const struct config *config = doctor->config;
	const char *path = doctor->session->caller->config_path;
	size_t first = doctor->count;
	uint64_t number;
	gid_t gid;

	if (!config && access(path, F_OK) < 0 && errno == ENOENT) {
		doctor_say(doctor, LEVEL_ERROR, "there is no file %s", path);
		doctor_advise(doctor, "write one with fpgalease init --write");
		return;
	}
	if (!config) {
		doctor_relay(doctor, LEVEL_ERROR, doctor->session->err,
			     "correct the file; see node-resource.ini(5)");
		return;
	}
	if (!config->enabled) {
		doctor_say(doctor, LEVEL_WARNING, "FPGA boards are disabled, so none is fenced");
		doctor_advise(doctor, "set enabled = true in [fpga] of %s", path);
	}
	if (!config->type_count) {
		doctor_say(doctor, LEVEL_WARNING, "%s has no [type.NAME], so no boards", path);
		doctor_advise(doctor, "add the sections that fpgalease init prints");
	}
	if (config->executor_group && !find_group(config->executor_group, &gid) &&
	    !text_to_unsigned(config->executor_group, UINT32_MAX, &number)) {
		doctor_say(doctor, LEVEL_WARNING, "executor_group: there is no group %s",
			   config->executor_group);
		doctor_advise(doctor, "make it with groupadd, or correct the name");
	}
	if (doctor->count == first)
		doctor_say(doctor, LEVEL_OK, "%s is valid", path);
}

void check_cgroups(struct doctor *doctor)
{
	struct hierarchy *hierarchy = &doctor->session->hierarchy;
	char parent[CGROUP_PATH_SIZE];
	struct error err;

	doctor->has_hierarchy =
		hierarchy_find(doctor->config->cgroup_version, hierarchy, &err) == 0;
	if (!doctor->has_hierarchy ||
	    cgroup_locate(hierarchy, doctor->config->cgroup_parent, parent, &err) < 0) {
		doctor_relay(doctor, LEVEL_ERROR, &err, "check cgroup_version and cgroup_parent");
		return;
	}
	cut_to_existing(parent);
	if (doctor->root && access(parent, W_OK) < 0) {
		doctor_say(doctor, LEVEL_ERROR, "no cgroup can be made in %s: %m", parent);
		doctor_advise(doctor, "mount %s for writing, or run on the host", hierarchy->mount);
		return;
	}
	if (doctor->root && hierarchy->version == CGROUP_V2) {
		AUTO_CLOSE int trial = program_load_fence(&(struct device_list){ 0 }, &err);

		if (trial < 0) {
			doctor_relay(doctor, LEVEL_ERROR, &err, "use another kernel");
			return;
		}
	}
	doctor_say(doctor, LEVEL_OK, "cgroup v%d controls devices, at %s",
		   hierarchy->version == CGROUP_V1 ? 1 : 2, hierarchy->mount);
}

static void check_usable(struct doctor *doctor, const struct stat *st, gid_t gid)
{
	struct statvfs disk;

	if (st->st_gid != gid || !(st->st_mode & S_ISUID) || !(st->st_mode & S_IXGRP)) {
		doctor_say(doctor, LEVEL_WARNING,
			   "the group " GROUP " cannot lease boards: " HELPER_PATH
			   " has group %u and mode %04o",
			   st->st_gid, st->st_mode & 07777);
		doctor_advise(doctor, MEND_HELPER, GROUP);
	} else if (statvfs(HELPER_PATH, &disk) == 0 && (disk.f_flag & ST_NOSUID)) {
		doctor_say(doctor, LEVEL_WARNING,
			   "the group " GROUP " cannot lease boards: " HELPER_PATH
			   " is on a file system that is mounted nosuid");
		doctor_advise(doctor, "mount it without nosuid, or install elsewhere");
	} else {
		doctor_say(doctor, LEVEL_OK, "root and the group " GROUP " can lease boards");
	}
}

void check_entry_point(struct doctor *doctor)
{
	gid_t gid = 0;
	bool has_group = find_group(GROUP, &gid);
	struct error err;
	struct stat st;

	if (stat(HELPER_PATH, &st) < 0) {
		error_record(&err, REASON_FILE, NULL,
			     "cannot find " HELPER_PATH
			     ", without which only root can lease boards: %m");
		doctor_relay(doctor, LEVEL_WARNING, &err, "install fpgalease again");
	} else if (st.st_uid != 0 || (st.st_mode & (S_IWGRP | S_IWOTH)) ||
		   ((st.st_mode & S_ISUID) && (st.st_mode & S_IXOTH))) {
		doctor_say(doctor, LEVEL_ERROR,
			   HELPER_PATH " has owner %u and mode %04o, but only root may change it "
				       "and only its group run it",
			   st.st_uid, st.st_mode & 07777);
		doctor_advise(doctor, MEND_HELPER, has_group ? GROUP : "root");
	} else if (trust_check(HELPER_PATH, "the entry point", &err) < 0) {
		doctor_relay(doctor, LEVEL_ERROR, &err, "install fpgalease again");
	} else if (has_group) {
		check_usable(doctor, &st, gid);
	} else {
		doctor_say(doctor, LEVEL_OK,
			   "there is no group " GROUP ", so only root leases boards");
	}
}
