/* SPDX-License-Identifier: Apache-2.0 */
#include "image/cache/file_version.h"

#include "util/clock.h"
#include "util/text.h"

#include <fcntl.h>
#include <string.h>

#define KERNEL_TICK_MS 12
#define WHOLE_SECOND_TICK_MS 2000

/* Anyone can put mtime back, but not ctime. The device is left out: a reboot may renumber it. */
void file_version_of(const struct stat *st, char version[FILE_VERSION_SIZE])
{
	text_format(version, FILE_VERSION_SIZE, "%ju %jd %jd.%09ld %jd.%09ld",
		    (uintmax_t)st->st_ino, (intmax_t)st->st_size, (intmax_t)st->st_mtim.tv_sec,
		    st->st_mtim.tv_nsec, (intmax_t)st->st_ctim.tv_sec, st->st_ctim.tv_nsec);
}

bool file_is_unchanged(int fd, const struct stat *st)
{
	char before[FILE_VERSION_SIZE], after[FILE_VERSION_SIZE];
	struct stat now;

	if (fstat(fd, &now) < 0)
		return false;
	file_version_of(st, before);
	file_version_of(&now, after);
	return strcmp(before, after) == 0;
}

/* File times advance in ticks, so two writes within one tick leave the same version. */
void file_version_settle(const struct stat *st)
{
	int64_t changed_us = (int64_t)st->st_ctim.tv_sec * 1000000 + st->st_ctim.tv_nsec / 1000;
	bool fine = st->st_ctim.tv_nsec != 0;
	int64_t settled_us = changed_us + (fine ? 0 : WHOLE_SECOND_TICK_MS * 1000);
	/* A file server's clock may run ahead of ours. */
	int64_t limit = clock_boot_ms() + (fine ? KERNEL_TICK_MS : WHOLE_SECOND_TICK_MS);

	while (clock_read_us(CLOCK_REALTIME_COARSE) <= settled_us && clock_boot_ms() < limit)
		clock_sleep_ms(1);
}

static bool is_regular(const struct stat *st)
{
	if (!S_ISREG(st->st_mode))
		errno = S_ISDIR(st->st_mode) ? EISDIR : ENODEV;
	return S_ISREG(st->st_mode);
}

int open_regular(const char *path, struct stat *st)
{
	if (stat(path, st) < 0 || !is_regular(st))
		return -1;

	/* O_NONBLOCK, in case it has become a FIFO since. */
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0 || fstat(fd, st) < 0 || !is_regular(st))
		return -1;
	return take_fd(&fd);
}
