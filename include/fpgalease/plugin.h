/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The interface between fpgalease (the "host") and a vendor plugin. A plugin is one shared object
 * that exports fpgalease_plugin(), which returns its table of operations.
 *
 * Operations run in a short-lived child process, whose environment has only PATH. The child gets
 * SIGKILL if it passes its time limit. Operations that are given a board run as root; `ip inspect`
 * runs identify() as the user who calls it. Several children may run at once, but never two on one
 * board. The next operation may run in another child, which calls init() again, so keep anything
 * that must last in state_dir. The child exits without cleaning up, so nothing frees init's state.
 *
 * An operation returns values by calling host->report() with a name and a text. These are called
 * facts, and each operation's comment lists those that it may report.
 *
 * Later releases add members only at the ends of fpgalease_host, fpgalease_plugin and
 * fpgalease_image. Before you use a member that an older host lacks, check that host->size is large
 * enough. fpgalease_board and fpgalease_node are passed in arrays, so they never change. Ignore a
 * node whose role you do not know.
 *
 * The host copies any text that a plugin gives it. Text that the host gives a plugin is valid until
 * the operation returns; settings are valid until the process exits.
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

/* Who may open a device node. The holder is the container that has leased the board. */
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
	const char *handle; /* as given to add_board(); "" if the board is only in `allowed` */
	const struct fpgalease_node *nodes;
	size_t node_count;
};

/*
 * An image that the host has verified. The file does not change during the operation, and its path
 * ends in the image's extension.
 */
struct fpgalease_image {
	const char *path;
	const char *ip;
	const char *sha256;
	const char *identity; /* from identify(), else the IP id */
};

struct fpgalease_host {
	size_t size;           /* of this structure */
	const char *type;      /* NAME in [type.NAME]; NULL if there is no type (ip inspect) */
	const char *state_dir; /* for this type's files, root only; NULL if none may be kept */

	/* The value of one of the plugin's keys in [type.NAME], or NULL if it is not set. */
	const char *(*setting)(const struct fpgalease_host *host, const char *key);
	/*
	 * Rejects a key's value. The host adds the file, line and key to the message. Return this
	 * function's result from the operation.
	 */
	int (*bad_setting)(const struct fpgalease_host *host, const char *key, const char *format,
			   ...) __attribute__((format(printf, 3, 4)));
	/*
	 * Records an error message, and returns `status`. Say what failed, why, and what the user
	 * can do. The format may use %m.
	 */
	int (*fail)(const struct fpgalease_host *host, int status, const char *format, ...)
		__attribute__((format(printf, 3, 4)));
	/* `priority` is one of syslog.h's. */
	void (*log)(const struct fpgalease_host *host, int priority, const char *format, ...)
		__attribute__((format(printf, 3, 4)));
	void (*progress)(const struct fpgalease_host *host, uint64_t done, uint64_t total);
	/* True once the request has been cancelled. Return soon, because SIGKILL follows. */
	bool (*cancelled)(const struct fpgalease_host *host);

	/*
	 * Runs a tool, without a shell. argv[0] is a path, or a name in the system's directories.
	 * It is refused if anyone but root can replace it. `env` is NULL, or lists NAME=VALUE
	 * entries to add. If `output` and `errors` are not NULL, they receive up to 1 MiB of the
	 * tool's standard output and error, valid until the next call of run().
	 *
	 * Returns the tool's exit status, or -1 if it could not start or was killed. For any result
	 * but 0, the host has recorded an error message with the end of the tool's output, so you
	 * need not call fail().
	 */
	int (*run)(const struct fpgalease_host *host, const char *const argv[],
		   const char *const env[], const char **output, const char **errors);
	/* Whether only root can replace the file. Check this before you dlopen() a library. */
	bool (*trusted)(const struct fpgalease_host *host, const char *path);

	/*
	 * For discover(). The id must be stable, such as a PCI address, a USB serial number or a
	 * USB port path. It has at most 127 characters of A-Z a-z 0-9 _ . + - : / @. `model` and
	 * `handle` may be NULL, and `numa_node` may be -1. The handle is any text of at most 255
	 * bytes; later operations get it back in fpgalease_board. add_node() adds a device node to
	 * the board that was added last.
	 */
	void (*add_board)(const struct fpgalease_host *host, const char *id, const char *model,
			  int numa_node, const char *handle);
	void (*add_node)(const struct fpgalease_host *host, char kind, unsigned int major,
			 unsigned int minor, enum fpgalease_node_role role, const char *path);
	/* Reports one fact of the running operation. The value has at most 255 bytes. */
	void (*report)(const struct fpgalease_host *host, const char *fact, const char *value);
	/* For environment(): sets a variable in the container's environment. */
	void (*set_env)(const struct fpgalease_host *host, const char *name, const char *value);

