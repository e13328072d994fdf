/* SPDX-License-Identifier: Apache-2.0 */
/* Boards of Intel's FPGA SDK for OpenCL and of oneAPI, programmed with .aocx files through aocl. */
#include "aocl/aocx.h"
#include "aocl/inventory.h"
#include "dfl/port.h"
#include "dfl/rebind.h"

#include <string.h>

struct aocl {
	struct roots roots;
	struct sdk sdk;
};

/* What is known of the board that an operation is for. */
struct target {
	struct inventory *inventory;
	const char *name, *package; /* the package is "" if unknown */
	bool dfl;
	struct card card; /* if dfl */
};

#define SCOPED_TARGET SCOPED(target_done) struct target

static void target_done(struct target *target)
{
	free(target->inventory);
	card_done(&target->card);
}

static const char *package_of(const struct aocl *aocl, const struct inventory *inventory,
			      const struct fpgalease_board *board)
{
	const struct listed_board *listed = inventory_find(inventory, board->handle);

	return aocl->sdk.package ? aocl->sdk.package : listed ? listed->package : "";
}

static int target_find(const struct fpgalease_host *host, const struct aocl *aocl,
		       const struct fpgalease_board *board, struct target *ret)
{
	int status = inventory_read(host, &ret->inventory);

	if (status)
		return status;
	ret->name = board->handle;
	ret->package = package_of(aocl, ret->inventory, board);
	ret->dfl = board_is_dfl(ret->name);
	return ret->dfl ? card_find(host, &aocl->roots, board->id, &ret->card) : status;
}

static int aocl_init(const struct fpgalease_host *host, void **state)
{
	struct aocl *aocl = calloc(1, sizeof(*aocl));

	*state = aocl;
	if (!aocl)
		return out_of_memory(host);
	host->report(host, "hint",
		     "aocl cannot wipe a board's DRAM: set scrub_ip to a design that does.");
	host->report(host, "hint",
		     "aocl cannot tell which image is loaded, so every request for an IP "
		     "programs, unless assume_unchanged = true.");

	int status = setting_roots(host, &aocl->roots);
	return status ? status : sdk_init(host, &aocl->sdk);
}

static int aocl_discover(const struct fpgalease_host *host, void *state, bool idle)
{
	const struct aocl *aocl = state;
	SCOPED_MEMORY struct inventory *inventory = NULL;
	int status = rebind_finish_pending(host, &aocl->roots);

	if (!status)
		status = inventory_read(host, &inventory);
	if (!status && idle && aocl->sdk.installed) {
		status = inventory_refresh(host, &aocl->sdk, &aocl->roots, inventory);
		if (status)
			host->log(host, LOG_WARNING,
				  "%s diagnose could not list the boards; run fpgalease doctor",
				  aocl->sdk.tool);
		/*
		 * If aocl fails now, use the last list that it gave, so that those boards stay
		 * fenced.
		 */
		if (inventory->list.count)
			status = FPGALEASE_PLUGIN_OK;
	}
	return status ? status : inventory_add_boards(host, &aocl->roots, inventory);
}

static int aocl_identify(const struct fpgalease_host *host, const char *path)
{
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	struct aocx aocx;
	struct gbs gbs;
	int status = bytes_map(host, path, &file);

	if (!status)
		status = aocx_parse(host, "the image", file, &aocx);
	if (status)
		return status;
	status = aocx_read_gbs(host, "the image", &aocx, &gbs);
	if (status && status != FPGALEASE_PLUGIN_UNSUPPORTED)
		return status;
	host->report(host, "format", "aocx");
	if (*aocx.identity)
		host->report(host, "identity", aocx.identity);
	host->report(host, "target", aocx.variant);
	return FPGALEASE_PLUGIN_OK;
}

static int check_fit(const struct fpgalease_host *host, const struct aocl *aocl,
		     const struct target *target, const char *board, const char *ip,
		     const char *path)
{
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	struct aocx aocx;
	struct gbs gbs;
	int status = bytes_map(host, path, &file);

	if (!status)
		status = aocx_parse(host, ip, file, &aocx);
	if (status == FPGALEASE_PLUGIN_UNSUPPORTED)
		return bad_image(host,
				 "%s is not an .aocx file; compile one with aoc, or extract it "
				 "from the oneAPI executable",
				 ip);
	if (status)
		return status;
	if (!aocx.fpga_bin.size)
		return bad_image(host, "%s, for %s, holds no bitstream; compile it for hardware",
				 ip, aocx.variant);
	status = sdk_check_variant(host, &aocl->sdk, target->package, board, ip, aocx.variant);
	if (status || !target->dfl)
		return status;

	status = aocx_read_gbs(host, ip, &aocx, &gbs);
	if (status == FPGALEASE_PLUGIN_UNSUPPORTED)
		return bad_image(host,
				 "%s was compiled for %s and holds no .gbs, which card %s needs; "
				 "compile it for that card",
				 ip, aocx.variant, board);
	return status ? status : gbs_check_fit(host, ip, &gbs, &target->card);
}

static int aocl_check(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	SCOPED_TARGET target = { 0 };
	int status = target_find(host, state, board, &target);

	return status ? status : check_fit(host, state, &target, board->id, image->ip, image->path);
}

/* Fails with the end of the output of a tool that exited with 0 although it did not succeed. */
static int tool_failed(const struct fpgalease_host *host, const char *verb, const char *alias,
		       const char *output, const char *errors)
{
	const char *said = errors[strspn(errors, " \n")] ? errors : output;
	size_t length = strlen(said);

	while (length && strchr(" \n-", said[length - 1]))
		length--;

	size_t kept = length > 300 ? 300 : length;
	return failed(host,
		      "aocl %s %s did not report success: \"%.*s\"; run it by hand to see why",
		      verb, alias, (int)kept, said + length - kept);
}

