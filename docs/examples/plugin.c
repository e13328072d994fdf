/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A whole plugin, for boards whose driver makes /dev/acme0, /dev/acme1 and so on, and whose tool
 * is called as "acme load DEVICE FILE".
 *
 *   cc -shared -fPIC $(pkg-config --cflags fpgalease) -o acme.so plugin.c
 */
#include <fpgalease/plugin.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define MAX_BOARDS 16

static const char *setting_or(const struct fpgalease_host *host, const char *key,
			      const char *fallback)
{
	const char *value = host->setting(host, key);

	return value ? value : fallback;
}

static int discover(const struct fpgalease_host *host, void *state, bool idle)
{
	(void)state;
	(void)idle;
	for (int i = 0; i < MAX_BOARDS; i++) {
		char id[16], path[256];
		struct stat node;

		/* A real board's id is its PCI address or serial, which outlives its number. */
		snprintf(id, sizeof(id), "acme%d", i);
		snprintf(path, sizeof(path), "%s/%s", setting_or(host, "dev_root", "/dev"), id);
		if (stat(path, &node) < 0 || !S_ISCHR(node.st_mode))
			continue;
		host->add_board(host, id, "Acme 1000", -1, NULL);
		host->add_node(host, 'c', major(node.st_rdev), minor(node.st_rdev),
			       FPGALEASE_NODE_TENANT, path);
	}
	return FPGALEASE_PLUGIN_OK;
}

static int program(const struct fpgalease_host *host, void *state,
		   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	const char *argv[] = { setting_or(host, "tool", "acme"), "load", board->nodes[0].path,
			       image->path, NULL };

	(void)state;
	/* If the tool fails, the host has put its last words on record already. */
	return host->run(host, argv, NULL, NULL, NULL) == 0 ? FPGALEASE_PLUGIN_OK
							    : FPGALEASE_PLUGIN_FAILED;
}

static const char *const keys[] = { "dev_root", "tool", NULL };
static const char *const extensions[] = { "acme", NULL };

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const struct fpgalease_plugin table = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(table),
		.keys = keys,
		.extensions = extensions,
		.discover = discover,
		.program = program,
	};

	return &table;
}
