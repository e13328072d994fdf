/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The kernel runs the device programs of the nearest cgroup that has any, and those that any
 * ancestor attached with BPF_F_ALLOW_MULTI. So our first program on a cgroup would switch off a
 * program that an ancestor attached with BPF_F_ALLOW_OVERRIDE. To keep that program in force, we
 * attach it to the cgroup too, beside ours. This file calls it the "kept" program.
 */
#include "fence/attach.h"

#include "fence/bpf.h"
#include "fence/program.h"

#include <sys/xattr.h>

#define MAX_PROGRAMS 1024 /* a cgroup has at most 64, and inherits more */
#define KEPT_ATTRIBUTE "trusted.fpgalease.kept"
#define TRIES 100

struct attached {
	uint32_t ids[MAX_PROGRAMS]; /* those of the nearest cgroup come first */
	uint32_t count, flags;
};

static int query(const struct cgroup_dir *dir, uint32_t scope, struct attached *ret)
{
	BPF_ARGUMENT(argument);

	argument.query.target_fd = dir->fd;
	argument.query.attach_type = BPF_CGROUP_DEVICE;
	argument.query.query_flags = scope;
	argument.query.prog_ids = (uintptr_t)ret->ids;
	argument.query.prog_cnt = MAX_PROGRAMS;
	if (bpf_call(BPF_PROG_QUERY, &argument) < 0)
		return -1;
	ret->count = argument.query.prog_cnt;
	ret->flags = argument.query.attach_flags;
	return 0;
}

static uint32_t occurrences(const struct attached *attached, uint32_t id)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < attached->count; i++)
		count += attached->ids[i] == id;
	return count;
}

/* Opens the first program of that name from index *at on, and moves *at past it. */
static int next_named(const struct attached *attached, uint32_t *at, const char *name)
{
	while (*at < attached->count) {
		AUTO_CLOSE int program = bpf_open(BPF_PROG_GET_FD_BY_ID, attached->ids[(*at)++]);

		if (program < 0 && errno != ENOENT)
			return -1;
		if (program >= 0 && program_is_named(program, name))
			return take_fd(&program);
	}
	errno = ENOENT;
	return -1;
}

int attach_find(const struct cgroup_dir *dir, const char *name)
{
	struct attached own;
	uint32_t at = 0;

	return query(dir, 0, &own) < 0 ? -1 : next_named(&own, &at, name);
}

/* Counts the programs by kind. Fails with ENOENT if one of them has just been replaced. */
static int classify(const struct attached *attached, struct filters *ret)
{
	*ret = (struct filters){ 0 };
	for (uint32_t i = 0; i < attached->count; i++) {
		AUTO_CLOSE int program = bpf_open(BPF_PROG_GET_FD_BY_ID, attached->ids[i]);

		if (program < 0)
			return -1;
		if (program_is_named(program, FENCE_PROGRAM))
			ret->fences++;
		else if (program_is_named(program, GUARD_PROGRAM))
			ret->guards++;
		else
			ret->others++;
	}
	return 0;
}

int attach_count(const struct cgroup_dir *dir, struct filters *ret)
{
	struct attached effective;

	for (int tries = 1;; tries++) {
		if (query(dir, BPF_F_QUERY_EFFECTIVE, &effective) == 0 &&
		    classify(&effective, ret) == 0)
			return 0;
		if (errno != ENOENT || tries == TRIES)
			return -1;
	}
}

/* Lists the programs of the nearest ancestor that has any. The list is empty if none has. */
static int query_above(const struct cgroup_dir *dir, struct attached *ret)
{
	AUTO_CGROUP_DIR struct cgroup_dir above = CGROUP_DIR_NONE;

	ret->count = 0;
	if (cgroup_dir_copy(dir, &above) < 0)
		return -1;
	while (!ret->count && cgroup_dir_ascend(&above))
		if (query(&above, 0, ret) < 0)
			return -1;
	return 0;
}

int attach_is_barred(const struct cgroup_dir *dir, bool child)
{
	struct attached nearest;

	if (query(dir, 0, &nearest) < 0)
		return -1;
	if (nearest.count && !child && !(nearest.flags & BPF_F_ALLOW_MULTI))
		return 1;
	if ((!nearest.count || !child) && query_above(dir, &nearest) < 0)
		return -1;
	return nearest.count && !(nearest.flags & (BPF_F_ALLOW_MULTI | BPF_F_ALLOW_OVERRIDE));
}

static int change(enum bpf_cmd command, const struct cgroup_dir *dir, int program, uint32_t flags,
		  int old)
{
	BPF_ARGUMENT(argument);

	argument.target_fd = dir->fd;
	argument.attach_bpf_fd = program;
	argument.attach_type = BPF_CGROUP_DEVICE;
	argument.attach_flags = flags | (old >= 0 ? BPF_F_REPLACE : 0);
	argument.replace_bpf_fd = old >= 0 ? old : 0;
	return bpf_call(command, &argument);
}

static int detach(const struct cgroup_dir *dir, int program)
{
	return change(BPF_PROG_DETACH, dir, program, 0, -1) < 0 && errno != ENOENT ? -1 : 0;
}

