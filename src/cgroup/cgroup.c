/* SPDX-License-Identifier: Apache-2.0 */
#include "cgroup/cgroup.h"

#include "cgroup/tree.h"
#include "cgroup/v1.h"
#include "util/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define CREATE_TRIES 1000
#define INITIAL_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */

static int cannot_create(const char *path, struct error *err)
{
	const char *remedy = "run as root, and check that the hierarchy is mounted for writing";

	if (errno == EAGAIN)
		remedy = "raise cgroup.max.descendants or cgroup.max.depth above it";
	if (errno == EMEDIUMTYPE)
		return error_raise(
			err, REASON_CGROUP, "check cgroup_parent",
			"cannot make the cgroup %s: no cgroup hierarchy is mounted there", path);
	return error_raise(err, REASON_CGROUP, remedy, "cannot make the cgroup %s as user %u: %m",
			   path, geteuid());
}

/*
 * Users without root read these directories to see whether a lease is alive, so the umask must not
 * close them. `existed` is the length of the part of `path` that we did not make.
 */
static void make_readable(const char *path, size_t existed)
{
	char made[CGROUP_PATH_SIZE];

	TEXT_COPY(made, path);
	while (strlen(made) > existed) {
		chmod(made, 0755);
		*strrchr(made, '/') = '\0';
	}
}

static int create_once(const char *path)
{
	AUTO_CGROUP_DIR struct cgroup_dir above = CGROUP_DIR_NONE;
	char nearest[CGROUP_PATH_SIZE];

	if (cgroup_nearest(path, nearest) < 0 || cgroup_dir_open(nearest, &above) < 0)
		return -1;

	const char *missing = path + strlen(nearest);

	if (!*missing)
		return 0;
	if (above.version != CGROUP_V1 || !v1_reaches(path))
		return file_make_directories(path, 0755);
	/* libcgroup loses the reason when mkdir fails, so ask for the usual reasons first. */
	if (faccessat(above.fd, ".", W_OK, AT_EACCESS) < 0 || v1_create(path) < 0)
		return -1;
	make_readable(path, strlen(nearest));
	return 0;
}

int cgroup_create(const char *path, struct error *err)
{
	for (int tries = 1; create_once(path) < 0; tries++)
		if (!cgroup_vanished() || tries == CREATE_TRIES)
			return cannot_create(path, err);
	return 0;
}

static bool is_single_threaded(void)
{
	struct stat st;

	return stat("/proc/self/task", &st) == 0 && st.st_nlink == 3;
}

int cgroup_join(const char *path, pid_t pid, struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	char number[16];

	if (cgroup_dir_require(path, &dir, err) < 0)
		return -1;
	if (pid == getpid())
		pid = 0;
	TEXT_FORMAT(number, "%d", pid);

	bool one_thread = dir.version == CGROUP_V1 && pid == 0 && is_single_threaded();

	if (one_thread && v1_reaches(path) ? v1_enter(path) == 0
					   : cgroup_dir_write(&dir, "cgroup.procs", number) == 0)
		return 0;
	return error_raise(err, errno == ESRCH ? REASON_PROCESS_GONE : REASON_CGROUP,
			   errno == ESRCH ? "it must still run when it is fenced"
					  : "run as root, and keep it out of threaded cgroups",
			   "cannot move process %d into the cgroup %s: %m", pid ? pid : getpid(),
			   path);
}

static uint32_t pid_namespace(void)
{
	struct stat st;

	return stat("/proc/self/ns/pid", &st) == 0 ? st.st_ino : 0;
}

/*
 * Identifies the mount that `path` leads through, by a hash (below 2^31) of the cgroup at the top
 * of that mount and of the depth of the mount point.
 */
static int mount_of(const char *path, uint32_t *ret)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	char nearest[CGROUP_PATH_SIZE], text[64];
	struct stat top;
	int opened;

	do {
		if (cgroup_nearest(path, nearest) < 0)
			return -1;
		opened = cgroup_dir_open(nearest, &dir);
	} while (opened < 0 && cgroup_vanished());
	if (opened < 0)
		return -1;

	int height = cgroup_dir_height(&dir, &top), slashes = 0;

	if (height < 0)
		return -1;
	for (const char *at = nearest; *at; at++)
		slashes += *at == '/';
	TEXT_FORMAT(text, "%ju %ju %d", (uintmax_t)top.st_dev, (uintmax_t)top.st_ino,
		    slashes - height);
	*ret = text_hash(text) & INT32_MAX;
	return 0;
}

int cgroup_identify(const char *path, struct cgroup_ref *ret, struct error *err)
{
	uint32_t mount;
	struct stat st;

	if (mount_of(path, &mount) < 0) {
		if (errno == EMEDIUMTYPE)
			return cannot_create(path, err);
		return error_raise(err, REASON_CGROUP, "check the path",
				   "cannot inspect the cgroup %s: %m", path);
	}
	memmove(ret->path, path, strlen(path) + 1);
	ret->inode = stat(path, &st) == 0 ? st.st_ino : 0;
	ret->view = (uint64_t)mount << 32 | pid_namespace();
	return 0;
}

static int has_tasks(const struct cgroup_dir *dir, UNUSED const char *name, UNUSED void *data)
{
	AUTO_CLOSE int fd = openat(dir->fd, "tasks", O_RDONLY | O_CLOEXEC);
	char first;
	ssize_t got = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, &first, 1));

	return got ? (int)got : cgroup_dir_each_child(dir, has_tasks, NULL);
}

/* On v1, a cgroup's list of processes leaves out those that the reader's pid namespace hides. */
static bool sees_its_processes(const struct cgroup_ref *ref)
{
	uint32_t own = pid_namespace();

	return own == (uint32_t)ref->view || own == INITIAL_PID_NAMESPACE;
}

enum cgroup_state cgroup_inspect(const struct cgroup_ref *ref, struct cgroup_dir *dir)
{
	uint32_t mount;
	struct stat st;

	if (mount_of(ref->path, &mount) < 0 || mount != ref->view >> 32)
		return CGROUP_UNKNOWN;
	if (cgroup_dir_open(ref->path, dir) < 0 || fstat(dir->fd, &st) < 0)
		return cgroup_vanished() ? CGROUP_GONE : CGROUP_UNKNOWN;
	if (ref->inode && ref->inode != st.st_ino)
		return CGROUP_GONE;

	bool v1 = dir->version == CGROUP_V1;
	int populated = v1 ? has_tasks(dir, NULL, NULL) : cgroup_dir_event(dir, "populated");

	if (populated < 0)
		return cgroup_vanished() ? CGROUP_GONE : CGROUP_UNKNOWN;
	if (populated)
		return CGROUP_POPULATED;
	return !v1 || sees_its_processes(ref) ? CGROUP_EMPTY : CGROUP_UNKNOWN;
}

enum cgroup_state cgroup_state(const struct cgroup_ref *ref)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;

	return cgroup_inspect(ref, &dir);
}
