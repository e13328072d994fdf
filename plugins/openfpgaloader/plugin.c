/* SPDX-License-Identifier: Apache-2.0 */
/* Boards on a JTAG probe, loaded by openFPGALoader. Only SRAM is ever written. */
#include "tool.h"

static int init(const struct fpgalease_host *host, void **state)
{
	struct loader *loader = *state = calloc(1, sizeof(*loader));
	int status = loader ? loader_configure(host, loader) : out_of_memory(host);

	if (status)
		return status;
	host->report(host, "tool", loader->tool);
	host->report(
		host, "hint",
		"Only Digilent boards and USB-Blasters are found unaided. For others set board "
		"or cable to a name from openFPGALoader --list-boards or --list-cables.");
	host->report(host, "hint",
		     "A holder gets the board's serial ports. tenant_programs = true adds JTAG, "
		     "which can also rewrite the board's flash.");
	return FPGALEASE_PLUGIN_OK;
}

static int discover(const struct fpgalease_host *host, void *state, bool idle IGNORED)
{
	const struct loader *loader = state;

	for (size_t i = 0; i < loader->xvc_count; i++) {
		host->add_board(host, loader->xvc[i], "Xilinx Virtual Cable", -1, NULL);
		if (host->setting(host, "part"))
			host->report(host, "part", host->setting(host, "part"));
	}
	return loader->xvc_count ? FPGALEASE_PLUGIN_OK : usb_discover(host, loader);
}

/*
 * Loading repeats the check, so that flash is not written even if the host skipped it or the cable
 * has been moved to another board.
 */
static int check_and_load(const struct fpgalease_host *host, const struct loader *loader,
			  const char *board, const char *path, bool load)
{
	SCOPED(bitstream_close) struct bitstream image = { 0 };
	struct tool tool;
	int status = bitstream_open(host, path, &image);

	if (!status)
		status = tool_connect(host, loader, board, &tool);
	if (!status)
		status = tool_check_fit(&tool, &image);
	return status || !load ? status : tool_load(&tool, &image);
}

static int check(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	return check_and_load(host, state, board->id, image->path, false);
}

static int program(const struct fpgalease_host *host, void *state,
		   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	return check_and_load(host, state, board->id, image->path, true);
}

/* JTAG has no step that clears a design's state and leaves the design. */
static int scrub(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, bool tenant_design IGNORED)
{
	struct tool tool;
	int status = tool_connect(host, state, board->id, &tool);

	if (!status)
		status = tool_clear(&tool);
	if (!status)
		host->report(host, "emptied", "true");
	return status;
}

static int health(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	struct tool tool;

	return tool_connect(host, state, board->id, &tool);
}

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const keys[] = { LOADER_KEYS, ROOT_KEYS, NULL };
	static const char *const extensions[] = { "bit", "bin", "rbf", "fs", NULL };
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
