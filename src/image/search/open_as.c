/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Only the effective ids change. That drops every capability, which setfsuid() would not, and the
 * user can neither signal nor trace a process whose real and saved ids are root's.
 */
#include "image/search/open_as.h"

#include "image/cache/file_version.h"

#include <grp.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/vfs.h>

/* Refuses /proc and /sys, since /proc/self would show the user this process's memory. */
static int open_ordinary(const char *path, struct stat *st)
{
	AUTO_CLOSE int fd = open_regular(path, st);
	struct statfs fs;

	if (fd < 0 || fstatfs(fd, &fs) < 0)
		return -1;
	errno = ENODEV;
	return fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ? -1 : take_fd(&fd);
}

/* The kernel forgets the request to die with the parent whenever an id changes. */
static bool set_ids(uid_t uid, gid_t gid)
{
	return setegid(gid) == 0 && seteuid(uid) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}

int open_as(const struct account *account, const char *path, struct stat *st)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (!account || account->uid == uid)
		return open_regular(path, st);
	/* Root needs no groups, so they are not put back. */
	if (setgroups(account->group_count, account->groups) < 0)
		return -1;

	int fd = set_ids(account->uid, account->gid) ? open_ordinary(path, st) : -1;
	int failure = errno;

	if (!set_ids(uid, gid))
		_exit(EXIT_FAILURE);
	errno = failure;
	return fd;
}
