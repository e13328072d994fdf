/* SPDX-License-Identifier: Apache-2.0 */
#include "util/links.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static bool leads_to(const char *path, dev_t number)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISCHR(st.st_mode) && st.st_rdev == number;
}

/* Finds the links of all serial ports, if `path` is that of one. `real` gets the kernel's name. */
static bool find_links(const char *path, const char *kinds, char real[PATH_MAX], glob_t *ret)
{
	char pattern[PATH_MAX];

	if (!realpath(path, real) || !text_starts_with(basename(real), "tty"))
		return false;
	TEXT_FORMAT(pattern, "%.*sserial/%s/*", (int)(basename(real) - real), real, kinds);
	glob(pattern, GLOB_NOESCAPE, NULL, ret);
	return true;
}

static bool add(const struct node *node, const char *path, struct text_list *list)
{
	return !*path || text_equal(path, node->path) || text_list_has(list, path) ||
	       !leads_to(path, device_number(&node->device)) || text_list_add(list, path);
}

bool links_list(const struct node *node, const char *console, struct text_list *ret)
{
	CLEANUP(globfree) glob_t links = { 0 };
	char real[PATH_MAX];

	if (node->device.kind != 'c' || !*node->path)
		return true;
	if (find_links(node->path, "by-*", real, &links) && !add(node, real, ret))
		return false;
	for (size_t i = 0; i < links.gl_pathc; i++)
		if (!add(node, links.gl_pathv[i], ret))
			return false;
	return add(node, console, ret);
}

void links_prefer_stable(char path[NODE_PATH_SIZE])
{
	CLEANUP(globfree) glob_t links = { 0 };
	char real[PATH_MAX];
	struct stat st;

	if (!*path || stat(path, &st) < 0 || !find_links(path, "by-id", real, &links))
		return;
	for (size_t i = 0; i < links.gl_pathc; i++)
		if (strlen(links.gl_pathv[i]) < NODE_PATH_SIZE &&
		    leads_to(links.gl_pathv[i], st.st_rdev))
			text_copy(path, NODE_PATH_SIZE, links.gl_pathv[i]);
}
