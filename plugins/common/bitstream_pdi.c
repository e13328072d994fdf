/* SPDX-License-Identifier: Apache-2.0 */
/*
 * AMD's .pdi, as bootgen writes it: little-endian words after a pattern that shows the bus width.
 * A full image starts with a boot header. On Versal that leads to a table of images and their
 * partitions, with which a partial image starts.
 */
#include "common/bitstream.h"

#include "common/words.h"

#define BOOT_MAGIC "\x66\x55\x99\xaaXNLX"
#define START 0x10

/* Offsets in the file. */
enum boot_header {
	BOOT_FIRMWARE = 0x1c,
	BOOT_DATA_LENGTH = 0x28,
	BOOT_FIRMWARE_LENGTH = 0x30,
	BOOT_TABLE = 0xc4,
	BOOT_CHECKSUM_SPARTAN = 0x33c,
	BOOT_CHECKSUM_VERSAL = 0xf30,
};

/* Offsets in each header. The places and lengths that they hold count words. */
enum table {
	TABLE_IMAGE_COUNT = 0x04,
	TABLE_FIRST_IMAGE = 0x08,
	TABLE_PARTITION_COUNT = 0x0c,
	TABLE_FIRST_PARTITION = 0x10,
	TABLE_IDCODE = 0x18,
	TABLE_MAGIC = 0x28,
	TABLE_KEY_SOURCE = 0x40,
	TABLE_CHECKSUM = 0x7c,
	IMAGE_NAME = 0x10,
	IMAGE_UNIQUE_ID = 0x24,
	IMAGE_SIZE = 0x40,
	PARTITION_LENGTH = 0x08,
	PARTITION_NEXT = 0x0c,
	PARTITION_DATA = 0x20,
	PARTITION_CHECKSUM = 0x7c,
};

/* 0 beyond the end of the file. */
static uint64_t word(struct bytes file, uint64_t at)
{
	uint64_t value = 0;

	bytes_le(file, at, 4, &value);
	return value;
}

/* Whether the word at `checksum` is the inverted sum of those from `at` up to it. */
static bool sums_up(struct bytes file, uint64_t at, uint64_t checksum)
{
	uint32_t sum = 0;

	if (checksum + 4 > file.size)
		return false;
	for (; at <= checksum; at += 4)
		sum += word(file, at);
	return sum == UINT32_MAX;
}

static bool has_width_pattern(struct bytes file)
{
	return bytes_match(file, 0, "\xdd\0\0\0\x44\x33\x22\x11", 8) ||
	       bytes_match(file, 0, "\0\0\xdd\0\x22\x11\x44\x33", 8) ||
	       bytes_match(file, 0, "\0\0\0\xdd\x11\x22\x33\x44", 8);
}

static int check_partitions(const struct fpgalease_host *host, struct bytes file, uint64_t table,
			    struct bitstream *ret)
{
	uint64_t at = 4 * word(file, table + TABLE_FIRST_PARTITION);

	for (uint64_t left = word(file, table + TABLE_PARTITION_COUNT); left; left--) {
		uint64_t next = 4 * word(file, at + PARTITION_NEXT);
		uint64_t end =
			4 * (word(file, at + PARTITION_DATA) + word(file, at + PARTITION_LENGTH));

		if (at + PARTITION_CHECKSUM + 4 > file.size || end > file.size)
			return bitstream_cut_off(host, ret, "before the end of its last partition");
		if (!sums_up(file, at, at + PARTITION_CHECKSUM) || (left > 1 && next <= at))
			return bad_image(host, "the .pdi image has a damaged partition header; "
					       "build it again");
		at = next;
	}
	return FPGALEASE_PLUGIN_OK;
}

/* The images of the processors come first in a full .pdi, so the last one names the design. */
static void name_design(struct bytes file, uint64_t table, struct bitstream *ret)
{
	uint64_t count = word(file, table + TABLE_IMAGE_COUNT);
	uint64_t last = 4 * word(file, table + TABLE_FIRST_IMAGE) + (count - 1) * IMAGE_SIZE;
	struct bytes field;
	char name[17];

	if (!count || !bytes_slice(file, last + IMAGE_NAME, 16, &field))
		return;
	bytes_text(field, name, sizeof(name));
	STRING_FORMAT(ret->design, "%s 0x%08x", name, (uint32_t)word(file, last + IMAGE_UNIQUE_ID));
}

static int parse_versal(const struct fpgalease_host *host, struct bytes file, uint64_t table,
			struct bitstream *ret)
{
	if (table + TABLE_CHECKSUM + 4 > file.size)
		return bitstream_cut_off(host, ret, "before the end of its table of images");
	if (!sums_up(file, table, table + TABLE_CHECKSUM))
		return bad_image(host,
				 "the .pdi image has a damaged table of images; build it again");
	ret->idcode = word(file, table + TABLE_IDCODE);
	ret->partial = table == START;
	STRING_FORMAT(ret->part, "Versal 0x%08x%s", ret->idcode, ret->partial ? " (partial)" : "");
	/* The other headers are then encrypted. */
	if (word(file, table + TABLE_KEY_SOURCE))
		return FPGALEASE_PLUGIN_OK;
	name_design(file, table, ret);
	return check_partitions(host, file, table, ret);
}

/* Its boot header states no length but those of the firmware and the data that follow it. */
static int parse_spartan(const struct fpgalease_host *host, struct bytes file,
			 struct bitstream *ret)
{
	uint64_t end = word(file, BOOT_FIRMWARE) + word(file, BOOT_FIRMWARE_LENGTH) +
		       word(file, BOOT_DATA_LENGTH);

	STRING_FORMAT(ret->part, "Spartan UltraScale+");
	return end > file.size
		       ? bitstream_cut_off(host, ret, "before the length that its header gives")
		       : FPGALEASE_PLUGIN_OK;
}

int bitstream_parse_pdi(const struct fpgalease_host *host, struct bytes file, struct bitstream *ret)
{
	if (!has_width_pattern(file))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	ret->format = "pdi";
	ret->refusal = "a .pdi, for a Versal or Spartan UltraScale+ part; load it with the plugin "
		       "`command`";
	if (bytes_match(file, START + TABLE_MAGIC, "IDPP", 4))
		return parse_versal(host, file, START, ret);

	/* Each family's boot header has another length, which shows in where its checksum is. */
	bool boots = bytes_match(file, START, BOOT_MAGIC, 8);
	if (boots && sums_up(file, START, BOOT_CHECKSUM_VERSAL))
		return parse_versal(host, file, word(file, BOOT_TABLE), ret);
	if (boots && sums_up(file, START, BOOT_CHECKSUM_SPARTAN))
		return parse_spartan(host, file, ret);
	if (file.size < BOOT_CHECKSUM_VERSAL + 4)
		return bitstream_cut_off(host, ret, "in its header");
	ret->unknown_family = true;
	return FPGALEASE_PLUGIN_OK;
}
