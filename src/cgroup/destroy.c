/* SPDX-License-Identifier: Apache-2.0 */
/* Emptying and removing cgroups. */
#include "cgroup/hierarchy.h"
#include "cgroup/tree.h"
#include "cgroup/v1.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#define BATCH 64       /* the most pidfds that are open at once */
#define EAGER_ROUNDS 8 /* rounds with no pause, to catch processes that fork and exit */
#define THAW_AFTER_MS 20
/* Holds the struct process of the outermost caller that cgroup_destroy() spared in the cgroup. */
#define SPARED_ATTRIBUTE "trusted.fpgalease.spared"

struct sweep {
	struct process_list callers;         /* this process and its ancestors, which are spared */
	const struct process *spared;        /* the outermost of them that was seen, or NULL */
	size_t others;                       /* how many other processes were seen */
	char freezer[CGROUP_PATH_SIZE + 16]; /* the top freezer cgroup's cgroup.procs, or "" */
};

struct pids {
	pid_t *items;
	size_t count;
};

static int remove_child(const struct cgroup_dir *child, const char *name, void *parent)
{
	if (cgroup_dir_each_child(child, remove_child, (void *)child) < 0)
		return -1;
	return unlinkat(((const struct cgroup_dir *)parent)->fd, name, AT_REMOVEDIR);
}

static bool remove_empty(struct cgroup_dir *dir)
{
	cgroup_dir_each_child(dir, remove_child, dir);
	if (dir->version == CGROUP_V1 && v1_reaches(dir->path))
		return v1_remove(dir->path) == 0;
	return rmdir(dir->path) == 0 || cgroup_vanished();
}

bool cgroup_remove(const struct cgroup_ref *ref)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	enum cgroup_state state = cgroup_inspect(ref, &dir);

	return state == CGROUP_GONE || (state == CGROUP_EMPTY && remove_empty(&dir));
}

static void pids_done(struct pids *pids)
{
	free(pids->items);
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/*
 * Lists the cgroup's processes in order. Those of other pid namespaces read as 0, and are skipped.
 */
static int read_pids(const struct cgroup_dir *dir, struct pids *pids)
{
	AUTO_FREE char *text = NULL;

	if (cgroup_dir_read(dir, "cgroup.procs", &text) < 0)
		return -1;
	for (char *at = text, *end;; at = end) {
		pid_t pid = (pid_t)strtol(at, &end, 10);

		if (end == at)
			break;
		if (pid <= 0)
			continue;

		pid_t *item = APPEND(pids->items, pids->count);

		if (!item)
			return -1;
		*item = pid;
	}
	if (pids->count)
		qsort(pids->items, pids->count, sizeof(pid_t), compare_pids);
	return 0;
}

/* A process that the v1 freezer has frozen does not die until it leaves its freezer cgroup. */
static void thaw(pid_t pid, const struct sweep *sweep)
{
	char number[16];

	if (*sweep->freezer && TEXT_FORMAT(number, "%d", pid))
		file_write_text(sweep->freezer, number);
}

static void sweep_done(struct sweep *sweep)
{
	free(sweep->callers.items);
}

static bool spare(pid_t pid, struct sweep *sweep)
{
	EACH (caller, sweep->callers) {
		if (caller->pid != pid || !process_is_alive(caller))
			continue;
		if (!sweep->spared || caller > sweep->spared)
			sweep->spared = caller;
		return true;
	}
	return false;
}

/*
 * A fork bomb makes the kernel reuse pids quickly. So this opens a pidfd for each process, and
 * kills only those that the cgroup still lists after that.
 */
static void kill_batch(const struct cgroup_dir *dir, const pid_t *batch, size_t count,
		       struct sweep *sweep)
{
	CLEANUP(pids_done) struct pids still = { 0 };
	int pinned[BATCH];

	for (size_t i = 0; i < count; i++)
		pinned[i] = (int)syscall(SYS_pidfd_open, batch[i], 0);

	bool known = read_pids(dir, &still) == 0 && still.count;

	for (size_t i = 0; i < count; i++) {
		AUTO_CLOSE int fd = pinned[i];

		if (spare(batch[i], sweep))
			continue;
		sweep->others++;
		if (!known ||
		    !bsearch(&batch[i], still.items, still.count, sizeof(pid_t), compare_pids))
			continue;
		if (syscall(SYS_pidfd_send_signal, fd, SIGKILL, NULL, 0) == 0)
			thaw(batch[i], sweep);
	}
}

static int kill_each(const struct cgroup_dir *dir, UNUSED const char *name, void *sweep)
{
	CLEANUP(pids_done) struct pids pids = { 0 };

	/* This fails for a threaded cgroup, whose processes are listed by a cgroup above it. */
	read_pids(dir, &pids);
	for (size_t at = 0; at < pids.count; at += BATCH)
		kill_batch(dir, pids.items + at, pids.count - at < BATCH ? pids.count - at : BATCH,
			   sweep);
	return cgroup_dir_each_child(dir, kill_each, sweep);
}

static void find_freezer(struct sweep *sweep)
{
	struct hierarchy freezer;

	if (!*sweep->freezer && hierarchy_find_v1("freezer", &freezer))
		TEXT_FORMAT(sweep->freezer, "%s/cgroup.procs", freezer.mount);
}

int cgroup_destroy(const struct cgroup_ref *ref, int64_t timeout_ms, struct error *err)
{
	int64_t start = clock_boot_ms();
	CLEANUP(sweep_done) struct sweep sweep = { 0 };

	for (int round = 0;; round++) {
		AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
		enum cgroup_state state = cgroup_inspect(ref, &dir);
		int64_t spent = clock_boot_ms() - start;

		if (state == CGROUP_GONE || (state == CGROUP_EMPTY && remove_empty(&dir)))
			return 0;
		if (state == CGROUP_UNKNOWN)
			return error_raise(
				err, REASON_IN_USE,
				"try again as root, in the namespaces where its lease began",
				"the cgroup %s cannot be inspected from here", ref->path);
		if (round && spent >= timeout_ms)
			return error_raise(
				err, REASON_IN_USE,
				"one may be stuck in a driver, so try again later",
				"the cgroup %s is still in use after its processes were killed",
				ref->path);
		if (!round && !process_list_lineage(&sweep.callers))
			return error_raise(err, REASON_IN_USE, "try again",
					   "cannot tell whether the cgroup %s holds the caller: %m",
					   ref->path);
		if (spent >= THAW_AFTER_MS)
			find_freezer(&sweep);
		sweep.others = 0;
		sweep.spared = NULL;

		bool seen_all = kill_each(&dir, NULL, &sweep) == 0;

		if (sweep.spared)
			fsetxattr(dir.fd, SPARED_ATTRIBUTE, sweep.spared, sizeof(*sweep.spared), 0);
		if (sweep.spared && !sweep.others)
			return 1;
		/* No process escapes cgroup.kill by forking, but it would kill the caller too. */
		if (dir.version == CGROUP_V2 && seen_all && !sweep.spared)
			cgroup_dir_write(&dir, "cgroup.kill", "1");
		if (round >= EAGER_ROUNDS)
			clock_sleep_ms(spent < 100 ? 1 : 10);
	}
}

bool cgroup_awaits_caller(const struct cgroup_ref *ref)
{
	struct process spared;

	return getxattr(ref->path, SPARED_ATTRIBUTE, &spared, sizeof(spared)) == sizeof(spared) &&
	       process_is_alive(&spared);
}