/* Attaches `program`, atomically in place of `old` unless that is -1. */
static int attach(const struct cgroup_dir *dir, int program, int old)
{
	return change(BPF_PROG_ATTACH, dir, program, BPF_F_ALLOW_MULTI, old);
}

/* Returns the id of this cgroup's kept program, or 0 if it has none. */
static uint32_t kept_id(const struct cgroup_dir *dir, const struct attached *own)
{
	uint32_t id = 0;

	return fgetxattr(dir->fd, KEPT_ATTRIBUTE, &id, sizeof(id)) > 0 && occurrences(own, id) ? id
											       : 0;
}

/* Replaces the kept program `old` by the program `id`. Either may be 0, for none. */
static int keep(const struct cgroup_dir *dir, uint32_t id, uint32_t old)
{
	AUTO_CLOSE int previous = old ? bpf_open(BPF_PROG_GET_FD_BY_ID, old) : -1;
	AUTO_CLOSE int program = id ? bpf_open(BPF_PROG_GET_FD_BY_ID, id) : -1;

	if ((old && previous < 0) || (id && program < 0))
		return -1;
	if ((id ? attach(dir, program, previous) : detach(dir, previous)) < 0)
		return -1;
	/* If this fails, the program is still in force, but later calls will not replace it. */
	fsetxattr(dir->fd, KEPT_ATTRIBUTE, &id, sizeof(id), 0);
	return 0;
}

/*
 * Keeps a program that is inherited from above the mount, where we cannot read the flags that it
 * was attached with. If it runs twice once it is kept, we were not overriding it, so it is detached
 * again.
 */
static int keep_unseen(const struct cgroup_dir *dir, uint32_t id)
{
	struct attached effective, own;

	/* Another call may have just attached its program here. ENOENT makes the caller retry. */
	if (query(dir, 0, &own) < 0)
		return -1;
	if (own.count) {
		errno = ENOENT;
		return -1;
	}
	if (keep(dir, id, 0) < 0 || query(dir, BPF_F_QUERY_EFFECTIVE, &effective) < 0)
		return -1;
	return occurrences(&effective, id) > 1 ? keep(dir, 0, id) : 0;
}

static int keep_overridden(const struct cgroup_dir *dir, const struct attached *own)
{
	struct attached effective, above;
	struct filters here;

	if (query(dir, BPF_F_QUERY_EFFECTIVE, &effective) < 0)
		return -1;
	if (!effective.count)
		return 0;
	if (query_above(dir, &above) < 0)
		return -1;
	if (!above.count)
		return own->count ? 0 : keep_unseen(dir, effective.ids[0]);
	if (above.flags & BPF_F_ALLOW_MULTI || occurrences(own, above.ids[0]))
		return 0;
	if (classify(own, &here) < 0)
		return -1;

	uint32_t kept = kept_id(dir, own);

	/* If someone else's program is attached here, they meant to override the ancestor's. */
	return here.others && !kept ? 0 : keep(dir, above.ids[0], kept);
}

/*
 * Detaches our programs of that name from index `at` on. There can be several, if two calls
 * attached the first one at the same time.
 */
static int detach_named(const struct cgroup_dir *dir, const struct attached *own, uint32_t at,
			const char *name)
{
	for (;;) {
		AUTO_CLOSE int program = next_named(own, &at, name);

		if (program < 0)
			return errno == ENOENT ? 0 : -1;
		if (detach(dir, program) < 0)
			return -1;
	}
}

static int replace_once(const struct cgroup_dir *dir, int program, const char *name)
{
	struct attached own;
	uint32_t at = 0;

	if (query(dir, 0, &own) < 0 || keep_overridden(dir, &own) < 0)
		return -1;

	AUTO_CLOSE int old = next_named(&own, &at, name);

	if (old < 0 && errno != ENOENT)
		return -1;
	if (old < 0 && own.count) {
		/* Another call may have replaced our program since the query. */
		old = attach_find(dir, name);
		if (old < 0 && errno != ENOENT)
			return -1;
	}
	return attach(dir, program, old) < 0 ? -1 : detach_named(dir, &own, at, name);
}

int attach_replace(const struct cgroup_dir *dir, int program, const char *name, struct error *err)
{
	for (int tries = 1; replace_once(dir, program, name) < 0; tries++) {
		if (errno == EPERM)
			return 1;
		if (errno != ENOENT || tries == TRIES)
			return error_raise(err, REASON_CGROUP,
					   errno == E2BIG ? "detach some of the 64 that it has"
							  : "check that the cgroup still exists",
					   "cannot attach a device program to the cgroup %s: %m",
					   dir->path);
	}
	return 0;
}

static int remove_named(const struct cgroup_dir *dir, const char *name)
{
	struct attached own;

	if (query(dir, 0, &own) < 0 || detach_named(dir, &own, 0, name) < 0 ||
	    query(dir, 0, &own) < 0)
		return -1;
	return own.count == 1 && kept_id(dir, &own) ? keep(dir, 0, own.ids[0]) : 0;
}

int attach_remove(const struct cgroup_dir *dir, const char *name, struct error *err)
{
	if (remove_named(dir, name) < 0)
		return error_raise(err, REASON_CGROUP, "run as root",
				   "cannot detach the device program from the cgroup %s: %m",
				   dir->path);
	return 0;
}
