/* SPDX-License-Identifier: Apache-2.0 */
/* Whether an image is for the FPGA that answers on the chain, and would go to its SRAM. */
#include "tool.h"

#include "common/words.h"

#include <fnmatch.h>
#include <string.h>

#define IDCODE_WITHOUT_VERSION 0x0fffffff
/* The tool sends a hundredth at a time, and 0.10 never ends if that is nothing. */
#define SMALLEST_IMAGE 100

/* In the tool's words. It writes the flash inside the others: MAX 10, CPLDs and PROMs. */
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

/* Its bitstreams carry the IDCODE of the fabric, but the chain shows the processor's. */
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
		return !matches("cyclone V*", fpga->family);
	if (strcmp(image->part, PART_CYCLONE_V) == 0)
		return !matches("cyclone @(I*|10 LP)", fpga->family);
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
