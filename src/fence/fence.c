/* SPDX-License-Identifier: Apache-2.0 */
#include "fence/fence.h"

#include "fence/attach.h"
#include "fence/denials.h"
#include "fence/probe.h"
#include "fence/program.h"
#include "fence/rules.h"

#include <fcntl.h>

struct fence_sets {
	struct device_set closed, open, retired;
};

#define AUTO_FENCE_SETS CLEANUP(fence_sets_done)

static void fence_sets_done(struct fence_sets *sets)
{
	device_set_done(&sets->closed);
	device_set_done(&sets->open);
	device_set_done(&sets->retired);
}

static int make_sets(const struct fence *fence, struct fence_sets *sets, struct error *err)
{
	if (device_set_add_list(&sets->closed, &fence->closed, ACCESS_ALL) < 0 ||
	    device_set_add_list(&sets->open, &fence->open, ACCESS_ALL) < 0 ||
	    device_set_add_list(&sets->retired, &fence->retired, ACCESS_ALL) < 0)
		return error_oom(err);
	return 0;
}

static int board_is_denied(const char *cgroup, const struct device *device, struct error *err)
{
	return error_raise(err, REASON_CGROUP,
			   "have the executor allow that device, and start the container from "
			   "outside other leases",
			   "the cgroup %s could not open its own board's node %c %u:%u, which a "
			   "cgroup above it denies",
			   cgroup, device->kind, device->major, device->minor);
}

static int exclusive_program(const char *cgroup, struct error *err)
{
	return error_raise(err, REASON_CGROUP,
			   "name a cgroup above that program under guard in [fpga]",
			   "cannot fence the cgroup %s: it or one above it has an exclusive device "
			   "program, as Slurm and HTCondor attach",
			   cgroup);
}

static int cannot_query(const char *cgroup, struct error *err)
{
	return error_raise(err, REASON_CGROUP, "run as root, on a kernel with CONFIG_CGROUP_BPF",
			   "cannot list the device programs of the cgroup %s as user %u: %m",
			   cgroup, geteuid());
}

/* Fails if `dir` denies a device that the lease must open. If we cannot tell, it succeeds. */
static int require_open(const struct cgroup_dir *dir, const char *cgroup,
			const struct device_set *open, struct error *err)
{
	AUTO_SET struct device_set allowed = { 0 };

	if ((dir->version == CGROUP_V1 ? rules_access : probe_access)(dir, open, &allowed) < 0)
		return 0;
	for (size_t i = 0; i < open->count; i++)
		if ((device_set_access(&allowed, &open->items[i].device) & ACCESS_OPEN) !=
		    ACCESS_OPEN)
			return board_is_denied(cgroup, &open->items[i].device, err);
	return 0;
}

/* Beneath a v1 guard, a board is denied until it is leased, so a denial there proves nothing. */
static bool is_beneath_v1_guard(const struct cgroup_dir *dir)
{
	AUTO_CGROUP_DIR struct cgroup_dir above = CGROUP_DIR_NONE;

	if (cgroup_dir_copy(dir, &above) < 0)
		return false;
	while (!mark_is_set(&above, MARK_GUARD))
		if (!cgroup_dir_ascend(&above))
			return false;
	return true;
}

static int check_v1(struct cgroup_dir *dir, const char *cgroup, bool exists,
		    const struct fence_sets *sets, struct error *err)
{
	if (rules_check(dir, &sets->closed, err) < 0)
		return -1;
	if (!sets->open.count || (exists && !cgroup_dir_ascend(dir)) || is_beneath_v1_guard(dir))
		return 0;
	return require_open(dir, cgroup, &sets->open, err);
}

static int check_v2(const struct cgroup_dir *dir, const char *cgroup, bool exists,
		    const struct fence *fence, const struct fence_sets *sets, struct error *err)
{
	struct filters filters;

	if (attach_count(dir, &filters) < 0)
		return cannot_query(cgroup, err);
	if (filters.others && !fence->guarded) {
		int barred = attach_is_barred(dir, !exists);

		if (barred)
			return barred < 0 ? cannot_query(cgroup, err)
					  : exclusive_program(cgroup, err);
	}
	if (fence->foreign || !(filters.others || filters.fences))
		return 0;

	/*
	 * A guard, or our earlier fence, still denies the boards that this lease is about to get,
	 * so trying them would prove nothing.
	 */
	AUTO_CLOSE int earlier = exists ? attach_find(dir, FENCE_PROGRAM) : -1;

	if (filters.guards || earlier >= 0)
		return 0;
	return require_open(dir, cgroup, &sets->open, err);
}

