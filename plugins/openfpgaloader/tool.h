/* SPDX-License-Identifier: Apache-2.0 */
/* Running openFPGALoader on one board. */
#pragma once

#include "output.h"
#include "usb.h"

#include "common/bitstream.h"

struct tool {
	const struct fpgalease_host *host;
	const char *board;
	const char *argv[32]; /* what selects the board */
	size_t argc;
	char words[8][NAME_SIZE]; /* those of argv that were made for it */
	size_t word_count;
	struct fpga fpga;
};

/* Finds the board and the FPGA on its JTAG chain, and changes nothing. */
int tool_connect(const struct fpgalease_host *host, const struct loader *loader, const char *board,
		 struct tool *ret);
bool tool_has_sram_route(const struct tool *tool);
/* BAD_IMAGE unless the image is for that FPGA, and the tool would put it in SRAM. */
int tool_check_fit(const struct tool *tool, const struct bitstream *image);
/* Only after tool_check_fit(). */
int tool_load(const struct tool *tool, const struct bitstream *image);
/* Removes the design. The FPGA may then start from its flash. UNSUPPORTED if the tool cannot. */
int tool_clear(const struct tool *tool);
