/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/output.h"

#include "util/file.h"

#include <fcntl.h>
#include <string.h>

int output_hold_descriptors(void)
{
	/* An O_PATH descriptor cannot be read or written, just like a closed one. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
			return -1;
	return 0;
}

int output_print(const char *text, struct error *err)
{
	if (file_write_all(STDOUT_FILENO, text, strlen(text)) < 0)
		return error_raise(err, REASON_FILE, NULL,
				   "cannot write the result to standard output: %m; the command "
				   "itself was carried out");
	return 0;
}

int output_replace(const char *path, const char *text, struct error *err)
{
	struct stat old;
	bool exists = lstat(path, &old) == 0;
	mode_t mask = umask(0);
	struct replacement how = { .mode = exists ? old.st_mode & 0777 : 0666 & ~mask,
				   .owner = exists ? &old : NULL,
				   .sync = true };

	umask(mask);
	if (!*path || (exists && !S_ISREG(old.st_mode)))
		return error_raise(err, REASON_ARGUMENT, "name one, or - for standard output",
				   "'%s' is not a regular file", path);
	if (file_replace(path, text, how) < 0)
		return error_raise(err, REASON_FILE,
				   "check that its directory exists, is writable and has room",
				   "cannot write %s: %m", path);
	return 0;
}
