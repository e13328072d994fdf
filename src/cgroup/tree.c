/* SPDX-License-Identifier: Apache-2.0 */
#include "cgroup/tree.h"

#include "util/file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define MAX_DEPTH 256 /* a walk keeps a descriptor open for each level */
#define MAX_FILE_SIZE (64 << 20)

int cgroup_dir_open(const char *path, struct cgroup_dir *ret)
{
	AUTO_CLOSE int fd = open(path, DIRECTORY_FLAGS);
	struct statfs fs;

	if (fd < 0 || fstatfs(fd, &fs) < 0)
		return -1;
	if (fs.f_type != CGROUP_SUPER_MAGIC && fs.f_type != CGROUP2_SUPER_MAGIC) {
		errno = EMEDIUMTYPE;
		return -1;
	}
	*ret = (struct cgroup_dir){
		.fd = take_fd(&fd),
		.version = fs.f_type == CGROUP_SUPER_MAGIC ? CGROUP_V1 : CGROUP_V2,
		.path = path,
	};
	return 0;
}

int cgroup_dir_require(const char *path, struct cgroup_dir *ret, struct error *err)
{
	if (cgroup_dir_open(path, ret) < 0) {
		if (errno == EMEDIUMTYPE)
			return error_raise(
				err, REASON_CGROUP,
				"give a directory of the devices hierarchy or of cgroup v2",
				"%s is not a cgroup", path);
		return error_raise(err, REASON_CGROUP,
				   "check the path, and that its executor has made it",
				   "cannot open the cgroup %s: %m", path);
	}
	if (ret->version == CGROUP_V1 && faccessat(ret->fd, "devices.list", F_OK, 0) < 0) {
		cgroup_dir_close(ret);
		return error_raise(err, REASON_CGROUP, "give its twin in the devices hierarchy",
				   "the cgroup %s does not control devices", path);
	}
	return 0;
}

static bool is_parent(const struct stat *above, const struct stat *here)
{
	return above->st_dev == here->st_dev && above->st_ino != here->st_ino;
}

int cgroup_dir_height(const struct cgroup_dir *dir, struct stat *top)
{
	char way[PATH_MAX] = "..";
	struct stat above;

	if (fstat(dir->fd, top) < 0)
		return -1;
	for (int height = 0;; height++) {
		if (fstatat(dir->fd, way, &above, 0) < 0 || !is_parent(&above, top))
			return height;
		*top = above;
		TEXT_APPEND(way, "/..");
	}
}

bool cgroup_dir_ascend(struct cgroup_dir *dir)
{
	AUTO_CLOSE int fd = openat(dir->fd, "..", DIRECTORY_FLAGS);
	struct stat here, above;

	if (fd < 0 || fstat(dir->fd, &here) < 0 || fstat(fd, &above) < 0 ||
	    !is_parent(&above, &here))
		return false;
	close(dir->fd);
	dir->fd = take_fd(&fd);
	dir->depth--;
	return true;
}

int cgroup_dir_copy(const struct cgroup_dir *dir, struct cgroup_dir *ret)
{
	*ret = *dir;
	ret->fd = fcntl(dir->fd, F_DUPFD_CLOEXEC, 0);
	return ret->fd < 0 ? -1 : 0;
}

void cgroup_dir_close(struct cgroup_dir *dir)
{
	close_at(&dir->fd);
}

int cgroup_nearest(const char *path, char nearest[CGROUP_PATH_SIZE])
{
	if (!text_copy(nearest, CGROUP_PATH_SIZE, path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	while (access(nearest, F_OK) < 0) {
		char *slash = strrchr(nearest, '/');

		if (errno != ENOENT || !slash || slash == nearest)
			return -1;
		*slash = '\0';
	}
	return 0;
}

int cgroup_dir_write(const struct cgroup_dir *dir, const char *file, const char *text)
{
	AUTO_CLOSE int fd = openat(dir->fd, file, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : file_write_all(fd, text, strlen(text));
}

int cgroup_dir_read(const struct cgroup_dir *dir, const char *file, char **ret)
{
	AUTO_CLOSE int fd = openat(dir->fd, file, O_RDONLY | O_CLOEXEC);

	return fd < 0 || file_read_all(fd, MAX_FILE_SIZE, ret) < 0 ? -1 : 0;
}

int cgroup_dir_event(const struct cgroup_dir *dir, const char *name)
{
	AUTO_FREE char *events = NULL;

	if (cgroup_dir_read(dir, "cgroup.events", &events) < 0)
		return -1;

	const char *line = strstr(events, name);

	return line && text_starts_with(line + strlen(name), " 1");
}

static int list_children(const struct cgroup_dir *dir, struct text_list *names)
{
	AUTO_CLOSE int fd = openat(dir->fd, ".", DIRECTORY_FLAGS);
	AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing)
		return -1;
	take_fd(&fd);
	for (;;) {
		errno = 0;

		const struct dirent *entry = readdir(listing);

		if (!entry)
			return errno ? -1 : 0;
		if (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") ||
		    text_equal(entry->d_name, ".."))
			continue;
		if (!text_list_add(names, entry->d_name))
			return -1;
	}
}

int cgroup_dir_each_child(const struct cgroup_dir *dir, cgroup_visitor *visit, void *data)
{
	CLEANUP(text_list_done) struct text_list names = { 0 };
	struct stat st;

	if (fstat(dir->fd, &st) == 0 && st.st_nlink == 2)
		return 0;
	if (dir->depth >= MAX_DEPTH) {
		errno = ELOOP;
		return -1;
	}
	if (list_children(dir, &names) < 0)
		return -1;
	for (size_t i = 0; i < names.count; i++) {
		AUTO_CGROUP_DIR struct cgroup_dir child = *dir;

		child.depth++;
		child.fd = openat(dir->fd, names.items[i], DIRECTORY_FLAGS);

		int result = child.fd < 0 ? -1 : visit(&child, names.items[i], data);

		if (result > 0 || (result < 0 && !cgroup_vanished()))
			return result;
	}
	return 0;
}
