/* SPDX-License-Identifier: Apache-2.0 */
/* AMD Alveo cards under the XRT drivers. */
#include "card.h"
#include "runtime.h"

#include "common/sysfs.h"

#include <string.h>

struct xrt {
	struct roots roots;
	struct runtime runtime;
};

static int init(const struct fpgalease_host *host, void **state)
{
	struct xrt *xrt = *state = calloc(1, sizeof(*xrt));
	const char *root = NULL;

	if (!xrt)
		return out_of_memory(host);

	int status = setting_roots(host, &xrt->roots);
	if (!status)
		status = setting_path(host, "xrt_root", &root);
	if (status)
		return status;
	runtime_locate(root, &xrt->runtime);
	host->report(host, "tool", xrt->runtime.library);
	host->report(
		host, "hint",
		"Whoever holds an XRT board can load any image on it and read all its memory.");
	return FPGALEASE_PLUGIN_OK;
}

static int discover(const struct fpgalease_host *host, void *state, bool idle IGNORED)
{
	const struct xrt *xrt = state;

	return cards_discover(host, &xrt->roots);
}

static int loaded(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	const struct xrt *xrt = state;
	struct card card;
	char uuid[UUID_SIZE];
	int status = card_find(host, &xrt->roots, board->id, &card);

	if (!status)
		status = card_loaded(host, &card, uuid);
	if (!status && *uuid)
		host->report(host, "identity", uuid);
	return status;
}

static int identify(const struct fpgalease_host *host, const char *path)
{
	struct xclbin image;
	int status = xclbin_read(host, path, &image);

	if (status)
		return status;
	host->report(host, "format", image.aws ? "awsxclbin" : "xclbin");
	host->report(host, "identity", image.uuid);
	if (*image.platform || image.interface_count)
		host->report(host, "target",
			     *image.platform ? image.platform : image.interfaces[0]);
	return FPGALEASE_PLUGIN_OK;
}

/* Finds the card, and waits for any reset that its last holder began. */
static int find_online(const struct fpgalease_host *host, const struct xrt *xrt,
		       const struct fpgalease_board *board, struct card *ret)
{
	int status = card_find(host, &xrt->roots, board->id, ret);

	return status ? status : card_wait_online(host, ret);
}

static int check(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	const struct xrt *xrt = state;
	struct xclbin xclbin;
	struct card card;
	int status = xclbin_read(host, image->path, &xclbin);

	if (status == FPGALEASE_PLUGIN_UNSUPPORTED)
		return bad_image(host,
				 "the image is not an xclbin; supply the file that v++ linked");
	if (!status)
		status = find_online(host, xrt, board, &card);
	if (!status)
		status = card_check_shell(host, &card);
	return status ? status : card_check_fit(host, &card, &xclbin);
}

/* UNSUPPORTED if it would stop another board, or is switched off. */
static int reset(const struct fpgalease_host *host, const struct xrt *xrt, const struct card *card)
{
	char uuid[UUID_SIZE];
	int status = card_shares_reset(card) ? FPGALEASE_PLUGIN_UNSUPPORTED
					     : runtime_reset(host, &xrt->runtime, card->id);

	if (!status)
		status = card_wait_online(host, card);
	if (!status)
		status = card_loaded(host, card, uuid);
	/* The library only asks for the reset, and does not learn how it went. */
	if (!status && *uuid)
		return failed(host, "%s still has the image %s after a reset; see dmesg", card->id,
			      uuid);
	return status;
}

/* Resets a card that a design has hung, so that a tenant cannot take it out of service. */
static int recover(const struct fpgalease_host *host, const struct xrt *xrt,
		   const struct card *card)
{
	const char *fault = card_fault(card);

	if (!fault)
		return FPGALEASE_PLUGIN_OK;
	host->log(host, LOG_WARNING, "%s has %s; trying a reset", card->id, fault);
	if (reset(host, xrt, card) == FPGALEASE_PLUGIN_FAILED)
		return FPGALEASE_PLUGIN_FAILED;
	fault = card_fault(card);
	if (fault)
		return failed(host, "%s has %s; reset the card or restart the machine", card->id,
			      fault);
	return FPGALEASE_PLUGIN_OK;
}

static int program(const struct fpgalease_host *host, void *state,
		   const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	const struct xrt *xrt = state;
	struct card card;
	int status = find_online(host, xrt, board, &card);

	if (!status)
		status = recover(host, xrt, &card);
	return status ? status : runtime_load(host, &xrt->runtime, card.id, image->path);
}

/* Any holder may have loaded a design under a forged UUID, so the image never stays. */
static int scrub(const struct fpgalease_host *host, void *state,
		 const struct fpgalease_board *board, bool tenant_design IGNORED)
{
	struct card card;
	int status = find_online(host, state, board, &card);

	return status ? status : reset(host, state, &card);
}

static int health(const struct fpgalease_host *host, void *state,
		  const struct fpgalease_board *board)
{
	struct card card;
	char celsius[16];
	uint64_t ready;
	int status = find_online(host, state, board, &card);

	if (!status)
		status = recover(host, state, &card);
	if (!status)
		status = card_check_shell(host, &card);
	if (status)
		return status;
	if (sysfs_read_number(card.dir, "ready", &ready) == 0 && !ready)
		return failed(
			host,
			"%s is not ready; check that xclmgmt is loaded and the shell programmed",
			card.id);
	if (card_read(&card, "xmc", "xmc_fpga_temp", celsius, sizeof(celsius)) && *celsius != '0')
		host->report(host, "temperature_c", celsius);
	else
		hwmon_report_temperature(host, card.dir, "hwmon/hwmon*");
	return FPGALEASE_PLUGIN_OK;
}

/* XRT has no variable that selects boards: a program opens those of FPGALEASE_BOARDS by address. */
static int environment(const struct fpgalease_host *host, void *state,
		       const struct fpgalease_board *boards IGNORED, size_t count IGNORED)
{
	const struct xrt *xrt = state;

	if (xrt->runtime.installed && runtime_is_self_contained(&xrt->runtime))
		host->set_env(host, "XILINX_XRT", xrt->runtime.root);
	return FPGALEASE_PLUGIN_OK;
}

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const keys[] = { "xrt_root", ROOT_KEYS, NULL };
	static const char *const extensions[] = { "xclbin", "awsxclbin", NULL };
	static const struct fpgalease_plugin plugin = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(plugin),
		.flags = FPGALEASE_PLUGIN_TENANT_PROGRAMS,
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
