/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Lattice iCE40: an optional comment, a preamble, and commands. The high four bits of a command's
 * first byte say what it does, and the low four how many bytes its argument has.
 */
#include "common/bitstream.h"

#include "common/words.h"

#define PREAMBLE "\x7e\xaa\x99\x7e"
#define BOOT_ENTRY_SIZE 32
#define BOOT_ENTRY_COUNT 5

enum command {
	COMMAND_ACTION = 0,
	COMMAND_BOOT_ADDRESS = 4,
	COMMAND_WIDTH = 6,
	COMMAND_HEIGHT = 7,
};

enum action {
	ACTION_WRITE_CRAM = 1,
	ACTION_WRITE_BRAM = 3,
	ACTION_WAKE_UP = 6,
	ACTION_REBOOT = 8,
};

struct stream {
	uint32_t width, height; /* of the first bank of configuration memory, in bits */
	uint32_t boot_address;
	bool reboots; /* it is an entry of a boot table, and holds no design */
};

/* The offset of the first command of the image at `at`, or 0. */
static size_t find_commands(struct bytes file, size_t at)
{
	bool comment = bytes_match(file, at, "\xff\x00", 2);

	return bytes_find(file, at, comment ? BITSTREAM_HEADER_LIMIT : 4, PREAMBLE, 4);
}

/* False if the file ends before the last command. */
static bool read_stream(struct bytes file, uint64_t at, struct stream *ret)
{
	uint64_t first, argument, width = 0, height = 0;

	*ret = (struct stream){ 0 };
	while (bytes_be(file, at, 1, &first) && bytes_be(file, at + 1, first & 15, &argument)) {
		at += 1 + (first & 15);
		if (first >> 4 == COMMAND_WIDTH)
			width = (argument & 0xffff) + 1;
		if (first >> 4 == COMMAND_HEIGHT)
			height = argument & 0xffff;
		if (first >> 4 == COMMAND_BOOT_ADDRESS)
			ret->boot_address = argument & 0xffffff;
		if (first >> 4 != COMMAND_ACTION)
			continue;
		if (argument == ACTION_WRITE_CRAM && !ret->width) {
			ret->width = width;
			ret->height = height;
		}
		if (argument == ACTION_WRITE_CRAM || argument == ACTION_WRITE_BRAM)
			at += width * height / 8;
		ret->reboots = argument == ACTION_REBOOT;
		if (ret->reboots || argument == ACTION_WAKE_UP)
			return true;
	}
	return false;
}

/* Reads the last design in the file. A table may also name places in flash that lie beyond it. */
static bool read_boot_table(struct bytes file, struct stream *ret)
{
	size_t last = 0;

	for (size_t i = 0; i < BOOT_ENTRY_COUNT; i++) {
		size_t entry = find_commands(file, i * BOOT_ENTRY_SIZE);

		if (!entry || !read_stream(file, entry, ret))
			break;
		size_t design = find_commands(file, ret->boot_address);
		last = design > last ? design : last;
	}
	return last && read_stream(file, last, ret);
}

/* An image has no IDCODE, but each die has banks of its own size. */
static const char *die_of(const struct stream *stream)
{
	static const struct {
		uint32_t width, height;
		const char *name;
	} dies[] = {
		{ 182, 80, "iCE40 384" },    { 332, 144, "iCE40 1K" },
		{ 656, 176, "iCE40 LM 4K" }, { 692, 176, "iCE40 Ultra 4K" },
		{ 692, 336, "iCE40 5K" },    { 872, 272, "iCE40 8K" },
	};

	for (size_t i = 0; i < LENGTH(dies); i++)
		if (dies[i].width == stream->width && dies[i].height == stream->height)
			return dies[i].name;
	return "iCE40";
}

int bitstream_parse_ice40(const struct fpgalease_host *host, struct bytes file,
			  struct bitstream *ret)
{
	size_t commands = find_commands(file, 0);
	struct stream stream;

	if (!commands)
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	ret->format = "bin";
	ret->refusal = "for an iCE40, which has no JTAG port; load it with the plugin `command`";

	bool whole = read_stream(file, commands, &stream), multi_boot = stream.reboots;
	if (!whole || (multi_boot && !read_boot_table(file, &stream)))
		return bitstream_cut_off(host, ret, "before its last command");
	STRING_FORMAT(ret->part, "%s%s", die_of(&stream),
		      multi_boot ? " (multi-boot flash layout)" : "");
	return FPGALEASE_PLUGIN_OK;
}
