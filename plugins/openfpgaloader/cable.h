/* SPDX-License-Identifier: Apache-2.0 */
/* Which USB devices are a type's probes, and what kind of cable the tool takes each for. */
#pragma once

#include "loader.h"

struct cable {
	char name[NAME_SIZE];
	uint32_t usb_id;
	bool by_board; /* the tool needs the board's name too, for the wiring */
};

/* What the keys `board`, `cable` and `usb_id` come to. The name is "" if none is set. */
int cable_of_settings(const struct fpgalease_host *host, const struct loader *loader,
		      struct cable *ret);
/* False if the device is not a probe of this type. */
bool cable_of_device(const struct cable *configured, uint32_t usb_id, const char *manufacturer,
		     struct cable *ret);

/* Whether the tool can be told which of several to use. Otherwise it takes the first. */
bool cable_is_addressable(const struct cable *cable);
/* The USB interface whose serial port is wired to JTAG, or -1. */
int cable_jtag_interface(const struct cable *cable);
