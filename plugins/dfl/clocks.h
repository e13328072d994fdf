/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The user clocks that an image asks for. The settings of the PLL differ with each FPGA family and
 * are OPAE's to know, so its userclk sets them. Functions return a plugin status.
 */
#pragma once

#include "dfl/gbs.h"

#define CLOCK_KEYS "user_clocks", "userclk"

struct clocks {
	bool off;
	const char *tool; /* NULL if it is not installed */
};

int clocks_init(const struct fpgalease_host *host, struct clocks *ret);
bool clocks_are_wanted(const struct clocks *clocks, const struct gbs *gbs);
/* Fails if the image names clocks that cannot be set. */
int clocks_check(const struct fpgalease_host *host, const struct clocks *clocks, const char *ip,
		 const struct gbs *gbs);
/* For an image that has passed clocks_check(). Nobody may have the port open. */
int clocks_set(const struct fpgalease_host *host, const struct clocks *clocks,
	       const struct card *card, const struct gbs *gbs);
