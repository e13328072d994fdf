/* SPDX-License-Identifier: Apache-2.0 */
/* Which device nodes a card has, and who may open each. */
#include "common/nodes.h"
#include "dfl/card.h"

#include <dirent.h>
#include <string.h>

#define MAX_DEPTH 12

/* Large directories that hold no node are skipped, because discovery runs before each fence. */
static bool holds_no_nodes(const char *name)
{
	static const char *const names[] = { "power",      "errors", "hwmon", "net",
					     "statistics", "iperf",  "dperf" };

	for (size_t i = 0; i < LENGTH(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return name[0] == '.';
}

static void close_directory(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

/*
 * Adds every node beneath `path`, without following links. Driver releases differ in what they put
 * there (flash, the board controller, UIO windows, serial ports), so unknown nodes are fenced too.
 */
static int add_beneath(const struct fpgalease_host *host, const struct roots *roots,
		       const char *path, enum fpgalease_node_role role, int depth)
{
	SCOPED(close_directory) DIR *dir = opendir(path);
	char child[PATH_MAX];

	if (!dir)
		return errno == ENOENT ? 0 : -1;
	for (struct dirent *entry; (entry = readdir(dir));) {
		if (depth && entry->d_type == DT_REG && strcmp(entry->d_name, "dev") == 0 &&
		    node_add_sysfs(host, roots, path, NULL, role) < 0)
			return -1;
		if (entry->d_type == DT_DIR && depth < MAX_DEPTH &&
		    !holds_no_nodes(entry->d_name) &&
		    (!STRING_FORMAT(child, "%s/%s", path, entry->d_name) ||
		     add_beneath(host, roots, child, role, depth + 1) < 0))
			return -1;
	}
	return 0;
}

/* A port or engine has no node while its driver is not bound. */
static int add_feature(const struct fpgalease_host *host, const struct roots *roots,
		       const char *dir, enum fpgalease_node_role role,
		       enum fpgalease_node_role beneath)
{
	if (node_add_sysfs(host, roots, dir, path_name(dir), role) < 0 && errno != ENOENT)
		return -1;
	return add_beneath(host, roots, dir, beneath, 0);
}

static bool group_is_repeated(const struct card *card, size_t index, const char *group)
{
	char earlier[PATH_MAX];

	for (size_t i = 0; i < index; i++)
		if (function_vfio_group(&card->roots, card->siblings.paths[i], earlier) &&
		    strcmp(earlier, group) == 0)
			return true;
	return false;
}

/* On Open FPGA Stack cards the accelerator is a function of its own, reached through VFIO. */
static int add_vfio(const struct fpgalease_host *host, const struct card *card)
{
	const struct roots *roots = &card->roots;
	char dir[PATH_MAX], name[NAME_MAX + 1];
	bool any = false;

	for (size_t i = 0; i < card->siblings.count; i++) {
		const char *function = card->siblings.paths[i];

		if (!function_uses_vfio(function))
			continue;
		any = true;
		if (function_vfio_group(roots, function, dir) && !group_is_repeated(card, i, dir) &&
		    (!STRING_FORMAT(name, "vfio/%s", path_name(dir)) ||
		     node_add_sysfs(host, roots, dir, name, FPGALEASE_NODE_TENANT) < 0))
			return -1;
		/* Since Linux 6.6 each function can have a node of its own as well. */
		if (node_add_matching(host, roots, function, "vfio-dev/vfio*",
				      FPGALEASE_NODE_TENANT) < 0)
			return -1;
	}
	if (any && (node_add_matching(host, roots, roots->sysfs, "class/misc/vfio",
				      FPGALEASE_NODE_SHARED) < 0 ||
		    node_add_matching(host, roots, roots->sysfs, "class/misc/iommu",
				      FPGALEASE_NODE_SHARED) < 0))
		return -1;
	return 0;
}

static int add_all(const struct fpgalease_host *host, const struct card *card)
{
	/* Beneath a port is its user clock, which whoever programs the board has to set. */
	for (size_t i = 0; i < card->ports.count; i++)
		if (card_board_has_port(card, i) &&
		    add_feature(host, &card->roots, card->ports.paths[i], FPGALEASE_NODE_TENANT,
				FPGALEASE_NODE_PROGRAMMING) < 0)
			return -1;
	if (add_vfio(host, card) < 0)
		return -1;
	/* The engine can program every port, so the holder of just one never gets it. */
	return *card->fme ? add_feature(host, &card->roots, card->fme,
					card->is_region ? FPGALEASE_NODE_MANAGEMENT
							: FPGALEASE_NODE_PROGRAMMING,
					FPGALEASE_NODE_MANAGEMENT)
			  : 0;
}

int card_add_nodes(const struct fpgalease_host *host, const struct card *card)
{
	if (add_all(host, card) < 0)
		return failed(host, "cannot list the nodes of card %s: %m; look beneath %s",
			      card->pci.address, card->pci.dir);
	return FPGALEASE_PLUGIN_OK;
}