	/*
	 * For program() and scrub(): ask this before you do anything that disturbs the other
	 * regions of the board's card. If it is false, return FAILED at once, with a message that
	 * says what has to be done. The host then runs the operation again if it can have the card
	 * to itself, and otherwise takes the board to be busy. It is true for a board that is a
	 * whole card.
	 */
	bool (*claim_card)(const struct fpgalease_host *host);
};

enum fpgalease_plugin_flag {
	/* An entry of `allowed` becomes a board even if discover() did not find it. */
	FPGALEASE_PLUGIN_ANY_DEVICE = 1 << 0,
	/* Whoever has a tenant node can program the board, whatever tenant_programs says. */
	FPGALEASE_PLUGIN_TENANT_PROGRAMS = 1 << 1,
	/* scrub() wipes the board's memory. If it returns UNSUPPORTED, the scrub has failed. */
	FPGALEASE_PLUGIN_WIPES_MEMORY = 1 << 2,
	/*
	 * Every build of an image has its own identity. Without this flag or a digest from
	 * loaded(), the host programs each board once per boot, because its flash may hold an older
	 * build with the same identity.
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
	 * Reads the settings. It runs in every child, so it must be cheap and touch no board. Each
	 * of its facts may be reported more than once:
	 * - "extension": an image extension, to be used instead of those in `extensions`.
	 * - "tool": a program or library that `fpgalease doctor` should look for.
	 * - "hint": a comment for `fpgalease init` to put in the file that it writes.
	 * - "unsupported": "loaded", "scrub" or "health", if the plugin has that operation but
	 *   cannot do it with these settings.
	 */
	int (*init)(const struct fpgalease_host *host, void **state);
	/*
	 * Calls add_board() for every board that is present, even those that `allowed` leaves out.
	 * It runs before each fence is applied, so it must be cheap. It may open boards only if
	 * `idle` is true, which is at a bootstrap while none of the plugin's cards is in use. These
	 * facts are about the board that was added last:
	 * - "part": the FPGA's part number, of at most 63 bytes.
	 * - "console": the path of the tenant node that is its serial console.
	 * - "card": for a region, the id of its card, which is written as a board's and is no
	 * board's id. Regions of one card may be worked on at once, and must have no node in common
	 * but those that are SHARED, or that their holders may not open.
	 */
	int (*discover)(const struct fpgalease_host *host, void *state, bool idle);
	/*
	 * Reads back what the board carries. Facts: "identity" of the loaded image, left out for an
	 * empty board; "sha256", as 64 lower-case hex digits, if the board can tell the image's
	 * digest.
	 */
	int (*loaded)(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board);
	/*
	 * Reads an image's header. It may be called without init(). Facts: "format", "identity",
	 * "target". Returns UNSUPPORTED if this plugin does not know the file's format, and
	 * BAD_IMAGE if it knows the format but the file is damaged.
	 */
	int (*identify)(const struct fpgalease_host *host, const char *path);
	/*
	 * Returns BAD_IMAGE if the image was not built for this board. The message should name both
	 * the image's target and the board's. Changes nothing.
	 */
	int (*check)(const struct fpgalease_host *host, void *state,
		     const struct fpgalease_board *board, const struct fpgalease_image *image);
	/* Writes the IP's image to `path`. After UNSUPPORTED, the host tries ip_repository. */
	int (*download)(const struct fpgalease_host *host, void *state, const char *ip,
			const char *path);
	/* Loads the image, even where the board seems to have it. The host then calls loaded(). */
	int (*program)(const struct fpgalease_host *host, void *state,
		       const struct fpgalease_board *board, const struct fpgalease_image *image);
	/*
	 * Removes the state of the last run. If `tenant_design` is true, a tenant may have supplied
	 * the loaded design, so it removes that too. Fact: "emptied", with any value, if the board
	 * is left without a design. After UNSUPPORTED, the host loads an image afresh in place of
	 * the scrub. `fpgalease reset` calls it too, while the board's holder is running.
	 */
	int (*scrub)(const struct fpgalease_host *host, void *state,
		     const struct fpgalease_board *board, bool tenant_design);
	/* Checks a board that is not leased. FAILED quarantines it. Fact: "temperature_c". */
	int (*health)(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board);
	/* Calls set_env() with what the vendor's runtime needs to find one lease's boards. */
	int (*environment)(const struct fpgalease_host *host, void *state,
			   const struct fpgalease_board *boards, size_t count);
	/* Removes anything that discover() created, such as simulated devices. */
	int (*teardown)(const struct fpgalease_host *host, void *state);
};

__attribute__((visibility("default"))) const struct fpgalease_plugin *fpgalease_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
