/* SPDX-License-Identifier: Apache-2.0 */
/* The FPGA beside the processor in Zynq, Zynq UltraScale+, Kria and Cyclone V chips. */
#include "manager.h"

#include "common/sysfs.h"

#include <string.h>

static int init(const struct fpgalease_host *host, void **state)
{
	struct soc *soc = *state = calloc(1, sizeof(*soc));

	if (!soc)
		return out_of_memory(host);
	soc->firmware_dir = "/lib/firmware";

	int status = setting_roots(host, &soc->roots);
	if (!status)
		status = setting_path(host, "firmware_dir", &soc->firmware_dir);
	if (!status)
		status = setting_path(host, "overlay_dir", &soc->overlay_dir);
	host->report(host, "hint",
		     "The kernel does not say which devices are the design's. Add them to the "
		     "board's entry, as in allowed = ID+/dev/uio*: only those are fenced.");
	host->report(
		host, "hint",
		"The kernel cannot clear the fabric. With user_images, set scrub_ip to a blank "
		"design.");
	return status;
}

static int discover(const struct fpgalease_host *host, void *state, bool idle IGNORED)
{
	return managers_discover(host, state);
}

static int check_and_load(const struct fpgalease_host *host, const struct soc *soc,
			  const char *board, const struct fpgalease_image *image, bool load)
{
	SCOPED(bitstream_close) struct bitstream bitstream = { 0 };
	struct manager manager;
	int status = bitstream_open(host, image->path, &bitstream);

	if (!status)
		status = manager_find(host, soc, board, &manager);
	if (!status)
		status = manager_check_fit(host, soc, &manager, &bitstream);
	return status || !load ? status : manager_load(host, soc, &manager, &bitstream, image->ip);
}

static int check(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	return check_and_load(host, state, board->id, image, false);
}

static int program(const struct fpgalease_host *host, void *state,
		   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	return check_and_load(host, state, board->id, image, true);
}

/* Only a load clears the fabric's registers and block RAM, or removes a tenant's design. */
static int scrub(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, bool tenant_design)
{
	struct manager manager;
	int status = manager_find(host, state, board->id, &manager);

	if (status)
		return status;
	return tenant_design ? FPGALEASE_PLUGIN_UNSUPPORTED : manager_reload(host, state, &manager);
}

/* A state that ends in "error" tells of the last image, and the next load clears it. */
static int health(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	struct manager manager;
	char text[64];
	int status = manager_find(host, state, board->id, &manager);

	if (status)
		return status;
	if (sysfs_read(manager.dir, "state", text, sizeof(text)) < 0)
		return failed(host, "cannot read the state of %s: %m; see dmesg", board->id);
	if (strcmp(text, "power off") == 0)
		return failed(host, "the FPGA of %s has no power; check its supply", board->id);
	return FPGALEASE_PLUGIN_OK;
}

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const keys[] = { "firmware_dir", "overlay_dir", "part", ROOT_KEYS,
					    NULL };
	static const char *const extensions[] = { "bit", "bin", "rbf", NULL };
	static const struct fpgalease_plugin plugin = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(plugin),
		.keys = keys,
		.extensions = extensions,
		.init = init,
		.discover = discover,
		.identify = bitstream_identify,
		.check = check,
		.program = program,
		.scrub = scrub,
		.health = health,
	};

	return &plugin;
}
