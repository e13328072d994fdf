/* SPDX-License-Identifier: Apache-2.0 */
/* The .aocx format: an ELF file whose sections hold the bitstream and what describes it. */
#pragma once

#include "dfl/gbs.h"

struct aocx {
	char variant[128];     /* of the board package, that it was compiled for */
	char identity[128];    /* "" if it has none */
	struct bytes fpga_bin; /* empty in emulator and intermediate files */
};

/* Both return a plugin status; UNSUPPORTED, with no message, for another format. */
int aocx_parse(const struct fpgalease_host *host, const char *name, struct bytes file,
	       struct aocx *ret);
/* The header of the .gbs inside an image for a DFL card. Its payload is left empty. */
int aocx_read_gbs(const struct fpgalease_host *host, const char *name, const struct aocx *aocx,
		  struct gbs *ret);
