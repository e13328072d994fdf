/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Intel's .rbf, Lattice's .bit and Gowin's .fs. None of them states its length, so an image counts
 * as whole if it ends as its format does.
 */
#include "common/bitstream.h"

#include "common/words.h"

#include <string.h>

#define LARGEST_CYCLONE_V 12858972 /* bytes in the uncompressed image of a 5CEA9 */

int bitstream_parse_intel(const struct fpgalease_host *host, struct bytes file,
			  struct bitstream *ret)
{
	static const char padding[] = "\xff\xff\xff\xff\xff\xff\xff\xff";
	size_t at = 0;

	while (at < BITSTREAM_HEADER_LIMIT && bytes_match(file, at, padding, 1))
		at++;
	if (at < 16 || !bytes_match(file, at, "\x6a", 1))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	ret->maker = MAKER_INTEL;
	ret->format = "rbf";
	if (bytes_match(file, at, "\x6a\x6a\x6a\x6a", 4))
		STRING_FORMAT(ret->part, "%s",
			      file.size > LARGEST_CYCLONE_V ? PART_LARGE_SERIES_V : PART_SERIES_V);
	else if (bytes_match(file, at, "\x6a\xf7\xf7\xf7", 4))
		STRING_FORMAT(ret->part, PART_CYCLONE_IV);
	/* The header has padding too, so a file that ends there would seem whole. */
	if (file.size < BITSTREAM_HEADER_LIMIT)
		return bitstream_cut_off(host, ret, "in its header");
	if (bytes_match(file, file.size - 8, padding, 8))
		return FPGALEASE_PLUGIN_OK;
	if (*ret->part)
		return bitstream_cut_off(host, ret, "before its closing padding");
	ret->unknown_family = true;
	return FPGALEASE_PLUGIN_OK;
}

int bitstream_parse_lattice(const struct fpgalease_host *host, struct bytes file,
			    struct bitstream *ret)
{
	size_t start = bytes_match(file, 0, "LSCC", 4) ? 4 : 0;
	size_t part = bytes_find(file, start, BITSTREAM_HEADER_LIMIT, "\0Part: ", 7);
	size_t commands = bytes_find(file, start, BITSTREAM_HEADER_LIMIT, "\xff\xff\xbd\xb3", 4);
	struct bytes text;
	uint64_t idcode;

	if (!bytes_match(file, start, "\xff\x00", 2) || (!part && !commands))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	ret->maker = MAKER_LATTICE;
	ret->format = "bit";
	if (part && bytes_rest(file, part, &text))
		bytes_text(text, ret->part, sizeof(ret->part));
	/* The preambles of encrypted streams. */
	if (!commands && (bytes_find(file, start, BITSTREAM_HEADER_LIMIT, "\xff\xff\xbf\xb3", 4) ||
			  bytes_find(file, start, BITSTREAM_HEADER_LIMIT, "\xff\xff\xbe\xb3", 4)))
		return FPGALEASE_PLUGIN_OK;

	/* The commands VERIFY_ID and ISC_PROGRAM_DONE, which ECP3 and older parts spell otherwise.
	 */
	size_t verify = commands ? bytes_find(file, commands, 64, "\xe2\0\0\0", 4) : 0;
	if (verify && bytes_be(file, verify, 4, &idcode))
		ret->idcode = idcode;
	if (commands && bytes_find(file, commands, SIZE_MAX, "\x5e\0\0\0\xff\xff\xff\xff", 8))
		return FPGALEASE_PLUGIN_OK;
	if (verify || file.size < BITSTREAM_HEADER_LIMIT)
		return bitstream_cut_off(host, ret, "before its last command");
	ret->unknown_family = true;
	return FPGALEASE_PLUGIN_OK;
}

/* Takes the next line that is not a comment off `rest`. */
static bool take_line(struct bytes *rest, struct bytes *line)
{
	while (bytes_take_line(rest, line))
		if (!bytes_match(*line, 0, "/", 1))
			return true;
	return false;
}

/* The value of a line's last 64 binary digits. False unless it spells whole bytes. */
static bool line_value(struct bytes line, uint64_t *ret)
{
	*ret = 0;
	for (size_t i = 0; i < line.size; i++) {
		if (line.data[i] != '0' && line.data[i] != '1')
			return false;
		*ret = *ret << 1 | (line.data[i] & 1);
	}
	return line.size && line.size % 8 == 0;
}

/* Lines of binary digits: dummy bytes, the preamble, commands, frames, and commands again. */
int bitstream_parse_gowin(const struct fpgalease_host *host, struct bytes file,
			  struct bitstream *ret)
{
	enum {
		PREAMBLE = 0xa5c3,
		VERIFY_ID = 0x06,
		USER_CODE = 0x0a,
		DONE = 0x08000000
	};
	struct bytes line;
	uint64_t value = 0;

	while (value != PREAMBLE)
		if (!take_line(&file, &line) || !line_value(line, &value))
			return FPGALEASE_PLUGIN_UNSUPPORTED;
	ret->maker = MAKER_GOWIN;
	ret->format = "fs";
	while (take_line(&file, &line) && line_value(line, &value)) {
		if (line.size == 64 && (value >> 56 & 0x7f) == VERIFY_ID && !ret->idcode)
			ret->idcode = value;
		if (line.size == 64 && (value >> 56 & 0x7f) == USER_CODE)
			ret->user_code = value;
		if (line.size == 32 && (value & 0x7fffffff) == DONE)
			return FPGALEASE_PLUGIN_OK;
	}
	return bitstream_cut_off(host, ret, "before its last command");
}
