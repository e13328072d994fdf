/* SPDX-License-Identifier: Apache-2.0 */
#include "fence/view.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define MOUNT_SOURCE "fpgalease" /* how view_leave() knows our mounts */
#define MARK "/dev/full"

/* These are in linux/mount.h, which some releases of glibc cannot have beside sys/mount.h. */
#define TREE_CLONE 0x1
#define MOVE_FROM_DESCRIPTOR 0x4
#define MOVE_TO_LINK_TARGET 0x10

static int failed(struct error *err, const char *what, const char *path)
{
	return error_raise(err, REASON_MOUNTS,
			   "fpgalease needs root with CAP_SYS_ADMIN and CAP_MKNOD",
			   "cannot %s %s for the program's view of its boards: %m", what, path);
}

/* Mounts still come in from the host, but none go out. */
static int make_namespace(struct error *err)
{
	if (unshare(CLONE_NEWNS) < 0)
		return failed(err, "make", "a mount namespace");
	/* In a chroot, / need not be a mount. */
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 &&
	    mount(NULL, "/dev", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		return failed(err, "make", "the mounts private");
	return 0;
}

static int mount_scratch(const char *path, struct error *err)
{
	if (mount(MOUNT_SOURCE, path, "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=755,size=1m") < 0)
		return failed(err, "mount on", path);
	return 0;
}

/*
 * The directory of a node that is to be hidden. Runtimes count tenant nodes, so those decide. A
 * directory of links, such as /dev/serial/by-id, is left alone, so that it follows devices that
 * come back under new numbers.
 */
static bool find_directory(const struct node *node, char dir[NODE_PATH_SIZE])
{
	struct stat st;

	text_copy(dir, NODE_PATH_SIZE, node->path);
	*strrchr(dir, '/') = '\0';
	return node->role == FPGALEASE_NODE_TENANT && strstr(dir, "/dev/") &&
	       lstat(node->path, &st) == 0 && !S_ISLNK(st.st_mode);
}

static bool is_hidden(const struct view *view, const char *path)
{
	for (size_t i = 0; i < view->other_count; i++)
		if (strcmp(view->others[i].path, path) == 0)
			return true;
	return false;
}

static int show_again(int old_dir, const char *name, const char *path, struct error *err)
{
	char source[PATH_MAX];
	struct stat st;

	if (fstatat(old_dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	if (S_ISLNK(st.st_mode)) {
		ssize_t length = readlinkat(old_dir, name, source, sizeof(source) - 1);

		source[length < 0 ? 0 : length] = '\0';
		return symlink(source, path) < 0 ? failed(err, "link", path) : 0;
	}
	/* A listing shows the kind of what lies under a mount, so that matches where it may. */
	if (S_ISDIR(st.st_mode) ? mkdir(path, 0755) < 0
				: mknod(path, st.st_mode & S_IFMT, st.st_rdev) < 0 &&
					  mknod(path, S_IFREG, 0) < 0)
		return failed(err, "make", path);
	TEXT_FORMAT(source, "/proc/self/fd/%d/%s", old_dir, name);
	return mount(source, path, NULL, MS_BIND | MS_REC, NULL) < 0 ? failed(err, "mount", path)
								     : 0;
}

static int hide_in(const struct view *view, const char *dir, struct error *err)
{
	AUTO_CLOSEDIR DIR *old = opendir(dir);
	struct stat st;

	if (!old || fstat(dirfd(old), &st) < 0)
		return failed(err, "read", dir);
	if (mount_scratch(dir, err) < 0)
		return -1;
	/* Its mode may be all that keeps users from the devices that stay. */
	if (chown(dir, st.st_uid, st.st_gid) < 0 || chmod(dir, st.st_mode & 07777) < 0)
		return failed(err, "protect", dir);
	for (struct dirent *entry; (entry = readdir(old));) {
		char path[PATH_MAX];

		TEXT_FORMAT(path, "%s/%s", dir, entry->d_name);
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
		    !is_hidden(view, path) && show_again(dirfd(old), entry->d_name, path, err) < 0)
			return -1;
	}
	return 0;
}

static bool is_shut_to(const struct account *owner, const struct node *node, struct stat *st)
{
	int shift = 0;

	/* A path can outlive its board, and then belong to a device that no fence covers. */
	if (!owner || owner->uid == 0 || stat(node->path, st) < 0 ||
	    !device_has_node(&node->device, st))
		return false;
	for (size_t i = 0; i < owner->group_count; i++)
		if (owner->groups[i] == st->st_gid)
			shift = 3;
	if (st->st_uid == owner->uid)
		shift = 6;
	return (st->st_mode >> shift & 6) != 6;
}

/* Returns a mount that is attached nowhere. This covers /dev for a moment, so no other process may
 * share the namespace. */
static int make_twin(const struct stat *st, uid_t uid, gid_t gid, mode_t mode, struct error *err)
{
	const char *path = "/dev/twin";

	if (mount_scratch("/dev", err) < 0)
		return -1;

	AUTO_CLOSE int twin =
		mknod(path, st->st_mode & S_IFMT, st->st_rdev) < 0 || chown(path, uid, gid) < 0 ||
				chmod(path, mode) < 0
			? -1
			: syscall(SYS_open_tree, AT_FDCWD, path, TREE_CLONE | O_CLOEXEC);

	if (twin < 0)
		failed(err, "make", path);
	return umount2("/dev", MNT_DETACH) < 0 ? failed(err, "uncover", "/dev") : take_fd(&twin);
}

static int attach_twin(int twin, const char *path, struct error *err)
{
	if (syscall(SYS_move_mount, twin, "", AT_FDCWD, path,
		    MOVE_FROM_DESCRIPTOR | MOVE_TO_LINK_TARGET) < 0)
		return failed(err, "lend", path);
	return 0;
}

/* Covers the node with a twin of the owner's. The host's node, and its mode, stay as they are. */
static int lend_node(const struct account *owner, const char *path, const struct stat *st,
		     struct error *err)
{
	AUTO_CLOSE int twin = make_twin(st, owner->uid, owner->gid, 0600, err);

	return twin < 0 ? -1 : attach_twin(twin, path, err);
}

/* A twin goes when its node does, so a view is known by one more, of a node that stays. */
static int mark_view(struct error *err)
{
	struct stat st;

	if (stat(MARK, &st) < 0)
		return 0;

	AUTO_CLOSE int twin = make_twin(&st, st.st_uid, st.st_gid, st.st_mode & 0777, err);

	return twin < 0 ? -1 : attach_twin(twin, MARK, err);
}

int view_enter(const struct view *view, struct error *err)
{
	char dir[NODE_PATH_SIZE];
	bool private = false;
	struct stat st;

	/* Once a directory is done its other hidden nodes are gone, so it is not done again. */
	for (size_t i = 0; i < view->other_count; i++) {
		if (!find_directory(&view->others[i], dir))
			continue;
		if ((!private && make_namespace(err) < 0) || hide_in(view, dir, err) < 0)
			return -1;
		private = true;
	}
	for (size_t i = 0; i < view->own_count; i++) {
		if (!is_shut_to(view->owner, &view->own[i], &st))
			continue;
		if ((!private && make_namespace(err) < 0) ||
		    lend_node(view->owner, view->own[i].path, &st, err) < 0)
			return -1;
		private = true;
	}
	return private ? mark_view(err) : 0;
}

static int list_our_mounts(struct text_list *ret, struct error *err)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char line[4096];
	int result = 0;

	if (!mounts)
		return failed(err, "read", "/proc/self/mounts");
	while (result == 0 && getmntent_r(mounts, &entry, line, sizeof(line)))
		if (text_equal(entry.mnt_fsname, MOUNT_SOURCE) &&
		    text_equal(entry.mnt_type, "tmpfs") && strstr(entry.mnt_dir, "/dev/") &&
		    !text_list_add(ret, entry.mnt_dir))
			result = error_oom(err);
	endmntent(mounts);
	return result;
}

static int lend_again(const struct view *view, const char *path, const struct stat *st,
		      struct error *err)
{
	AUTO_CLOSE int shared = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);

	if (shared < 0)
		return failed(err, "open", "the mount namespace");
	if (make_namespace(err) < 0)
		return -1;

	AUTO_CLOSE int twin = make_twin(st, view->owner->uid, view->owner->gid, 0600, err);

	if (setns(shared, CLONE_NEWNS) < 0)
		return failed(err, "return to", "the mount namespace");
	return twin < 0 ? -1 : attach_twin(twin, path, err);
}

int view_renew(const struct view *view, struct error *err)
{
	CLEANUP(text_list_done) struct text_list ours = { 0 };
	struct stat st;

	if (list_our_mounts(&ours, err) < 0)
		return -1;
	for (size_t i = 0; i < view->own_count && text_list_has(&ours, MARK); i++)
		if (is_shut_to(view->owner, &view->own[i], &st) &&
		    lend_again(view, view->own[i].path, &st, err) < 0)
			return -1;
	return 0;
}

int view_leave(struct error *err)
{
	CLEANUP(text_list_done) struct text_list ours = { 0 };
	struct stat own, first;

	if (geteuid() != 0 || (stat("/proc/self/ns/mnt", &own) == 0 &&
			       stat("/proc/1/ns/mnt", &first) == 0 && own.st_ino == first.st_ino))
		return 0;
	if (list_our_mounts(&ours, err) < 0 || (ours.count && make_namespace(err) < 0))
		return -1;
	for (size_t i = ours.count; i-- > 0;)
		if (umount2(ours.items[i], MNT_DETACH | UMOUNT_NOFOLLOW) < 0)
			return failed(err, "uncover", ours.items[i]);
	return 0;
}
