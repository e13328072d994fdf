/* SPDX-License-Identifier: Apache-2.0 */
/* The slots of a Kria's base design, as regions, loaded through the daemon dfx-mgr. */
#include "base.h"

#include "common/memo.h"
#include "common/words.h"

#include <string.h>

#define LIST_TRIES 50
#define LIST_PAUSE_US 100000

static int init(const struct fpgalease_host *host, void **state)
{
	struct base *base = *state = calloc(1, sizeof(*base));

	if (!base)
		return out_of_memory(host);
	base->tool = "dfx-mgr-client";

	int status = setting_roots(host, &base->roots) ?: setting_path(host, "base", &base->dir)
		?: setting_path(host, "tool", &base->tool);

	if (status)
		return status;
	if (!base->dir || !*path_name(base->dir))
		return host->bad_setting(host, "base",
					 "name the base design's directory, without a / at its "
					 "end, such as /lib/firmware/xilinx/k26_2rp");
	host->report(host, "tool", base->tool);
	return FPGALEASE_PLUGIN_OK;
}

static int discover(const struct fpgalease_host *host, void *state, bool idle IGNORED)
{
	return base_add_slots(host, state);
}

/* What the daemon says of a slot's own package. */
struct own {
	char name[32];
	bool listed;
	char handle[16]; /* "" unless it is loaded */
};

/* A row ends with the package's handle, which is -1 while it is not loaded, and its name. */
static int look_up(const struct fpgalease_host *host, const struct base *base, const char *slot,
		   struct own *ret)
{
	const char *argv[] = { base->tool, "-listPackage", "-all", NULL }, *output;
	char ending[sizeof(ret->name) + 2];

	*ret = (struct own){ 0 };
	STRING_FORMAT(ret->name, OWN_PACKAGE "%s", slot);
	STRING_FORMAT(ending, " %s\n", ret->name);
	if (host->run(host, argv, NULL, &output, NULL) != 0)
		return FPGALEASE_PLUGIN_FAILED;
	if (!strstr(output, " Handle"))
		return failed(
			host,
			"%s lists its packages without their handles; install a later dfx-mgr",
			base->tool);

	const char *end = strstr(output, ending), *start;

	if (!end)
		return FPGALEASE_PLUGIN_OK;
	if (strstr(end + 1, ending))
		return failed(
			host,
			"dfx-mgr has two packages called %s; remove the one that is not in %s",
			ret->name, base->dir);
	while (end > output && end[-1] == ' ')
		end--;
	for (start = end; start > output && start[-1] != ' ';)
		start--;
	ret->listed = true;
	if (*start != '-')
		STRING_FORMAT(ret->handle, "%.*s", (int)(end - start), start);
	return FPGALEASE_PLUGIN_OK;
}

/* The daemon knows only the name of the slot's own package. A memo of that name says what it is a
 * copy of. */
static int loaded(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	struct own own;
	char identity[256];
	int status = look_up(host, state, board->handle, &own);

	if (!status && *own.handle && memo_read(host, own.name, identity, sizeof(identity)))
		host->report(host, "identity", identity);
	return status;
}

static int download(const struct fpgalease_host *host, void *state, const char *ip,
		    const char *path)
{
	return package_describe(host, state, ip, path);
}

static int check(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	char dir[PATH_MAX];

	return package_find(host, state, image, board->handle, dir);
}

static int ask(const struct fpgalease_host *host, const struct base *base, const char *verb,
	       const char *word)
{
	const char *argv[] = { base->tool, verb, word, NULL };

	return host->run(host, argv, NULL, NULL, NULL) == 0 ? FPGALEASE_PLUGIN_OK
							    : FPGALEASE_PLUGIN_FAILED;
}

static int await_package(const struct fpgalease_host *host, const struct base *base,
			 const char *slot)
{
	struct own own;

	for (int tries = 0; tries < LIST_TRIES && !host->cancelled(host); tries++) {
		int status = look_up(host, base, slot, &own);

		if (status || own.listed)
			return status;
		usleep(LIST_PAUSE_US);
	}
	return failed(host,
		      "dfx-mgr does not list the package " OWN_PACKAGE
		      "%s; check that %s is in its firmware_location, and has at most 10 packages",
		      slot, base->dir);
}

static int program(const struct fpgalease_host *host, void *state,
		   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	const struct base *base = state;
	const char *slot = board->handle;
	char dir[PATH_MAX];
	struct own own;
	int status = package_find(host, base, image, slot, dir) ?: look_up(host, base, slot, &own);

	if (!status)
		status = memo_remove(host, own.name);
	if (!status && *own.handle)
		status = ask(host, base, "-unloadByHandle", own.handle);
	if (!status)
		status = package_stage(host, base, dir, slot) ?: await_package(host, base, slot);
	if (!status)
		status = ask(host, base, "-loadByName", own.name);
	return status ?: memo_write(host, own.name, image->identity);
}

/* There is no scrub(): unloading removes a slot's devices but leaves its design, which only a load
 * replaces. */
const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const keys[] = { "base", "tool", ROOT_KEYS, NULL };
	static const char *const extensions[] = { "accel", NULL };
	static const struct fpgalease_plugin plugin = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(plugin),
		.keys = keys,
		.extensions = extensions,
		.init = init,
		.discover = discover,
		.loaded = loaded,
		.check = check,
		.download = download,
		.program = program,
	};

	return &plugin;
}
