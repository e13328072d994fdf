/* SPDX-License-Identifier: Apache-2.0 */
#include "cgroup/hierarchy.h"

#include "cgroup/tree.h"
#include "cgroup/v1.h"
#include "util/process.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define MOUNT_TABLE "/proc/self/mountinfo"
#define SHORT_TABLE 64 /* lines */
#define LEAST_COST 1

struct mount_line {
	char *id, *device, *root, *point, *options, *type, *super_options;
};

struct candidate {
	struct hierarchy hierarchy;
	size_t cost; /* lower is better; 0 until a mount is found */
	uint64_t mount_id;
};

/* The kernel writes blanks and backslashes in the mount table as octal escapes. */
static void unescape(char *text)
{
	char *to = text;

	for (const char *at = text; *at; to++) {
		if (at[0] == '\\' && strspn(at + 1, "01234567") >= 3) {
			*to = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
			at += 4;
		} else {
			*to = *at++;
		}
	}
	*to = '\0';
}

static bool split_mount_line(char *line, struct mount_line *ret)
{
	char *field;

	line[strcspn(line, "\n")] = '\0';
	ret->id = strsep(&line, " ");
	strsep(&line, " ");
	ret->device = strsep(&line, " ");
	ret->root = strsep(&line, " ");
	ret->point = strsep(&line, " ");
	ret->options = strsep(&line, " ");
	do
		field = strsep(&line, " ");
	while (field && !text_equal(field, "-"));
	ret->type = strsep(&line, " ");
	strsep(&line, " ");
	ret->super_options = strsep(&line, " ");
	return ret->super_options != NULL;
}

static dev_t parse_device(char *text)
{
	uint64_t major_number = 0, minor_number = 0;
	const char *first = strsep(&text, ":");

	if (!text || !text_to_unsigned(first, UINT_MAX, &major_number) ||
	    !text_to_unsigned(text, UINT_MAX, &minor_number))
		return 0;
	return makedev(major_number, minor_number);
}

/*
 * We prefer a writable mount, then one within our cgroup namespace, and then the one that shows the
 * most of the hierarchy.
 */
static size_t mount_cost(const struct mount_line *line)
{
	return strlen(line->root) +
	       (text_has_word(line->options, "ro") ? 2 * CGROUP_PATH_SIZE : 0) +
	       (cgroup_is_within(line->root, "/..") ? CGROUP_PATH_SIZE : 0);
}

static void consider(struct mount_line *line, mount_test *visible, struct candidate *best)
{
	struct hierarchy found = { .version = best->hierarchy.version };

	unescape(line->root);
	unescape(line->point);
	if (*line->root != '/' || *line->point != '/' || strstr(line->root, "//deleted") ||
	    !TEXT_COPY(found.root, line->root) || !TEXT_COPY(found.mount, line->point))
		return;

	size_t cost = mount_cost(line);
	bool covers_best = text_equal(found.mount, best->hierarchy.mount);

	if (best->cost && cost >= best->cost && !covers_best)
		return;
	if (!visible || visible(found.mount, parse_device(line->device)))
		*best = (struct candidate){ found, cost, strtoull(line->id, NULL, 10) };
}

/* Whether no later line of the table can give a better mount, or hide this one. */
static bool is_unbeatable(const struct candidate *best)
{
	struct statx st;

	return best->cost == LEAST_COST &&
	       statx(AT_FDCWD, best->hierarchy.mount, 0, STATX_MNT_ID, &st) == 0 &&
	       st.stx_mnt_id == best->mount_id;
}

static bool kernel_has_v1_devices(void)
{
	char name[PATH_MAX];

	return process_cgroup(0, "devices", name) == 0 || errno != ENODATA;
}

static bool is_decided(enum cgroup_version wanted, const struct candidate *v1,
		       const struct candidate *v2)
{
	if (wanted == CGROUP_V2 || (wanted == CGROUP_AUTO && !v1->cost && !kernel_has_v1_devices()))
		return is_unbeatable(v2);
	return is_unbeatable(v1);
}

/*
 * Finds the best v1 and v2 mounts. It stops as soon as the choice is certain, because a host with
 * many containers has thousands of mounts, and the kernel is slow to list them.
 */
