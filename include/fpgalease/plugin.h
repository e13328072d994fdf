/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a vendor plugin needs. A plugin is one shared object that exports fpgalease_plugin().
 *
 * Operations run in a short-lived child of the caller, with an empty environment but for PATH, and
 * under a time limit that ends in SIGKILL. Those that are given a board run as root; `ip inspect`
 * runs identify() as whoever asks. Several such children run at once, but never two on one board.
 * Only what init() makes is certain to be in memory for the next operation: keep anything else in
 * state_dir. The child exits without unwinding, so init's state is never freed.
 *
 * fpgalease_host, fpgalease_plugin and fpgalease_image grow only at their ends. host->size tells
 * which release is calling: before using a member that is newer than the oldest host you serve,
 * check it. fpgalease_board and fpgalease_node come in arrays, and so never change. Ignore a node
 * whose role you do not know.
 *
 * Text handed to the host is copied; text handed to a plugin lasts for the operation, and settings
 * for the life of the process.
 */
#ifndef FPGALEASE_PLUGIN_H
#define FPGALEASE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FPGALEASE_PLUGIN_ABI 1

/* What an operation returns. Give the reason for the last three with host->fail(). */
enum fpgalease_plugin_status {
	FPGALEASE_PLUGIN_OK = 0,
	FPGALEASE_PLUGIN_UNSUPPORTED = 1, /* the same as leaving the operation NULL */
	FPGALEASE_PLUGIN_FAILED = 2,
	FPGALEASE_PLUGIN_BAD_IMAGE = 3,   /* the image is at fault, and the board untouched */
	FPGALEASE_PLUGIN_BAD_SETTING = 4, /* from host->bad_setting() */
};

/* Who may open a node. */
enum fpgalease_node_role {
	FPGALEASE_NODE_TENANT = 0,      /* the board's holder */
	FPGALEASE_NODE_PROGRAMMING = 1, /* the holder, where tenant_programs = true */
	FPGALEASE_NODE_MANAGEMENT = 2,  /* no container */
	FPGALEASE_NODE_SHARED = 3,      /* never fenced; the holder needs it (/dev/vfio/vfio) */
};

struct fpgalease_node {
	char kind; /* 'c' or 'b' */
	unsigned int major, minor;
	enum fpgalease_node_role role;
	const char *path; /* NULL where only the number is known */
};

struct fpgalease_board {
	const char *id;
	const char *handle; /* as given to add_board(); "" for a board that `allowed` made */
	const struct fpgalease_node *nodes;
	size_t node_count;
};

/* Verified, and unchanging during the operation. The path ends in the image's extension. */
struct fpgalease_image {
	const char *path;
	const char *ip;
	const char *sha256;
	const char *identity; /* from identify(), else the IP id */
};

struct fpgalease_host {
	size_t size;           /* of this structure */
	const char *type;      /* as the file spells it; NULL outside any type (ip inspect) */
	const char *state_dir; /* the type's own, root only; NULL where nothing may be kept */

	/* The value of one of the plugin's keys, or NULL. */
	const char *(*setting)(const struct fpgalease_host *host, const char *key);
	/* Rejects a key's value; the host adds file, line and key. Return what it returns. */
	int (*bad_setting)(const struct fpgalease_host *host, const char *key, const char *format,
			   ...) __attribute__((format(printf, 3, 4)));
	/* Says what failed, why and what to do, and returns `status`. %m works. */
	int (*fail)(const struct fpgalease_host *host, int status, const char *format, ...)
		__attribute__((format(printf, 3, 4)));
	/* `priority` is one of syslog.h's. */
	void (*log)(const struct fpgalease_host *host, int priority, const char *format, ...)
		__attribute__((format(printf, 3, 4)));
	void (*progress)(const struct fpgalease_host *host, uint64_t done, uint64_t total);
	/* True once the caller has given up. SIGKILL follows shortly. */
	bool (*cancelled)(const struct fpgalease_host *host);

	/*
	 * Runs a tool, without a shell. argv[0] is a path or a name in the system's directories,
	 * and is refused if others than root can replace it. `env` is NULL or adds NAME=VALUE
	 * entries. *output and *errors, unless NULL, get up to 1 MiB of its standard output and
	 * error, valid until the next run. Returns its exit status, or -1 if it could not start or
	 * was killed. Unless that is 0 the reason is on record, with the tool's last words, as if
	 * given to fail().
	 */
	int (*run)(const struct fpgalease_host *host, const char *const argv[],
		   const char *const env[], const char **output, const char **errors);
	/* Whether only root can replace the file, as a library must be before dlopen(). */
	bool (*trusted)(const struct fpgalease_host *host, const char *path);

