/* SPDX-License-Identifier: Apache-2.0 */
/* The .gbs format: a signature, a length, that much JSON, then the bitstream. */
#pragma once

#include "common/bytes.h"
#include "dfl/card.h"

#define GBS_MAX_JSON 8191 /* OPAE's limit */
#define GBS_MAX_HEADER (20 + GBS_MAX_JSON)

struct gbs {
	char interface_id[UUID_SIZE], accelerator_id[UUID_SIZE];
	int clock_high, clock_low; /* MHz; 0 where the image leaves the clock alone */
	struct bytes payload;
};

/*
 * Both return a plugin status, and UNSUPPORTED, with no message, for another format. The first
 * needs only the start of the file. `name` is for messages.
 */
int gbs_parse_header(const struct fpgalease_host *host, const char *name, struct bytes file,
		     struct gbs *ret);
int gbs_parse(const struct fpgalease_host *host, const char *name, struct bytes file,
	      struct gbs *ret);

/* The kernel does not check this, and an image for another shell can crash the machine. */
int gbs_check_fit(const struct fpgalease_host *host, const char *name, const struct gbs *gbs,
		  const struct card *card);
