/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The user clocks that an image asks for. The settings of the PLL differ with each FPGA family and
 * are OPAE's to know, so its userclk sets them. Functions return a plugin status.
 */
#pragma once

#include "dfl/gbs.h"

#define CLOCK_KEYS "user_clocks", "userclk"

struct clocks {
	enum {
		CLOCKS_AUTO,
		CLOCKS_REQUIRED,
		CLOCKS_OFF
	} mode;
	const char *tool; /* NULL to look for it */
};

int clocks_init(const struct fpgalease_host *host, struct clocks *ret);
/* Nobody may have the port open. */
int clocks_set(const struct fpgalease_host *host, const struct clocks *clocks,
	       const struct card *card, const struct gbs *gbs);