	/*
	 * For discover(). The id is stable: a PCI address, a USB serial or port path; at most 127
	 * characters of A-Z a-z 0-9 _ . + - : / @. `model` and `handle` may be NULL, and
	 * `numa_node` -1. The handle is the plugin's own text, at most 255 bytes. add_node() adds
	 * to the board added last.
	 */
	void (*add_board)(const struct fpgalease_host *host, const char *id, const char *model,
			  int numa_node, const char *handle);
	void (*add_node)(const struct fpgalease_host *host, char kind, unsigned int major,
			 unsigned int minor, enum fpgalease_node_role role, const char *path);
	/* Gives one of the facts that the running operation lists below, at most 255 bytes. */
	void (*report)(const struct fpgalease_host *host, const char *fact, const char *value);
	/* For environment(). */
	void (*set_env)(const struct fpgalease_host *host, const char *name, const char *value);
};

enum fpgalease_plugin_flag {
	/* An entry of `allowed` that matches no discovered board is a board all the same. */
	FPGALEASE_PLUGIN_ANY_DEVICE = 1 << 0,
	/* Whoever has a tenant node can program the board, whatever tenant_programs says. */
	FPGALEASE_PLUGIN_TENANT_PROGRAMS = 1 << 1,
	/* scrub() leaves nothing in the board's memory. UNSUPPORTED from it is then a failure. */
	FPGALEASE_PLUGIN_WIPES_MEMORY = 1 << 2,
	/*
	 * The identity that loaded() gives names the very build. Without this flag or a digest from
	 * loaded(), a board is loaded once per boot, since its flash may hold an older build.
	 */
	FPGALEASE_PLUGIN_EXACT_IDENTITY = 1 << 3,
};

/* Every operation but program() may be NULL. */
struct fpgalease_plugin {
	uint32_t abi;  /* FPGALEASE_PLUGIN_ABI */
	uint32_t size; /* sizeof(struct fpgalease_plugin) */
	uint32_t flags;
	const char *const *keys;       /* its keys in [type.NAME], ending in NULL */
	const char *const *extensions; /* of its images, without the dot, ending in NULL */

	/*
	 * Reads the settings. Runs in every child, so it must be cheap and touch no board.
	 * Facts: "extension" (repeatable; replaces the table's), "tool" (repeatable; a program or
	 * library that doctor should look for), "hint" (repeatable; a comment for the command
	 * init), "unsupported" (repeatable; "loaded", "scrub" or "health": an operation that the
	 * table has, but that these settings leave out).
	 */
	int (*init)(const struct fpgalease_host *host, void **state);
	/*
	 * Adds every board present, offered or not. Runs before each fence, so it must be cheap.
	 * It may open boards only when `idle`: at a bootstrap, while none of its cards is in use.
	 */
	int (*discover)(const struct fpgalease_host *host, void *state, bool idle);
	/*
	 * Facts: "identity" of the loaded image, none for an empty board; and "sha256", where the
	 * board can tell the image's digest, as 64 lower-case hex digits.
	 */
	int (*loaded)(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board);
	/*
	 * Reads an image's header; may run without init(). Facts: "format", "identity", "target".
	 * UNSUPPORTED if the file is in no format of this plugin, BAD_IMAGE if it is but is
	 * damaged.
	 */
	int (*identify)(const struct fpgalease_host *host, const char *path);
	/* BAD_IMAGE, showing both ids, if the image is not for this board. Changes nothing. */
	int (*check)(const struct fpgalease_host *host, void *state,
		     const struct fpgalease_board *board, const struct fpgalease_image *image);
	/* Writes the IP's image to `path`. UNSUPPORTED leaves it to the shared repositories. */
	int (*download)(const struct fpgalease_host *host, void *state, const char *ip,
			const char *path);
	/* Loads the image, even where the board seems to have it. The host then calls loaded(). */
	int (*program)(const struct fpgalease_host *host, void *state,
		       const struct fpgalease_board *board, const struct fpgalease_image *image);
	/*
	 * Removes the last run's state and, if `tenant_design`, the design, which a tenant may have
	 * supplied. Fact: "emptied", with any value, if the board is left without a design.
	 * UNSUPPORTED makes the host load an image afresh in place of the scrub.
	 */
	int (*scrub)(const struct fpgalease_host *host, void *state,
		     const struct fpgalease_board *board, bool tenant_design);
	/* FAILED quarantines the board. Never called on a leased one. Fact: "temperature_c". */
	int (*health)(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board);
	/* Sets what the vendor's runtime needs to find these boards, all of one lease. */
	int (*environment)(const struct fpgalease_host *host, void *state,
			   const struct fpgalease_board *boards, size_t count);
	/* Removes what discover() made. */
	int (*teardown)(const struct fpgalease_host *host, void *state);
};

__attribute__((visibility("default"))) const struct fpgalease_plugin *fpgalease_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
