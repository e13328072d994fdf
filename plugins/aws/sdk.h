/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Runs fpga-local-cmd, the program behind the AWS SDK's fpga-*-local-image scripts, on one slot.
 * Functions that return int give a plugin status.
 */
#pragma once

#include "agfi.h"

/* The SDK's status codes. */
enum slot_status {
	SLOT_LOADED = 0,
	SLOT_CLEARED = 1,
	SLOT_BUSY = 2,
	SLOT_CACHING = 4,
};

struct slot_state {
	char image[AGFI_SIZE]; /* "" unless it is loaded */
	uint64_t status;
	char address[20]; /* of the application function */
};

struct sdk {
	const struct fpgalease_host *host;
	const char *tool, *board;
	char slot[12];
	struct slot_state state; /* as the tool last printed it */
};

/* Reads the lines AFI and AFIDEVICE of fpga-describe-local-image. */
bool slot_state_parse(const char *output, struct slot_state *ret);

/* Waits until the slot is not busy, and checks that the SDK takes it for the same board. */
int sdk_open(const struct fpgalease_host *host, const char *tool, const char *board,
	     unsigned int slot, struct sdk *ret);
int sdk_load(struct sdk *sdk, const char *agfi);
/* Removes the image, and wipes the FPGA's own memory and the card's. */
int sdk_clear(struct sdk *sdk);
