/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A plugin that does as the files in its `orders` directory say. "boards" lists "ID MINOR" for each
 * board, whose tenant node is 120:MINOR, programming node 121:MINOR and management node 122:MINOR.
 * A file named after an operation, or OPERATION-ID, holds "crash", "hang", "exit", "fail",
 * "unfit" or "unsupported", or one of the words in break_rule().
 */
#include <fpgalease/plugin.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *open_order(const struct fpgalease_host *host, const char *name, const char *id,
			const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s%s%s", host->setting(host, "orders"), name,
		 id ? "-" : "", id ? id : "");
	return fopen(path, mode);
}

static void read_order(const struct fpgalease_host *host, const char *name, const char *id,
		       char word[256])
{
	FILE *file = open_order(host, name, id, "r");

	if (!file || fscanf(file, "%255s", word) != 1)
		word[0] = '\0';
	if (file)
		fclose(file);
}

/* Each word breaks one rule of the ABI. */
static int break_rule(const struct fpgalease_host *host, const char *word)
{
	char text[300] = "";

	if (strcmp(word, "no-status") == 0)
		return -1;
	if (strcmp(word, "no-reason") == 0)
		return FPGALEASE_PLUGIN_FAILED;
	if (strcmp(word, "misspelt-fact") == 0)
		host->report(host, "temperature", "41.5");
	if (strcmp(word, "short-digest") == 0)
		host->report(host, "sha256", "C0FFEE");
	if (strcmp(word, "long-fact") == 0)
		host->report(host, "identity", memset(text, 'x', sizeof(text) - 1));
	if (strcmp(word, "bad-id") == 0)
		host->add_board(host, "two words", NULL, -1, NULL);
	if (strcmp(word, "wrong-path") == 0)
		host->add_node(host, 'c', 123, 0, FPGALEASE_NODE_TENANT, "/dev/null");
	if (strcmp(word, "unstable-id") == 0) {
		static int calls;

		snprintf(text, sizeof(text), "z%d-%d", getpid(), calls++);
		host->add_board(host, text, NULL, -1, NULL);
	}
	return FPGALEASE_PLUGIN_OK;
}

static int misbehave(const struct fpgalease_host *host, const char *operation, const char *id)
{
	char word[256];

	read_order(host, operation, id, word);
	if (!*word)
		read_order(host, operation, NULL, word);
	if (strcmp(word, "crash") == 0)
		raise(SIGSEGV);
	if (strcmp(word, "exit") == 0)
		_exit(0);
	if (strcmp(word, "hang") == 0) {
		signal(SIGTERM, SIG_IGN);
		for (;;)
			pause();
	}
	if (strcmp(word, "unsupported") == 0)
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	if (strcmp(word, "unfit") == 0)
		return host->fail(host, FPGALEASE_PLUGIN_BAD_IMAGE, "it is for another chip");
	if (strcmp(word, "fail") == 0)
		return host->fail(host, FPGALEASE_PLUGIN_FAILED, "%s was told to fail", operation);
	return break_rule(host, word);
}

static int discover(const struct fpgalease_host *host, void *state, bool idle)
{
	FILE *boards = open_order(host, "boards", NULL, "r");
	char id[128], minor[16];

	(void)state;
	while (boards && fscanf(boards, "%127s %15s", id, minor) == 2) {
		host->add_board(host, id, "unruly", -1, NULL);
		for (int role = FPGALEASE_NODE_TENANT; role <= FPGALEASE_NODE_MANAGEMENT; role++)
			host->add_node(host, 'c', 120 + role, strtoul(minor, NULL, 10), role, NULL);
	}
	if (boards)
		fclose(boards);
	return misbehave(host, idle ? "explore" : "discover", NULL);
}

static int loaded(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	char ip[256];

	(void)state;
	read_order(host, "ip", board->id, ip);
	if (*ip)
		host->report(host, "identity", ip);
	return misbehave(host, "loaded", board->id);
}

static int program(const struct fpgalease_host *host, void *state,
		   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	int status = misbehave(host, "program", board->id);
	FILE *file = status ? NULL : open_order(host, "ip", board->id, "w");

	(void)state;
	if (file) {
		fputs(image->identity, file);
		fclose(file);
	}
	return status;
}

static int scrub(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, bool tenant_design)
{
	(void)state, (void)tenant_design;
	return misbehave(host, "scrub", board->id);
}

static int health(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	(void)state;
	host->report(host, "temperature_c", "41.5");
	return misbehave(host, "health", board->id);
}

static const struct fpgalease_plugin table = {
#ifdef WRONG_ABI
	.abi = FPGALEASE_PLUGIN_ABI + 1,
#else
	.abi = FPGALEASE_PLUGIN_ABI,
#endif
#ifdef SHORT_TABLE
	.size = offsetof(struct fpgalease_plugin, health),
#else
	.size = sizeof(table),
#endif
#ifdef WIPING
	.flags = FPGALEASE_PLUGIN_WIPES_MEMORY,
#endif
	.keys = (const char *const[]){ "orders", NULL },
	.extensions = (const char *const[]){ "bin", NULL },
	.discover = discover,
	.loaded = loaded,
	.program = program,
	.scrub = scrub,
	.health = health,
};

#ifdef NO_SYMBOL
#define ENTRY misspelt
const struct fpgalease_plugin *misspelt(void);
#else
#define ENTRY fpgalease_plugin
#endif

const struct fpgalease_plugin *ENTRY(void)
{
	return &table;
}
