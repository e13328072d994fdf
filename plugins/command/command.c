/* SPDX-License-Identifier: Apache-2.0 */
/* Any board that a site's own tools can program. */
#include "common/sysfs.h"
#include "common/words.h"
#include "template.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define WHITESPACE " \t\r\n"

enum step {
	PROGRAM,
	LOADED,
	SCRUB,
	HEALTH,
	STEP_COUNT,
};

static const char *const keys[] = {
	[PROGRAM] = "program", [LOADED] = "loaded",        [SCRUB] = "scrub",
	[HEALTH] = "health",   [STEP_COUNT] = "extension", NULL,
};

struct site {
	struct command_template steps[STEP_COUNT]; /* with no words where the key is absent */
};

static int read_step(const struct fpgalease_host *host, enum step step,
		     struct command_template *command)
{
	const char *text = host->setting(host, keys[step]);
	char problem[TEMPLATE_PROBLEM_SIZE];

	if (step == PROGRAM && !text)
		return host->bad_setting(host, keys[step],
					 "the plugin `command` needs this key; add a line like "
					 "program = /usr/local/bin/load-board {device} {image}");
	if (step != PROGRAM && (!text || !*text)) {
		host->report(host, "unsupported", keys[step]);
		return FPGALEASE_PLUGIN_OK;
	}
	if (!template_parse(text, command, problem))
		return host->bad_setting(host, keys[step], "%s", problem);
	if (step != PROGRAM && (command->uses[PLACEHOLDER_IP] || command->uses[PLACEHOLDER_IMAGE] ||
				command->uses[PLACEHOLDER_SHA256]))
		return host->bad_setting(
			host, keys[step],
			"only `program` has {ip}, {image} and {sha256}; use {board} or {device}");
	host->report(host, "tool", command->words);
	return FPGALEASE_PLUGIN_OK;
}

static int read_extensions(const struct fpgalease_host *host)
{
	const char *list = host->setting(host, "extension") ?: "";

	while (*(list += strspn(list, ", \t"))) {
		size_t length = strcspn(list, ", \t"), dot = *list == '.';
		size_t valid = strspn(list, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
					    "0123456789_.");
		char extension[16];

		if (valid < length || length == dot || length - dot >= sizeof(extension))
			return host->bad_setting(
				host, "extension",
				"\"%.*s\" is not a file's extension; give up to 15 "
				"letters and digits, such as bit",
				(int)length, list);
		snprintf(extension, sizeof(extension), "%.*s", (int)(length - dot), list + dot);
		host->report(host, "extension", extension);
		list += length;
	}
	return FPGALEASE_PLUGIN_OK;
}

static int command_init(const struct fpgalease_host *host, void **state)
{
	struct site *site = calloc(1, sizeof(*site));

	if (!site)
		return out_of_memory(host);
	int status = read_extensions(host);

	for (enum step step = 0; !status && step < STEP_COUNT; step++)
		status = read_step(host, step, &site->steps[step]);
	if (!status) {
		*state = site;
		return status;
	}
	for (enum step step = 0; step < STEP_COUNT; step++)
		free(site->steps[step].words);
	free(site);
	return status;
}

static mode_t file_type(const struct fpgalease_node *node)
{
	return node->kind == 'b' ? S_IFBLK : S_IFCHR;
}

static bool leads_to(const char *path, const struct fpgalease_node *node)
{
	struct stat st;

	return stat(path, &st) == 0 && (st.st_mode & S_IFMT) == file_type(node) &&
	       st.st_rdev == makedev(node->major, node->minor);
}

static bool find_in_dev(const struct fpgalease_node *node, char path[PATH_MAX])
{
	char directory[64], uevent[1024];

	STRING_FORMAT(directory, "/sys/dev/%s/%u:%u", node->kind == 'b' ? "block" : "char",
		      node->major, node->minor);
	if (sysfs_read(directory, "uevent", uevent, sizeof(uevent)) < 0)
		return false;
	const char *name = string_after(strstr(uevent, "\nDEVNAME=") ?: "", "\nDEVNAME=");

	return name && string_format(path, PATH_MAX, "/dev/%.*s", (int)strcspn(name, "\n"), name) &&
	       leads_to(path, node);
}

