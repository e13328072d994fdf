/* SPDX-License-Identifier: Apache-2.0 */
#include "common/bitstream.h"

#include "common/words.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

int bitstream_parse(const struct fpgalease_host *host, struct bytes file, struct bitstream *ret)
{
	/* iCE40 comes before Lattice's other parts, whose images start with the same comment. */
	static bitstream_parser *const parsers[] = {
		bitstream_parse_xilinx, bitstream_parse_pdi,     bitstream_parse_intel,
		bitstream_parse_ice40,  bitstream_parse_lattice, bitstream_parse_gowin,
		bitstream_parse_efinix, bitstream_parse_svf,     bitstream_parse_jedec,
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
	char target[128];
	int status = bytes_map(host, path, &file);

	if (!status)
		status = bitstream_parse(host, file, &bitstream);
	if (status)
		return status;
	host->report(host, "format", bitstream.format);
	if (*bitstream.design)
		host->report(host, "identity", bitstream.design);
	if (!*bitstream.part && bitstream.idcode)
		STRING_FORMAT(bitstream.part, "0x%08x", bitstream.idcode);
	STRING_FORMAT(target, "%s%s", *bitstream.part ? bitstream.part : "a part",
		      bitstream.unknown_family ? " of an unknown family" : "");
	if (*bitstream.part || bitstream.unknown_family)
		host->report(host, "target", target);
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
	if (status)
		return status;
	if (ret->unknown_family)
		return bad_image(host,
				 "the .%s image is for %s of an unknown family, so it cannot be "
				 "checked; load it with the plugin `command`",
				 ret->format, *ret->part ? ret->part : "a part");
	if (ret->refusal)
		return bad_image(host, "the image is %s", ret->refusal);
	/* What a partial image does depends on the design that the last holder left around it. */
	if (ret->partial)
		return bad_image(host, "the image is a partial bitstream, and a lease is of the "
				       "whole FPGA; supply the full one");
	return FPGALEASE_PLUGIN_OK;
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

/*
 * Xilinx's series 6 and 7 mark a low-power grade of a die with "i" or "l" before the package, as in
 * 7a35ticsg324. None of their packages starts with one of these letters.
 */
static const char *without_grade(const char *part, char to[PART_SIZE])
{
	int end = 0;

	part = part_stem(part);
	sscanf(part, "%*1[67]%*[a-zA-Z]%*[0-9]%n", &end);
	if (end && part[end] && strchr("tsTS", part[end]))
		end++;
	if (!end || !part[end] || !strchr("ilIL", part[end]))
		return part;
	string_format(to, PART_SIZE, "%.*s%s", end, part, part + end + 1);
	return to;
}

bool parts_agree(const char *a, const char *b)
{
	char plain_a[PART_SIZE], plain_b[PART_SIZE];

	for (a = without_grade(a, plain_a), b = without_grade(b, plain_b);; a++, b++) {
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
