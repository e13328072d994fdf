/* SPDX-License-Identifier: Apache-2.0 */
/* Whether an image is for the FPGA that answers on the chain, and would go to its SRAM. */
#include "tool.h"

#include "common/words.h"

#include <fnmatch.h>
#include <string.h>

#define IDCODE_WITHOUT_VERSION 0x0fffffff
/* The tool sends an image in 100 pieces, and 0.10 loops for ever if a piece has no bytes. */
#define SMALLEST_IMAGE 100

/*
 * The families that the tool loads into SRAM, as its --detect names them. On MAX 10 parts, CPLDs
 * and PROMs it would write the flash inside the chip.
 */
static const struct {
	const char *name, *families;
} loadable[] = {
	[MAKER_XILINX] = { "xilinx", "@(artix*|kintex*|virtex*|spartan[367]*|zynq*)" },
	[MAKER_INTEL] = { "altera", "@(cyclone*|arria*|stratix V*)" },
	[MAKER_LATTICE] = { "lattice", "@(ECP*|MachXO[23]*|*NX)" },
	[MAKER_GOWIN] = { "Gowin", "GW*" },
};

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool tool_has_sram_route(const struct tool *tool)
{
	const struct fpga *fpga = &tool->fpga;

	for (size_t i = 0; i < LENGTH(loadable); i++)
		if (matches(loadable[i].name, fpga->maker))
			return matches(loadable[i].families, fpga->family);
	return false;
}

/* A Zynq UltraScale+ image has the fabric's IDCODE, but the chain shows the processor's. */
static bool fits_zynqmp(const struct fpga *fpga, const struct bitstream *image)
{
	const char *built = part_stem(image->part), *present = part_stem(fpga->model);

	if (matches("zu[0-9]*", built) && matches("zu[0-9]*", present))
		return strtol(built + 2, NULL, 10) == strtol(present + 2, NULL, 10);
	return bitstream_may_be_zynqmp(image);
}

static bool fits(const struct fpga *fpga, const struct bitstream *image)
{
	if (!matches(loadable[image->maker].name, fpga->maker))
		return false;
	if (matches("zynqmp*", fpga->family))
		return fits_zynqmp(fpga, image);
	if (strcmp(image->part, PART_CYCLONE_IV) == 0)
		return matches("cyclone @(I*|10 LP)", fpga->family);
	if (strcmp(image->part, PART_SERIES_V) == 0)
		return matches("@(cyclone|arria|stratix) V*", fpga->family);
	if (strcmp(image->part, PART_LARGE_SERIES_V) == 0)
		return matches("@(arria|stratix) V*", fpga->family);
	/*
	 * On an ECP5 the top four bits tell U, UM and UM5G apart, and are not a revision. The
	 * tool's
	 * --detect shows them as 0 in release 0.10, where only its load notices another variant.
	 */
	if (image->idcode && matches("ECP5", fpga->family) && fpga->idcode > IDCODE_WITHOUT_VERSION)
		return image->idcode == fpga->idcode;
	if (image->idcode)
		return ((image->idcode ^ fpga->idcode) & IDCODE_WITHOUT_VERSION) == 0;
	/* An encrypted image hides its IDCODE. */
	return image->maker != MAKER_XILINX || parts_agree(image->part, fpga->model);
}

int tool_check_fit(const struct tool *tool, const struct bitstream *image)
{
	const struct fpga *fpga = &tool->fpga;
	char present[3 * NAME_SIZE];

	STRING_FORMAT(present, "the %s %s (IDCODE 0x%08x)", fpga->maker, fpga->model, fpga->idcode);
	if (!tool_has_sram_route(tool))
		return bad_image(
			tool->host,
			"board %s has %s, which this plugin cannot load without the risk of "
			"writing flash; use the plugin `command` for it",
			tool->board, present);
	if (!fits(fpga, image))
		return bitstream_mismatch(tool->host, image, tool->board, present);
	if (image->payload.size < SMALLEST_IMAGE)
		return bad_image(tool->host,
				 "the image is too short to hold a design; build it again");
	return bitstream_check_part_key(tool->host, image, tool->board);
}
