/* SPDX-License-Identifier: Apache-2.0 */
#include "common/bitstream.h"

#include "common/words.h"

#include <ctype.h>
#include <string.h>

int bitstream_parse(const struct fpgalease_host *host, struct bytes file, struct bitstream *ret)
{
	static int (*const parsers[])(const struct fpgalease_host *, struct bytes,
				      struct bitstream *) = {
		bitstream_parse_xilinx,
		bitstream_parse_intel,
		bitstream_parse_lattice,
		bitstream_parse_gowin,
	};
	int status = FPGALEASE_PLUGIN_UNSUPPORTED;

	for (size_t i = 0; i < LENGTH(parsers) && status == FPGALEASE_PLUGIN_UNSUPPORTED; i++) {
		*ret = (struct bitstream){ .payload = file };
		status = parsers[i](host, file, ret);
	}
	return status;
}

int bitstream_identify(const struct fpgalease_host *host, const char *path)
{
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	struct bitstream bitstream;
	char idcode[16];
	int status = bytes_map(host, path, &file);

	if (!status)
		status = bitstream_parse(host, file, &bitstream);
	if (status)
		return status;
	host->report(host, "format", bitstream.format);
	if (*bitstream.design)
		host->report(host, "identity", bitstream.design);
	if (*bitstream.part)
		host->report(host, "target", bitstream.part);
	else if (bitstream.idcode && STRING_FORMAT(idcode, "0x%08x", bitstream.idcode))
		host->report(host, "target", idcode);
	return FPGALEASE_PLUGIN_OK;
}

int bitstream_open(const struct fpgalease_host *host, const char *path, struct bitstream *ret)
{
	struct bytes file;
	int status = bytes_map(host, path, &file);

	if (status)
		return status;
	status = bitstream_parse(host, file, ret);
	ret->file = file;
	if (status == FPGALEASE_PLUGIN_UNSUPPORTED)
		return bad_image(host,
				 "the image is not a bitstream; supply a Xilinx .bit or .bin, an "
				 "Intel .rbf, a Lattice .bit or a Gowin .fs, not compressed");
	/* What it does would depend on the design that the last holder left beneath it. */
	if (!status && ret->partial)
		return bad_image(host, "the image is a partial bitstream, and a lease is of the "
				       "whole FPGA; supply the full one");
	return status;
}

void bitstream_close(struct bitstream *bitstream)
{
	bytes_unmap(&bitstream->file);
}

const char *part_stem(const char *part)
{
	/* Commercial, automotive and defence grades of one die. */
	bool graded = tolower((unsigned char)part[0]) == 'x' && part[1] &&
		      strchr("caq", tolower((unsigned char)part[1]));

	return graded ? part + 2 : part;
}

int bitstream_mismatch(const struct fpgalease_host *host, const struct bitstream *bitstream,
		       const char *board, const char *board_part)
{
	static const char *const makers[] = { "Xilinx", "Intel", "Lattice", "Gowin" };
	char idcode[32] = "";

	if (bitstream->idcode)
		STRING_FORMAT(idcode, " (IDCODE 0x%08x)", bitstream->idcode);
	return bad_image(
		host, "the image is for the %s %s%s, but board %s has %s; build it for this board",
		makers[bitstream->maker], *bitstream->part ? bitstream->part : "part", idcode,
		board, board_part);
}

bool parts_agree(const char *a, const char *b)
{
	for (a = part_stem(a), b = part_stem(b);; a++, b++) {
		a += strspn(a, "-");
		b += strspn(b, "-");
		if (!*a || !*b)
			return true;
		if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return false;
	}
}

bool bitstream_may_be_zynqmp(const struct bitstream *bitstream)
{
	const char *part = part_stem(bitstream->part);
	unsigned int family = bitstream->idcode >> 20 & 0xff;

	if (bitstream->maker != MAKER_XILINX)
		return false;
	/* Kria's parts are K24 and K26. An IDCODE alone shows no more than the generation. */
	if (*part)
		return string_after(part, "zu") || string_after(part, "k2");
	return !bitstream->idcode || (family >= 0x46 && family <= 0x4f);
}

int bitstream_check_part_key(const struct fpgalease_host *host, const struct bitstream *bitstream,
			     const char *board)
{
	const char *part = host->setting(host, "part");

	if (!part || bitstream->maker == MAKER_INTEL || parts_agree(part, bitstream->part))
		return FPGALEASE_PLUGIN_OK;
	return bitstream_mismatch(host, bitstream, board, part);
}

int bitstream_write(const struct bitstream *bitstream, int fd, bool swapped)
{
	const struct bytes *payload = &bitstream->payload;
	size_t flip = swapped == bitstream->swapped ? 0 : 3;
	/* A file may end in padding that fills no word. */
	size_t size = payload->size & ~flip;
	uint8_t block[1 << 16];

	for (size_t done = 0; done < size;) {
		size_t count = size - done < sizeof(block) ? size - done : sizeof(block);

		for (size_t i = 0; i < count; i++)
			block[i] = payload->data[(done + i) ^ flip];
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, block, count));
		if (written < 0)
			return -1;
		done += written;
	}
	return 0;
}
