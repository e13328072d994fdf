/* SPDX-License-Identifier: Apache-2.0 */
/* JTAG probes on USB, found through sysfs without opening any. */
#pragma once

#include "cable.h"

#define PROBE_ID_SIZE 96

struct probe {
	char id[PROBE_ID_SIZE];
	char port[32];              /* its place among the hubs, as in 1-4.2 */
	char serial[PROBE_ID_SIZE]; /* "" if it has none that an id could be */
	char product[128];
	struct cable cable;
	uint64_t bus, device;
	bool wanted; /* by usb_product; the tool sees the others all the same */
};

int usb_discover(const struct fpgalease_host *host, const struct loader *loader);
/* Where the board is now. FAILED if it is gone, or if the tool might take another for it. */
int usb_find(const struct fpgalease_host *host, const struct loader *loader, const char *id,
	     struct probe *ret);