static bool make_private_node(const struct fpgalease_host *host, const struct fpgalease_node *node,
			      char path[PATH_MAX])
{
	errno = ENOENT;
	if (!host->state_dir)
		return false;
	snprintf(path, PATH_MAX, "%s/%c%u:%u", host->state_dir, node->kind, node->major,
		 node->minor);
	return mknod(path, file_type(node) | 0600, makedev(node->major, node->minor)) == 0 ||
	       leads_to(path, node);
}

/*
 * A board given by number alone gets a real node all the same: handed anything else, a tool like
 * dd would write the image to a new file and report success.
 */
static const char *device_path(const struct fpgalease_host *host,
			       const struct fpgalease_board *board, char buffer[PATH_MAX])
{
	const struct fpgalease_node *node = board->nodes;

	errno = ENODEV;
	if (board->node_count == 0)
		return NULL;
	if (node->path && *node->path)
		return node->path;
	return find_in_dev(node, buffer) || make_private_node(host, node, buffer) ? buffer : NULL;
}

static int run_step(const struct fpgalease_host *host, const struct site *site, enum step step,
		    const struct fpgalease_board *board, const struct fpgalease_image *image,
		    const char **output)
{
	const struct command_template *command = &site->steps[step];
	const char *values[PLACEHOLDER_COUNT] = {
		[PLACEHOLDER_BOARD] = board->id,
		[PLACEHOLDER_IP] = image ? image->ip : NULL,
		[PLACEHOLDER_IMAGE] = image ? image->path : NULL,
		[PLACEHOLDER_SHA256] = image ? image->sha256 : NULL,
	};
	char path[PATH_MAX];

	if (command->uses[PLACEHOLDER_DEVICE]) {
		values[PLACEHOLDER_DEVICE] = device_path(host, board, path);
		if (!values[PLACEHOLDER_DEVICE])
			return failed(host,
				      "board %s has no node for {device}, and none can be made: "
				      "%m; give its path in `allowed`",
				      board->id);
	}
	const char **argv = template_fill(command, values);

	if (!argv)
		return out_of_memory(host);
	int exit_status = host->run(host, argv, NULL, output, NULL);

	free(argv);
	return exit_status == 0 ? FPGALEASE_PLUGIN_OK : FPGALEASE_PLUGIN_FAILED;
}

static int command_loaded(const struct fpgalease_host *host, void *state,
			  const struct fpgalease_board *board)
{
	const char *output = "";
	char ip[256] = "", digest[65] = "";
	int status = run_step(host, state, LOADED, board, NULL, &output), length = 0;

	if (status)
		return status;
	output = string_after(output, "\xef\xbb\xbf") ?: output;
	sscanf(output, "%255s%n%*[ \t]%64[0-9a-fA-F]%n", ip, &length, digest, &length);
	if (output[length + strspn(output + length, WHITESPACE)] ||
	    (*digest && strlen(digest) < 64))
		return failed(host,
			      "the `loaded` command printed more than an IP id for board %s, "
			      "starting \"%.60s\"; make it print "
			      "one line with the IP's id and, if it is known, the 64 hex digits of "
			      "the image's SHA-256; or nothing for an empty board",
			      board->id, output);
	for (char *digit = digest; *digit; digit++)
		*digit = (char)tolower(*digit);
	if (*ip)
		host->report(host, "identity", ip);
	if (*digest)
		host->report(host, "sha256", digest);
	return FPGALEASE_PLUGIN_OK;
}

static int command_program(const struct fpgalease_host *host, void *state,
			   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	return run_step(host, state, PROGRAM, board, image, NULL);
}

static int command_scrub(const struct fpgalease_host *host, void *state,
			 const struct fpgalease_board *board, bool tenant_design IGNORED)
{
	return run_step(host, state, SCRUB, board, NULL, NULL);
}

static int command_health(const struct fpgalease_host *host, void *state,
			  const struct fpgalease_board *board)
{
	return run_step(host, state, HEALTH, board, NULL, NULL);
}

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const extensions[] = { "bin", NULL };
	static const struct fpgalease_plugin plugin = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(plugin),
		.flags = FPGALEASE_PLUGIN_ANY_DEVICE,
		.keys = keys,
		.extensions = extensions,
		.init = command_init,
		.loaded = command_loaded,
		.program = command_program,
		.scrub = command_scrub,
		.health = command_health,
	};

	return &plugin;
}
