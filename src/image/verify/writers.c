/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/writers.h"

#include "image/cache/file_version.h"
#include "util/clock.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

#define MAX_QUIET_MS 10000
#define MAX_WAIT_MS 600000
#define LOOK_EVERY_MS 20
#define ZFS_MAGIC 0x2fc12fc1

enum writers {
	WRITERS_NONE,
	WRITERS_SOME,
	WRITERS_UNKNOWN,
};

/* Whether every writer would have to go through this kernel. */
static bool is_on_own_disk(int fd)
{
	static const uint32_t kinds[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,   BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
		ZFS_MAGIC,        TMPFS_MAGIC,       OVERLAYFS_SUPER_MAGIC, RAMFS_MAGIC,
		SQUASHFS_MAGIC,   MSDOS_SUPER_MAGIC,
	};
	struct statfs fs;

	if (fstatfs(fd, &fs) < 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if ((uint32_t)fs.f_type == kinds[i])
			return true;
	return false;
}

/*
 * The kernel grants a read lease (see fcntl(2)) only on a file that nobody has open for writing. A
 * writer that comes while we hold it raises a signal, so we choose one that is ignored.
 */
static enum writers find_writers(int fd)
{
	if (!is_on_own_disk(fd) || fcntl(fd, F_SETSIG, SIGURG) < 0)
		return WRITERS_UNKNOWN;
	if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
		return errno == EAGAIN ? WRITERS_SOME : WRITERS_UNKNOWN;
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return WRITERS_NONE;
}

int writers_wait(const struct writers_watch *watch, struct error *err)
{
	int64_t stall_ms = watch->config->ip_stall_timeout_ms;
	int64_t quiet_ms = stall_ms < MAX_QUIET_MS ? stall_ms : MAX_QUIET_MS;
	int64_t began_ms = clock_boot_ms(), changed_ms = began_ms;
	struct stat st = { 0 };

	for (;; clock_sleep_ms(LOOK_EVERY_MS)) {
		if (!file_is_unchanged(watch->fd, &st)) {
			if (fstat(watch->fd, &st) < 0)
				return error_raise(err, REASON_REPOSITORY, "check its disk",
						   "cannot read %s: %m", watch->path);
			changed_ms = clock_boot_ms();
		}

		enum writers writers = find_writers(watch->fd);
		bool quiet = clock_boot_ms() - changed_ms >= quiet_ms;
		bool old = clock_wall_ms() / 1000 - 1 - quiet_ms / 1000 >= st.st_mtime;

		if (writers == WRITERS_NONE ||
		    (writers == WRITERS_UNKNOWN && (watch->named || quiet || old)))
			return 0;
		if (quiet || clock_boot_ms() - began_ms > MAX_WAIT_MS)
			return error_raise(
				err, REASON_REPOSITORY,
				"try again once the program that writes it has closed it",
				"%s is still being written", watch->path);
		if (observer_cancelled(watch->observer))
			return error_cancelled(err);
	}
}
