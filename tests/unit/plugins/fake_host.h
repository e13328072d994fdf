/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A plugin host for unit tests and fuzz targets, with a scratch tree of its own. It records what
 * the plugin says, and aborts if the plugin breaks a rule of plugin.h.
 */
#pragma once

#include "common/base.h"

#define FAKE_LIMIT 64

struct fake_pair {
	const char *name, *value;
};

struct fake_board {
	struct fpgalease_board board; /* as operations take it */
	const char *model;
	int numa_node;
	struct fpgalease_node nodes[FAKE_LIMIT];
};

struct fake_host {
	struct fpgalease_host host;
	void *state;      /* for init() to fill; freed with free() */
	const char *root; /* holds sys, dev and state, which the host's settings name */

	/* Stands in for host->run. Without it no tool can start. */
	int (*tool)(struct fake_host *fake, const char *const argv[], const char *const env[],
		    const char **output, const char **errors);
	bool cancelled, untrusted;

	char message[1024]; /* the last failure; "KEY: …" for a bad setting */
	char log[4096];     /* a line each */
	char runs[4096];    /* a line of words for each tool */
	struct fake_board boards[FAKE_LIMIT];
	size_t board_count;
	struct fake_pair settings[FAKE_LIMIT], facts[FAKE_LIMIT], env[FAKE_LIMIT];
	char **kept;
	size_t kept_count;
};

/* Declare it as SCOPED(fake_host_free) struct fake_host *fake = fake_host_new(). */
struct fake_host *fake_host_new(void);
/* With no tree and no state_dir, as for ip inspect: cheap enough for each input of a fuzzer. */
struct fake_host *fake_host_new_bare(void);
void fake_host_free(struct fake_host **fake);
/* Forgets boards, facts, environment, messages and runs. */
void fake_forget(struct fake_host *fake);

/* NULL takes the key away. */
void fake_set(struct fake_host *fake, const char *key, const char *value);
/* The latest value, or NULL. */
const char *fake_fact(const struct fake_host *fake, const char *fact);
const char *fake_env(const struct fake_host *fake, const char *name);
/* The board's nodes as "tenant 244:0 dfl-port.0, management …", with paths beneath dev_root. */
const char *fake_nodes(struct fake_host *fake, size_t board);

/* Text that lasts as long as the host. */
const char *fake_text(struct fake_host *fake, const char *format, ...) FORMATS(2);

/* Paths are relative to the root. These make the directories on the way and return the full path.
 */
const char *fake_path(struct fake_host *fake, const char *path);
const char *fake_write(struct fake_host *fake, const char *path, const char *text);
const char *fake_write_bytes(struct fake_host *fake, const char *path, const void *data,
			     size_t size);
/* The target is relative to the root too. */
const char *fake_link(struct fake_host *fake, const char *path, const char *target);
/* Needs root. */
const char *fake_mknod(struct fake_host *fake, const char *path, unsigned int major,
		       unsigned int minor);
/* NULL if it is missing. */
const char *fake_read(struct fake_host *fake, const char *path);
/* With all that is beneath it. */
void fake_remove(struct fake_host *fake, const char *path);

/* Gives the bytes to identify() as a file in memory. */
int fake_identify(struct fake_host *fake, const struct fpgalease_plugin *plugin, const void *data,
		  size_t size);