static int run_program(const struct fpgalease_host *host, const struct aocl *aocl,
		       const char *alias, const char *path)
{
	const char *output, *errors;

	if (sdk_run(host, &aocl->sdk, "program", alias, path, &output, &errors) != 0)
		return FPGALEASE_PLUGIN_FAILED;
	/*
	 * Require the success message: the image cannot be read back, and the scripts around aocl
	 * lose its exit status.
	 */
	if (!strcasestr(output, "program succe") && !strcasestr(output, "programming succe"))
		return tool_failed(host, "program", alias, output, errors);
	return FPGALEASE_PLUGIN_OK;
}

static int load(const struct fpgalease_host *host, const struct aocl *aocl, struct target *target,
		const char *board, const char *ip, const char *path)
{
	char alias[16];
	int status = check_fit(host, aocl, target, board, ip, path);

	/* The board package would program a port that is still open, so check that first. */
	if (!status && target->dfl)
		status = ports_make_ready(host, &target->card);
	if (!status)
		status =
			inventory_alias(host, &aocl->roots, target->inventory, target->name, alias);
	if (status)
		return status;
	status = run_program(host, aocl, alias, path);
	if (status && target->dfl)
		ports_recover(host, &target->card);
	return status;
}

static int aocl_program(const struct fpgalease_host *host, void *state,
			const struct fpgalease_board *board, const struct fpgalease_image *image)
{
	SCOPED_TARGET target = { 0 };
	int status = target_find(host, state, board, &target);

	return status ? status : load(host, state, &target, board->id, image->ip, image->path);
}

/*
 * Only a load clears a design's state, so the scrub is a load of the package's own image. Not `aocl
 * initialize`, which rewrites udev rules and opens every /dev/uio* to all users.
 */
static int aocl_scrub(const struct fpgalease_host *host, void *state,
		      const struct fpgalease_board *board, bool tenant_design)
{
	const struct aocl *aocl = state;
	SCOPED_TARGET target = { 0 };
	char image[PATH_MAX];
	int status = target_find(host, aocl, board, &target);

	if (status)
		return status;
	if (!tenant_design || !sdk_default_image(&aocl->sdk, target.package, image) ||
	    !host->trusted(host, image))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	/* Whether or not the load succeeds, the last design is gone. */
	host->report(host, "emptied", "true");
	return load(host, aocl, &target, board->id, image, image) ? FPGALEASE_PLUGIN_FAILED
								  : FPGALEASE_PLUGIN_OK;
}

static int aocl_health(const struct fpgalease_host *host, void *state,
		       const struct fpgalease_board *board)
{
	const struct aocl *aocl = state;
	SCOPED_TARGET target = { 0 };
	const char *output, *errors;
	char alias[16], degrees[16];
	int status = target_find(host, aocl, board, &target);

	if (status)
		return status;
	/* For a DFL card, sysfs is quicker than aocl and also works before its first image. */
	if (target.dfl)
		return card_health(host, &target.card);

	/*
	 * If another board has come or gone, the aliases are stale and the check cannot run. That
	 * must not quarantine this board.
	 */
	if (inventory_find(target.inventory, target.name) &&
	    !inventory_is_current(host, &aocl->roots, target.inventory))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	status = inventory_alias(host, &aocl->roots, target.inventory, target.name, alias);
	if (status)
		return status;
	if (sdk_run(host, &aocl->sdk, "diagnose", alias, NULL, &output, &errors) < 0)
		return FPGALEASE_PLUGIN_FAILED;
	if (diagnose_temperature(output, degrees, sizeof(degrees)))
		host->report(host, "temperature_c", degrees);
	if (strstr(output, "DIAGNOSTIC_PASSED") && !strstr(output, "DIAGNOSTIC_FAILED"))
		return FPGALEASE_PLUGIN_OK;
	return tool_failed(host, "diagnose", alias, output, errors);
}

/* The runtime has no variable that selects boards: it lists those that it can open. */
static int aocl_environment(const struct fpgalease_host *host, void *state,
			    const struct fpgalease_board *boards, size_t count)
{
	const struct aocl *aocl = state;
	SCOPED_MEMORY struct inventory *inventory = NULL;
	int status = inventory_read(host, &inventory);

	if (status || !count)
		return status;
	if (*aocl->sdk.root) {
		host->set_env(host, "INTELFPGAOCLSDKROOT", aocl->sdk.root);
		host->set_env(host, "ALTERAOCLSDKROOT", aocl->sdk.root);
	}

	const char *package = package_of(aocl, inventory, &boards[0]);
	for (size_t i = 1; i < count; i++)
		if (strcmp(package, package_of(aocl, inventory, &boards[i])) != 0)
			package = "";
	if (*package)
		host->set_env(host, "AOCL_BOARD_PACKAGE_ROOT", package);
	return FPGALEASE_PLUGIN_OK;
}

const struct fpgalease_plugin *fpgalease_plugin(void)
{
	static const char *const keys[] = { ROOT_KEYS, SDK_KEYS, NULL };
	static const char *const extensions[] = { "aocx", NULL };
	static const struct fpgalease_plugin plugin = {
		.abi = FPGALEASE_PLUGIN_ABI,
		.size = sizeof(plugin),
		.flags = FPGALEASE_PLUGIN_TENANT_PROGRAMS,
		.keys = keys,
		.extensions = extensions,
		.init = aocl_init,
		.discover = aocl_discover,
		.identify = aocl_identify,
		.check = aocl_check,
		.program = aocl_program,
		.scrub = aocl_scrub,
		.health = aocl_health,
		.environment = aocl_environment,
	};

	return &plugin;
}