static int scan(FILE *table, mount_test *visible, enum cgroup_version wanted,
		const char *controller, struct candidate *v1, struct candidate *v2)
{
	AUTO_FREE char *text = NULL;
	struct mount_line line;
	size_t size = 0;

	*v1 = (struct candidate){ .hierarchy.version = CGROUP_V1 };
	*v2 = (struct candidate){ .hierarchy.version = CGROUP_V2 };
	for (size_t count = 1; getline(&text, &size, table) >= 0; count++) {
		if (visible && count % SHORT_TABLE == 0 && is_decided(wanted, v1, v2))
			return 0;
		if (!split_mount_line(text, &line))
			continue;
		if (text_equal(line.type, "cgroup2"))
			consider(&line, visible, v2);
		else if (text_equal(line.type, "cgroup") &&
			 text_has_word(line.super_options, controller))
			consider(&line, visible, v1);
	}
	return feof(table) ? 0 : -1;
}

int hierarchy_choose(FILE *table, mount_test *visible, enum cgroup_version wanted,
		     struct hierarchy *ret, struct error *err)
{
	struct candidate v1, v2;

	if (scan(table, visible, wanted, "devices", &v1, &v2) < 0)
		return error_raise(err, REASON_CGROUP, "check that /proc is mounted",
				   "cannot read the mount table: %m");
	if (v1.cost && wanted != CGROUP_V2) {
		*ret = v1.hierarchy;
		return 0;
	}
	if (v2.cost && wanted != CGROUP_V1) {
		*ret = v2.hierarchy;
		return 0;
	}
	if (wanted == CGROUP_AUTO)
		return error_raise(
			err, REASON_CGROUP,
			"mount one, as with: mount -t cgroup2 cgroup2 /sys/fs/cgroup; the kernel "
			"needs "
			"CONFIG_CGROUP_DEVICE for v1, or CONFIG_CGROUP_BPF for v2",
			"neither the cgroup v1 devices controller nor cgroup2 is mounted");
	return error_raise(err, REASON_CGROUP,
			   wanted == CGROUP_V1 ? "mount it, on a kernel with CONFIG_CGROUP_DEVICE, "
						 "or set cgroup_version = auto"
					       : "mount it, or set cgroup_version = auto",
			   "cgroup_version asks for %s, which is not mounted",
			   wanted == CGROUP_V1 ? "the cgroup v1 devices controller" : "cgroup2");
}

static bool mount_is_visible(const char *mount, dev_t device)
{
	struct stat st;

	return stat(mount, &st) == 0 && st.st_dev == device;
}

int hierarchy_find(enum cgroup_version wanted, struct hierarchy *ret, struct error *err)
{
	AUTO_FCLOSE FILE *table = fopen(MOUNT_TABLE, "re");

	if (!table)
		return error_raise(err, REASON_CGROUP, "check that /proc is mounted",
				   "cannot read " MOUNT_TABLE ": %m");
	if (hierarchy_choose(table, mount_is_visible, wanted, ret, err) < 0)
		return -1;
	return ret->version == CGROUP_V1 ? v1_start(err) : 0;
}

bool hierarchy_find_v1(const char *controller, struct hierarchy *ret)
{
	AUTO_FCLOSE FILE *table = fopen(MOUNT_TABLE, "re");
	struct candidate v1, v2;

	if (!table || scan(table, mount_is_visible, CGROUP_V1, controller, &v1, &v2) < 0 ||
	    !v1.cost)
		return false;
	*ret = v1.hierarchy;
	return true;
}

bool cgroup_is_within(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	while (length && ancestor[length - 1] == '/')
		length--;
	return strncmp(path, ancestor, length) == 0 && (!path[length] || path[length] == '/');
}

/*
 * Appends the components of `tail` to `path`, except empty ones and ".". Returns false if one is
 * ".." or the result is too long.
 */
static bool append_names(char path[CGROUP_PATH_SIZE], const char *tail)
{
	for (size_t length; *tail; tail += length + (tail[length] == '/')) {
		length = strcspn(tail, "/");
		if (length == 0 || (length == 1 && *tail == '.'))
			continue;
		if ((length == 2 && text_starts_with(tail, "..")) || length > NAME_MAX ||
		    !text_append(path, CGROUP_PATH_SIZE, "/%.*s", (int)length, tail))
			return false;
	}
	return true;
}

