/* SPDX-License-Identifier: Apache-2.0 */
#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool join(char path[PATH_MAX], const char *directory, const char *prefix, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s%s", directory, prefix, name) < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

bool record_read(const char *directory, const char *name, char *line, size_t size)
{
	char path[PATH_MAX];
	int fd = join(path, directory, "", name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0)
		return false;
	ssize_t length = read(fd, line, size - 1);

	close(fd);
	if (length < 0)
		return false;
	line[length] = '\0';
	line[strcspn(line, "\r\n")] = '\0';
	return true;
}

bool record_write(const char *directory, const char *name, const char *line)
{
	char path[PATH_MAX], draft[PATH_MAX];

	if (!join(path, directory, "", name) || !join(draft, directory, "new-", name))
		return false;
	int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0)
		return false;
	bool written = dprintf(fd, "%s\n", line) >= 0;

	if (close(fd) == 0 && written && rename(draft, path) == 0)
		return true;
	int saved = errno;

	unlink(draft);
	errno = saved;
	return false;
}
