/* SPDX-License-Identifier: Apache-2.0 */
/* The FPGAs of an AWS F2 instance, through the management tool of AWS's SDK. */
#include "sdk.h"
#include "slots.h"

#include "common/words.h"

#include <string.h>

struct aws {
	struct roots roots;
	const char *tool;
};

static int init(const struct fpgalease_host *host, void **state)
{
	struct aws *aws = *state = calloc(1, sizeof(*aws));

	if (!aws)
		return out_of_memory(host);
	aws->tool = "fpga-local-cmd";

	int status = setting_roots(host, &aws->roots);
	if (!status)
		status = setting_path(host, "tool", &aws->tool);
	if (status)
		return status;
	host->report(host, "tool", aws->tool);
	host->report(
		host, "hint",
		"AWS's SDK maps a slot's files in /sys, which the fence does not cover. Whoever "
		"can write those files can use every slot, leased or not.");
	return FPGALEASE_PLUGIN_OK;
}

static int discover(const struct fpgalease_host *host, void *state, bool idle IGNORED)
{
	const struct aws *aws = state;

	return slots_discover(host, &aws->roots);
}

static int open_slot(const struct fpgalease_host *host, const struct aws *aws,
		     const struct fpgalease_board *board, struct sdk *ret)
{
	unsigned int slot;
	int status = slot_of_board(host, &aws->roots, board->id, &slot);

	return status ? status : sdk_open(host, aws->tool, board->id, slot, ret);
}

static int loaded(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	struct sdk sdk;
	int status = open_slot(host, state, board, &sdk);

	if (!status && *sdk.state.image)
		host->report(host, "identity", sdk.state.image);
	return status;
}

static int identify(const struct fpgalease_host *host, const char *path)
{
	char agfi[AGFI_SIZE];
	int status = agfi_read(host, path, agfi);

	if (status)
		return status;
	host->report(host, "format", "agfi");
	host->report(host, "identity", agfi);
	return FPGALEASE_PLUGIN_OK;
}

static int read_image(const struct fpgalease_host *host, const struct fpgalease_image *image,
		      char agfi[AGFI_SIZE])
{
	int status = agfi_read(host, image->path, agfi);

	if (status == FPGALEASE_PLUGIN_UNSUPPORTED)
		return bad_image(host,
				 "the image is not an AWS image's id; supply a text file with "
				 "the agfi-… id that aws ec2 create-fpga-image gave");
	return status;
}

/* Only a load shows whether AWS has the image, and for which shell. */
static int check(const struct fpgalease_host *host, void *state IGNORED,
		 const struct fpgalease_board *board IGNORED, const struct fpgalease_image *image)
{
	char agfi[AGFI_SIZE];

	return read_image(host, image, agfi);
}

static int program(const struct fpgalease_host *host, void *state,
		   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	char agfi[AGFI_SIZE];
	struct sdk sdk;
	int status = read_image(host, image, agfi);

	if (!status)
		status = open_slot(host, state, board, &sdk);
	return status ? status : sdk_load(&sdk, agfi);
}

static int scrub(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, bool tenant_design IGNORED)
{
	struct sdk sdk;
	int status = open_slot(host, state, board, &sdk);

	if (!status)
		status = sdk_clear(&sdk);
	if (!status)
		host->report(host, "emptied", "true");
	return status;
}

/* The status load-failed tells of the last image, so a slot is healthy if it answers at all. */
static int health(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	struct sdk sdk;

	return open_slot(host, state, board, &sdk);
}

/* The SDK's functions take a slot's number, and no variable of its own selects one. */
static int environment(const struct fpgalease_host *host, void *state,
		       const struct fpgalease_board *boards, size_t count)
{
	const struct aws *aws = state;
	char slots[64] = "";

	for (size_t i = 0; i < count; i++) {
		size_t used = strlen(slots);
		unsigned int slot;
		int status = slot_of_board(host, &aws->roots, boards[i].id, &slot);

		if (status)
			return status;
		string_format(slots + used, sizeof(slots) - used, "%s%u", i ? "," : "", slot);
	}
	host->set_env(host, "FPGALEASE_AWS_SLOTS", slots);
	return FPGALEASE_PLUGIN_OK;
}

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const keys[] = { "tool", ROOT_KEYS, NULL };
	static const char *const extensions[] = { "agfi", NULL };
	static const struct fpgalease_plugin plugin = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(plugin),
		.flags = FPGALEASE_PLUGIN_WIPES_MEMORY | FPGALEASE_PLUGIN_EXACT_IDENTITY,
		.keys = keys,
		.extensions = extensions,
		.init = init,
		.discover = discover,
		.loaded = loaded,
		.identify = identify,
		.check = check,
		.program = program,
		.scrub = scrub,
		.health = health,
		.environment = environment,
	};

	return &plugin;
}
