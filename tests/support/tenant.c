/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Stands in for a container's process. Each argument, or with none each line of standard input, is
 * "read PATH", "write PATH", "hold PATH" (open and keep) or "mknod PATH" (make a copy of that
 * node). Each is answered by a line: "ok" or the name of the error.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int try_open(const char *path, int flags)
{
	int fd = open(path, flags | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? -1 : close(fd);
}

static int try_mknod(const char *path)
{
	char twin[PATH_MAX + 32];
	struct stat st;

	snprintf(twin, sizeof(twin), "%s.%d", path, getpid());
	if (stat(path, &st) < 0 || mknod(twin, st.st_mode, st.st_rdev) < 0)
		return -1;
	return unlink(twin);
}

static void obey(const char *order)
{
	int result = -1;

	errno = EINVAL;
	if (strncmp(order, "read ", 5) == 0)
		result = try_open(order + 5, O_RDONLY);
	else if (strncmp(order, "write ", 6) == 0)
		result = try_open(order + 6, O_WRONLY);
	else if (strncmp(order, "hold ", 5) == 0)
		result = open(order + 5, O_RDONLY);
	else if (strncmp(order, "mknod ", 6) == 0)
		result = try_mknod(order + 6);
	puts(result < 0 ? strerrorname_np(errno) : "ok");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	char line[PATH_MAX];

	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	while (argc == 1 && fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
	}
	return 0;
}
