/* SPDX-License-Identifier: Apache-2.0 */
#include "util/file.h"

#include "util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

ssize_t file_read_small(const char *path, char *buffer, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t used = 0;

	if (fd < 0)
		return -1;
	while (used < size - 1) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer + used, size - 1 - used));

		if (got < 0)
			return -1;
		if (got == 0)
			break;
		used += got;
	}
	buffer[used] = '\0';
	return used;
}

ssize_t file_read_all(int fd, size_t limit, char **ret)
{
	AUTO_FREE char *buffer = NULL;
	size_t used = 0, size = 0;

	for (;;) {
		if (used == size) {
			size = size ? size * 2 : 4096;

			char *grown = realloc(buffer, size + 1);

			if (!grown)
				return -1;
			buffer = grown;
		}

		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer + used, size - used));

		if (got < 0)
			return -1;
		if (got == 0)
			break;
		used += got;
		if (used > limit) {
			errno = EFBIG;
			return -1;
		}
	}
	buffer[used] = '\0';
	*ret = TAKE(buffer);
	return used;
}

int file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (put < 0)
			return -1;
		done += put;
	}
	return 0;
}

int file_write_text(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : file_write_all(fd, text, strlen(text));
}

static int make_directory(const char *path, mode_t mode)
{
	if (mkdir(path, mode) == 0)
		return chmod(path, mode);
	return errno == EEXIST ? 0 : -1;
}

int file_make_directories(const char *path, mode_t mode)
{
	char above[PATH_MAX];

	if (make_directory(path, mode) == 0)
		return 0;
	if (errno != ENOENT || !*path || !TEXT_COPY(above, path))
		return -1;
	for (char *slash = strchr(above + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (make_directory(above, 0755) < 0)
			return -1;
		*slash = '/';
	}
	return make_directory(path, mode);
}

static int open_draft(const char *path, const char *fixed, char draft[PATH_MAX])
{
	const char *slash = strrchr(path, '/');
	int directory = slash ? (int)(slash + 1 - path) : 0;

	if (!(fixed ? text_copy(draft, PATH_MAX, fixed)
		    : text_format(draft, PATH_MAX, "%.*s.fpgalease-XXXXXX", directory, path))) {
		errno = ENAMETOOLONG;
		return -1;
	}
	if (!fixed)
		return mkostemp(draft, O_CLOEXEC);
	if (unlink(draft) < 0 && errno != ENOENT)
		return -1;
	return open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static int fill_draft(int fd, const char *text, const struct replacement *how)
{
	/* Only root can give a file away; anyone else's file becomes their own. */
	if (how->owner && fchown(fd, how->owner->st_uid, how->owner->st_gid) < 0 && errno != EPERM)
		return -1;
	if (fchmod(fd, how->mode) < 0 || file_write_all(fd, text, strlen(text)) < 0)
		return -1;
	return how->sync ? fsync(fd) : 0;
}

int file_replace(const char *path, const char *text, struct replacement how)
{
	char draft[PATH_MAX];
	AUTO_CLOSE int fd = open_draft(path, how.draft, draft);

	if (fd < 0)
		return -1;
	if (fill_draft(fd, text, &how) == 0 && close(take_fd(&fd)) == 0 && rename(draft, path) == 0)
		return 0;

	int cause = errno;

	unlink(draft);
	errno = cause;
	return -1;
}