int fence_check(const char *cgroup, const struct fence *fence, struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	AUTO_FENCE_SETS struct fence_sets sets = { 0 };
	char nearest[CGROUP_PATH_SIZE];

	if (make_sets(fence, &sets, err) < 0)
		return -1;
	do {
		if (fence->foreign || cgroup_nearest(cgroup, nearest) < 0)
			TEXT_COPY(nearest, cgroup);
	} while (cgroup_dir_require(nearest, &dir, err) < 0 && cgroup_vanished() &&
		 !text_equal(nearest, cgroup));
	if (dir.fd < 0)
		return -1;

	bool exists = text_equal(nearest, cgroup);

	if ((!exists || dir.version == CGROUP_V1) && faccessat(dir.fd, ".", W_OK, 0) < 0)
		return error_raise(
			err, REASON_CGROUP,
			"run as root, and check that the hierarchy is mounted for writing",
			"cannot write to the cgroup %s as user %u: %m", nearest, geteuid());
	if (dir.version == CGROUP_V1)
		return check_v1(&dir, cgroup, exists, &sets, err);
	return check_v2(&dir, cgroup, exists, fence, &sets, err);
}

static int apply_v1(const struct cgroup_dir *dir, const struct fence *fence,
		    const struct fence_sets *sets, struct error *err)
{
	struct device refused;

	/* The mark stops a fence or guard on an ancestor from opening its boards in this cgroup. */
	if (mark_set(dir, MARK_FENCE) < 0 && errno != EOPNOTSUPP)
		return error_raise(
			err, REASON_CGROUP,
			"run as root with CAP_SYS_ADMIN, and check that it is mounted for writing",
			"cannot fence the cgroup %s as user %u: %m", dir->path, geteuid());
	if (rules_close(dir, &sets->closed, !fence->foreign, err) < 0 ||
	    rules_restore(dir, &sets->retired, RESTORE_ALL, err) < 0)
		return -1;

	int result = rules_grant(dir, &sets->open, &refused, err);

	return result > 0 ? board_is_denied(dir->path, &refused, err) : result;
}

static int apply_v2(const struct cgroup_dir *dir, const struct fence *fence,
		    const struct fence_sets *sets, struct error *err)
{
	AUTO_CLOSE int program = program_load_fence(&fence->closed, err);
	struct filters filters;

	if (program < 0)
		return error_prefix(err, "cannot fence the cgroup %s", dir->path);

	int barred = attach_replace(dir, program, FENCE_PROGRAM, err);

	if (barred < 0)
		return -1;
	if (attach_count(dir, &filters) < 0)
		return cannot_query(dir->path, err);
	if (barred && !(fence->guarded && filters.guards))
		return exclusive_program(dir->path, err);
	if (fence->foreign || filters.others + filters.fences <= !barred)
		return 0;
	return require_open(dir, dir->path, &sets->open, err);
}

int fence_apply(const char *cgroup, const struct fence *fence, struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	AUTO_FENCE_SETS struct fence_sets sets = { 0 };

	if (cgroup_dir_require(cgroup, &dir, err) < 0 || make_sets(fence, &sets, err) < 0)
		return -1;
	return (dir.version == CGROUP_V1 ? apply_v1 : apply_v2)(&dir, fence, &sets, err);
}

/*
 * No process can try the devices inside a cgroup that is frozen or takes no processes. For such a
 * cgroup, this checks that our program lists each closed device.
 */
static int verify_by_program(const struct cgroup_dir *dir, const struct fence *fence,
			     struct device *leak, struct error *err)
{
	struct filters filters;
	AUTO_CLOSE int program = attach_find(dir, FENCE_PROGRAM);

	if (program >= 0)
		return !program_covers(program, &fence->closed, leak);
	if (errno != ENOENT || attach_count(dir, &filters) < 0)
		return cannot_query(dir->path, err);
	if (fence->guarded && filters.guards)
		return 0;
	*leak = fence->closed.items[0];
	return 1;
}

int fence_verify(const char *cgroup, const struct fence *fence, struct device *leak,
		 struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	AUTO_FENCE_SETS struct fence_sets sets = { 0 };
	AUTO_SET struct device_set open = { 0 };

	if (cgroup_dir_require(cgroup, &dir, err) < 0 || make_sets(fence, &sets, err) < 0)
		return -1;
	if (probe_access(&dir, &sets.closed, &open) < 0) {
		if (dir.version == CGROUP_V2)
			return verify_by_program(&dir, fence, leak, err);
		return error_raise(err, REASON_CGROUP, "that needs root with CAP_MKNOD",
				   "cannot try the devices from inside the cgroup %s: %m", cgroup);
	}
	for (size_t i = 0; i < fence->closed.count; i++) {
		if (device_set_find(&open, &fence->closed.items[i])) {
			*leak = fence->closed.items[i];
			return 1;
		}
	}
	return 0;
}