int hierarchy_place(const struct hierarchy *hierarchy, const char *name,
		    char path[CGROUP_PATH_SIZE], struct error *err)
{
	*path = '\0';
	if (cgroup_is_within(name, hierarchy->root) && append_names(path, hierarchy->mount) &&
	    append_names(path, name + strnlen(name, strlen(hierarchy->root))))
		return 0;
	if (strlen(name) + strlen(hierarchy->mount) >= CGROUP_PATH_SIZE)
		return error_raise(err, REASON_CGROUP, "nest cgroups less deeply",
				   "its cgroup's path is longer than %d bytes",
				   CGROUP_PATH_SIZE - 1);
	return error_raise(err, REASON_CGROUP,
			   "run fpgalease in the host's cgroup and mount namespaces",
			   "its cgroup %s lies outside the part that is mounted at %s", name,
			   hierarchy->mount);
}

int cgroup_of_process(const struct hierarchy *hierarchy, pid_t pid, char path[CGROUP_PATH_SIZE],
		      struct error *err)
{
	char name[PATH_MAX];

	if (process_cgroup(pid, hierarchy->version == CGROUP_V1 ? "devices" : "", name) == 0) {
		if (hierarchy_place(hierarchy, name, path, err) == 0)
			return 0;
	} else if (errno == ESRCH) {
		return error_raise(err, REASON_ARGUMENT, "give the pid of one that runs",
				   "there is no process %d", pid);
	} else if (errno == ENODATA) {
		error_record(err, REASON_PROCESS_GONE, "check that it still runs",
			     "it is in no cgroup of %s", hierarchy->mount);
	} else {
		error_record(err, REASON_CGROUP, "run as root",
			     "cannot read its cgroup in /proc: %m");
	}
	return error_prefix(err, "process %d", pid ? pid : getpid());
}

/* Follows the links in the part of `path` that exists, so that one cgroup has one name. */
static void follow_links(char path[CGROUP_PATH_SIZE])
{
	char nearest[CGROUP_PATH_SIZE], followed[CGROUP_PATH_SIZE];
	AUTO_FREE char *real = cgroup_nearest(path, nearest) < 0 ? NULL : realpath(nearest, NULL);

	if (real && TEXT_FORMAT(followed, "%s%s", real, path + strlen(nearest)))
		text_copy(path, CGROUP_PATH_SIZE, followed);
}

int cgroup_locate(const struct hierarchy *hierarchy, const char *configured,
		  char path[CGROUP_PATH_SIZE], struct error *err)
{
	*path = '\0';
	if ((*configured != '/' && !append_names(path, hierarchy->mount)) ||
	    !append_names(path, configured))
		return error_raise(err, REASON_SETTING,
				   REMEDY("write it plainly, in under %d bytes", CGROUP_PATH_SIZE),
				   "the cgroup %.200s holds \"..\" or is too long", configured);
	if (!cgroup_is_within(path, hierarchy->mount))
		follow_links(path);
	if (!cgroup_is_within(path, hierarchy->mount))
		return error_raise(err, REASON_SETTING,
				   "write it relative to that directory, with no leading slash",
				   "the cgroup %s is not beneath %s, which controls devices here",
				   configured, hierarchy->mount);
	return 0;
}

int cgroup_resolve(const char *given, char path[CGROUP_PATH_SIZE], struct error *err)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;

	if (cgroup_dir_require(given, &dir, err) < 0)
		return -1;
	if (!cgroup_dir_ascend(&dir))
		return error_raise(err, REASON_ARGUMENT, "give the container's own cgroup",
				   "%s is the top of its hierarchy, and a fence there would close "
				   "the boards to everyone",
				   given);

	AUTO_FREE char *real = realpath(given, NULL);

	if (!real)
		return error_raise(err, REASON_CGROUP, "check the path",
				   "cannot resolve the cgroup %s: %m", given);
	if (!text_copy(path, CGROUP_PATH_SIZE, real))
		return error_raise(err, REASON_CGROUP, "nest cgroups less deeply",
				   "the cgroup's path is longer than %d bytes",
				   CGROUP_PATH_SIZE - 1);
	return 0;
}
