/* SPDX-License-Identifier: Apache-2.0 */
#include "common/memo.h"

#include "common/words.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

static bool memo_path(const struct fpgalease_host *host, const char *name, char path[PATH_MAX])
{
	if (!string_format(path, PATH_MAX, "%s/%s", host->state_dir, name))
		return false;
	for (char *at = path + strlen(host->state_dir) + 1; (at = strchr(at, '/'));)
		*at = '%';
	return true;
}

bool memo_read(const struct fpgalease_host *host, const char *name, char *text, size_t size)
{
	char path[PATH_MAX];
	SCOPED_FD int fd = host->state_dir && memo_path(host, name, path)
				   ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW)
				   : -1;
	ssize_t length = fd < 0 ? -1 : read(fd, text, size);
	bool whole = length >= 0 && (size_t)length < size;

	text[whole ? length : 0] = '\0';
	return whole;
}

/*
 * Writers share one temporary file under a lock, so a writer that is killed leaves no file to clean
 * up.
 */
static bool replace(const char *directory, const char *path, const char *text)
{
	SCOPED_FD int dir = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0 || flock(dir, LOCK_EX) < 0)
		return false;

	SCOPED_FD int draft =
		openat(dir, ".draft", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	return draft >= 0 && dprintf(draft, "%s", text) >= 0 && fdatasync(draft) == 0 &&
	       renameat(dir, ".draft", dir, path_name(path)) == 0;
}

int memo_write(const struct fpgalease_host *host, const char *name, const char *text)
{
	char path[PATH_MAX];

	if (!host->state_dir ||
	    (memo_path(host, name, path) && replace(host->state_dir, path, text)))
		return FPGALEASE_PLUGIN_OK;
	return failed(host, "cannot write %s in %s: %m; check that disk", name, host->state_dir);
}

int memo_remove(const struct fpgalease_host *host, const char *name)
{
	char path[PATH_MAX];

	if (!host->state_dir ||
	    (memo_path(host, name, path) && (unlink(path) == 0 || errno == ENOENT)))
		return FPGALEASE_PLUGIN_OK;
	return failed(host, "cannot remove %s in %s: %m; check that disk", name, host->state_dir);
}
