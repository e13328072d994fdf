/* SPDX-License-Identifier: Apache-2.0 */
#include "sdk.h"

#include "common/words.h"

#include <stdio.h>
#include <string.h>

/* The SDK's error codes, which are also the tool's exit statuses. */
#define ERROR_INVALID_ID 5
#define ERROR_SHELL_MISMATCH 16

/* What follows `word` on the first line that starts with it, or "". */
static const char *line_after(const char *output, const char *word)
{
	for (const char *line = output; *line; line += strspn(line, "\n")) {
		if (string_after(line, word))
			return line + strlen(word);
		line += strcspn(line, "\n");
	}
	return "";
}

bool slot_state_parse(const char *output, struct slot_state *ret)
{
	/* AFI: slot, id, name and code of the status. AFIDEVICE: slot, ids, address. */
	const char *image = line_after(output, "AFI "), *device = line_after(output, "AFIDEVICE ");
	char id[64], status[16];

	*ret = (struct slot_state){ 0 };
	/* An empty slot's id is "none" in the SDK's source, and "No AFI" in its manual. */
	if ((sscanf(image, "%*s %2[No] AFI %*s %15s", id, status) != 2 &&
	     sscanf(image, "%*s %63s %*s %15s", id, status) != 2) ||
	    !string_to_number(status, &ret->status) ||
	    sscanf(device, "%*s %*s %*s %19s", ret->address) != 1)
		return false;
	return ret->status != SLOT_LOADED ||
	       (agfi_is_valid(id) && STRING_FORMAT(ret->image, "%s", id));
}

/* Returns the tool's exit status, as host->run() does. */
static int run(const struct sdk *sdk, const char *command, const char *agfi, const char **output)
{
	const char *argv[] = {
		sdk->tool, command, "-S", sdk->slot, agfi ? "-I" : NULL, agfi, NULL
	};

	return sdk->host->run(sdk->host, argv, NULL, output, NULL);
}

static int describe(struct sdk *sdk)
{
	const char *output;

	if (run(sdk, "DescribeFpgaImage", NULL, &output) != 0)
		return FPGALEASE_PLUGIN_FAILED;
	if (!slot_state_parse(output, &sdk->state))
		return failed(sdk->host,
			      "%s did not print the state of slot %s; install the AWS FPGA "
			      "SDK 2.0 or later",
			      sdk->tool, sdk->slot);
	return FPGALEASE_PLUGIN_OK;
}

int sdk_open(const struct fpgalease_host *host, const char *tool, const char *board,
	     unsigned int slot, struct sdk *ret)
{
	*ret = (struct sdk){ .host = host, .tool = tool, .board = board };
	STRING_FORMAT(ret->slot, "%u", slot);
	/* The card goes on with a load after the tool that began it has been killed. */
	for (;;) {
		int status = describe(ret);

		if (status)
			return status;
		if (strcmp(ret->state.address, board) != 0)
			return failed(host,
				      "the AWS SDK takes slot %u for %s, not for board %s; "
				      "check sysfs_root",
				      slot, ret->state.address, board);
		if (ret->state.status != SLOT_BUSY && ret->state.status != SLOT_CACHING)
			return FPGALEASE_PLUGIN_OK;
		if (host->cancelled(host))
			return failed(host, "board %s stays busy; see dmesg", board);
		usleep(200 * 1000);
	}
}

/*
 * If a load or a clear ends in an unexpected state with the error code 0, the tool exits with 0 and
 * prints an empty record, whose status reads "loaded". So the slot is asked again.
 */
static int confirm(struct sdk *sdk, enum slot_status wanted, const char *word)
{
	int status = describe(sdk);

	if (status || sdk->state.status == wanted)
		return status;
	return failed(sdk->host,
		      "board %s is not %s afterwards; see fpga-describe-local-image -S %s",
		      sdk->board, word, sdk->slot);
}

int sdk_load(struct sdk *sdk, const char *agfi)
{
	switch (run(sdk, "LoadFpgaImage", agfi, NULL)) {
	case 0:
		return confirm(sdk, SLOT_LOADED, "loaded");
	case ERROR_INVALID_ID:
		return bad_image(sdk->host,
				 "AWS knows no image %s; check that it is available in this "
				 "region, and that this account may load it",
				 agfi);
	case ERROR_SHELL_MISMATCH:
		return bad_image(sdk->host,
				 "%s was built for a shell that this instance cannot run; "
				 "build it with the F2 kit",
				 agfi);
	default:
		return FPGALEASE_PLUGIN_FAILED;
	}
}

int sdk_clear(struct sdk *sdk)
{
	if (run(sdk, "ClearFpgaImage", NULL, NULL) != 0)
		return FPGALEASE_PLUGIN_FAILED;
	return confirm(sdk, SLOT_CLEARED, "cleared");
}
