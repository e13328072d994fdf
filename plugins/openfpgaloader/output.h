/* SPDX-License-Identifier: Apache-2.0 */
/* What openFPGALoader prints. */
#pragma once

#include "loader.h"

struct fpga {
	uint32_t idcode;
	char maker[NAME_SIZE], family[NAME_SIZE], model[NAME_SIZE];
};

/*
 * Counts the FPGAs that --detect lists, at place `index` of the chain or with -1 anywhere, and
 * gives the last. Processors and other chips on the chain do not count.
 */
size_t output_find_fpga(const char *output, int index, struct fpga *ret);
/* The word after `name` in a table of --list-boards or --list-cables. False if it has no such row.
 */
bool output_look_up(const char *output, const char *name, char value[NAME_SIZE]);
/*
 * Whether the whole image went to the FPGA, which the exit status does not say. `user_code` is that
 * of a Gowin image, or 0.
 */
bool output_shows_sent(const char *output, const char *errors, uint32_t user_code);
/* Whether the tool, before it changed anything, found a chip with another IDCODE than the image's.
 */
bool output_shows_other_part(const char *errors, uint32_t *idcode);
/* Whether a Xilinx part then did not start. Releases before 0.13 do not look. */
bool output_shows_done_low(const char *output);
