/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A plugin with no keys, for `init`. Beside NAME.so, NAME.boards has "ID MINOR MODEL" for each
 * board, each ended by a NUL. It makes NAME.idle when told that it may open boards.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fpgalease/plugin.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct fpgalease_plugin table;

static FILE *open_beside(const char *suffix, const char *mode)
{
	char path[PATH_MAX];
	Dl_info self;

	dladdr(&table, &self);
	snprintf(path, sizeof(path), "%.*s%s", (int)strlen(self.dli_fname) - 2, self.dli_fname,
		 suffix);
	return fopen(path, mode);
}

static int init(const struct fpgalease_host *host, void **state)
{
	FILE *file = open_beside("tool", "re");
	char tool[256];

	*state = NULL;
	host->report(host, "hint", "Mind the fan.\nuser_images = true \\");
	if (file && fgets(tool, sizeof(tool), file))
		host->report(host, "tool", tool);
	if (file)
		fclose(file);
	return FPGALEASE_PLUGIN_OK;
}

static int discover(const struct fpgalease_host *host, void *state, bool idle)
{
	FILE *boards = open_beside("boards", "re"), *mark = idle ? open_beside("idle", "we") : NULL;
	char *line = NULL;
	size_t size;

	(void)state;
	if (mark)
		fclose(mark);
	if (!boards)
		return host->fail(host, FPGALEASE_PLUGIN_FAILED, "it has no list");
	while (getdelim(&line, &size, '\0', boards) > 0) {
		char *model = line, *id = strsep(&model, " "), *minor = strsep(&model, " ");

		host->add_board(host, id, model, -1, NULL);
		host->add_node(host, 'c', 120, strtoul(minor, NULL, 10), FPGALEASE_NODE_TENANT,
			       NULL);
	}
	free(line);
	fclose(boards);
	return FPGALEASE_PLUGIN_OK;
}

static int program(const struct fpgalease_host *host, void *state,
		   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	(void)host, (void)state, (void)board, (void)image;
	return FPGALEASE_PLUGIN_OK;
}

static const struct fpgalease_plugin table = {
	.abi = FPGALEASE_PLUGIN_ABI,
	.size = sizeof(table),
	.extensions = (const char *const[]){ "bin", NULL },
	.init = init,
	.discover = discover,
	.program = program,
};

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	return &table;
}
