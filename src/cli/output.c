/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/output.h"

#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

int output_hold_descriptors(void)
{
	/* Using one still fails, and a program that we execute finds it closed as we did. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
			return -1;
	return 0;
}

int output_print(const char *text, struct error *err)
{
	if (file_write_all(STDOUT_FILENO, text, strlen(text)) < 0)
		return error_set(
			err, FPGALEASE_IO,
			"cannot write the result to standard output: %m; the command itself "
			"was carried out");
	return 0;
}

static int fill(int fd, const char *text, const struct stat *old)
{
	mode_t mask = umask(0);

	umask(mask);
	/* Only root can keep another's ownership; anyone else's file becomes their own. */
	if (old && fchown(fd, old->st_uid, old->st_gid) < 0 && errno != EPERM)
		return -1;
	if (fchmod(fd, old ? old->st_mode & 0777 : 0666 & ~mask) < 0 ||
	    file_write_all(fd, text, strlen(text)) < 0)
		return -1;
	return fsync(fd);
}

int output_replace(const char *path, const char *text, struct error *err)
{
	const char *slash = strrchr(path, '/');
	char draft[PATH_MAX + 32];
	struct stat old;
	bool exists = lstat(path, &old) == 0;

	if (!*path || (exists && !S_ISREG(old.st_mode)))
		return error_set(err, FPGALEASE_USAGE,
				 "'%s' is not a regular file; name one, or - for standard output",
				 path);
	/* Without the final extension, so that no collector picks it up. */
	TEXT_FORMAT(draft, "%.*s.fpgalease-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path);

	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);

	if (fd >= 0 && fill(fd, text, exists ? &old : NULL) == 0 && rename(draft, path) == 0)
		return 0;
	error_fill(err, FPGALEASE_IO,
		   "cannot write %s: %m; check that its directory exists, is writable and has room",
		   path);
	if (fd >= 0)
		unlink(draft);
	return -1;
}
