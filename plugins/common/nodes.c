/* SPDX-License-Identifier: Apache-2.0 */
#include "common/nodes.h"

#include "common/sysfs.h"
#include "common/words.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

int node_read_numbers(const char *dir, unsigned int *major, unsigned int *minor)
{
	char text[32];
	uint64_t high, low;

	if (sysfs_read(dir, "dev", text, sizeof(text)) < 0)
		return -1;
	char *colon = strchr(text, ':');
	if (colon)
		*colon = '\0';
	if (!colon || !string_to_number(text, &high) || !string_to_number(colon + 1, &low) ||
	    high >= 1 << 12 || low >= 1 << 20) {
		errno = EINVAL;
		return -1;
	}
	*major = high;
	*minor = low;
	return 0;
}

static const char *kernel_name(const char *dir, char *uevent, size_t size)
{
	char *line, *rest = uevent;

	if (sysfs_read(dir, "uevent", uevent, size) == 0)
		while ((line = strsep(&rest, "\n")))
			if (string_after(line, "DEVNAME="))
				return string_after(line, "DEVNAME=");
	return path_name(dir);
}

int node_add_sysfs(const struct fpgalease_host *host, const struct roots *roots, const char *dir,
		   const char *name, enum fpgalease_node_role role)
{
	char path[PATH_MAX], uevent[1024];
	unsigned int major, minor;

	if (node_read_numbers(dir, &major, &minor) < 0)
		return -1;
	if (!name)
		name = kernel_name(dir, uevent, sizeof(uevent));
	if (!STRING_FORMAT(path, "%s/%s", roots->dev, name))
		return -1;

	bool block = sysfs_link_name(dir, "subsystem", uevent, sizeof(uevent)) == 0 &&
		     strcmp(uevent, "block") == 0;
	host->add_node(host, block ? 'b' : 'c', major, minor, role, path);
	return 0;
}

int node_add_matching(const struct fpgalease_host *host, const struct roots *roots, const char *dir,
		      const char *pattern, enum fpgalease_node_role role)
{
	SCOPED(listing_done) struct listing found = { 0 };

	if (listing_read(&found, dir, pattern) < 0)
		return -1;
	for (size_t i = 0; i < found.count; i++)
		if (node_add_sysfs(host, roots, found.paths[i], NULL, role) < 0 &&
		    errno != ENOENT && errno != ENOTDIR)
			return -1;
	return 0;
}

static char kind_of(const struct stat *st)
{
	return S_ISCHR(st->st_mode) ? 'c' : S_ISBLK(st->st_mode) ? 'b' : '\0';
}

int node_add_path(const struct fpgalease_host *host, const char *path,
		  enum fpgalease_node_role role)
{
	struct stat st;

	if (stat(path, &st) < 0)
		return -1;
	if (!kind_of(&st)) {
		errno = ENODEV;
		return -1;
	}
	host->add_node(host, kind_of(&st), major(st.st_rdev), minor(st.st_rdev), role, path);
	return 0;
}

int node_open(const struct fpgalease_node *node, int flags)
{
	struct stat st;

	/*
	 * Check the numbers before opening, since closing another board's node could reset that
	 * board.
	 */
	if (node->path && stat(node->path, &st) < 0)
		return -1;
	if (!node->path || kind_of(&st) != node->kind ||
	    st.st_rdev != makedev(node->major, node->minor)) {
		errno = ENODEV;
		return -1;
	}
	return open(node->path, flags | O_CLOEXEC | O_NOCTTY);
}
