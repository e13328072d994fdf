/* SPDX-License-Identifier: Apache-2.0 */
/* A .bin is a stream of configuration packets, and a .bit is the same after a header. */
#include "common/bitstream.h"

#include "common/words.h"

#include <string.h>

#define BIT_MAGIC "\x00\x09\x0f\xf0\x0f\xf0\x0f\xf0\x0f\xf0\x00\x00\x01"
#define BIT_MAGIC_SIZE (sizeof(BIT_MAGIC) - 1)
#define SYNC "\xaa\x99\x55\x66"
#define SYNC_SWAPPED "\x66\x55\x99\xaa"
#define PADDING_LIMIT 4096
#define OPERATION_WRITE 2
#define COMMAND_DESYNC 13

/* How one generation lays out its packets, and the numbers of the registers that matter here. */
struct dialect {
	size_t word;
	unsigned int address_shift, address_mask, count_mask;
	unsigned int frames, command, idcode, cipher;
	size_t checksum_words; /* that follow frame data with no header of their own */
};

static const struct dialect wide = {
	.word = 4,
	.address_shift = 13,
	.address_mask = 0x1f,
	.count_mask = 0x7ff,
	.frames = 2,
	.command = 4,
	.idcode = 12,
	.cipher = 11,
};
static const struct dialect spartan3 = {
	.word = 4,
	.address_shift = 13,
	.address_mask = 0x1f,
	.count_mask = 0x7ff,
	.frames = 2,
	.command = 4,
	.idcode = 14,
	.cipher = 13,
};
static const struct dialect spartan6 = {
	.word = 2,
	.address_shift = 5,
	.address_mask = 0x3f,
	.count_mask = 0x1f,
	.frames = 3,
	.command = 5,
	.idcode = 14,
	.cipher = 34,
	.checksum_words = 2,
};

struct walk {
	struct bitstream *bitstream;
	const struct dialect *dialect;
	uint64_t at;
	unsigned int address;
};

enum step {
	STEP_ON,
	STEP_DESYNC,
	STEP_OPAQUE,
	STEP_CUT
};

static bool peek(const struct walk *walk, size_t width, uint64_t *ret)
{
	const struct bitstream *bitstream = walk->bitstream;

	return (bitstream->swapped ? bytes_le : bytes_be)(bitstream->payload, walk->at, width, ret);
}

static enum step take_write(struct walk *walk, uint64_t count)
{
	const struct dialect *dialect = walk->dialect;
	uint64_t size = count * dialect->word, value = 0;

	if (size > walk->bitstream->payload.size - walk->at)
		return STEP_CUT;
	if (size && size <= 4)
		peek(walk, size, &value);
	walk->at += size;
	if (walk->address == dialect->idcode && !walk->bitstream->idcode)
		walk->bitstream->idcode = value;
	/* A cipher takes four words there; Spartan-3 takes the length of its frames. */
	if (dialect == &wide && walk->address == dialect->cipher && count == 1)
		walk->dialect = &spartan3;
	else if (walk->address == dialect->cipher)
		return STEP_OPAQUE;
	return walk->address == dialect->command && value == COMMAND_DESYNC ? STEP_DESYNC : STEP_ON;
}

static enum step take_packet(struct walk *walk)
{
	const struct dialect *dialect = walk->dialect;
	unsigned int bits = dialect->word * 8;
	uint64_t header, count;

	if (!peek(walk, dialect->word, &header))
		return STEP_CUT;
	walk->at += dialect->word;

	unsigned int type = header >> (bits - 3), operation = header >> (bits - 5) & 3;
	if (type > 2)
		return STEP_OPAQUE;
	/* Type 0 is the bare checksum that Spartan-3 puts after its frames. */
	if (type == 0 || operation != OPERATION_WRITE)
		return STEP_ON;
	if (type == 1 || dialect == &spartan6)
		walk->address = header >> dialect->address_shift & dialect->address_mask;
	if (type == 1)
		return take_write(walk, header & dialect->count_mask);
	if (dialect != &spartan6)
		return take_write(walk, header & 0x7ffffff);
	if (!peek(walk, 4, &count))
		return STEP_CUT;
	walk->at += 4;
	return take_write(walk,
			  count + (walk->address == dialect->frames ? dialect->checksum_words : 0));
}

/* Moves past the next sync word within `limit` bytes. */
static bool find_sync(struct walk *walk, size_t limit)
{
	struct bytes rest;

	if (!bytes_rest(walk->bitstream->payload, walk->at, &rest))
		return false;
	const uint8_t *sync = memmem(rest.data, rest.size < limit ? rest.size : limit,
				     walk->bitstream->swapped ? SYNC_SWAPPED : SYNC, 4);
	if (sync)
		walk->at += sync - rest.data + 4;
	return sync;
}

/* Only dummy words and the bus width pattern come before the first sync word. */
static bool find_start(struct walk *walk)
{
	static const uint8_t padding[] = { 0xff, 0x00, 0xbb, 0x11, 0x22, 0x44 };
	struct bitstream *bitstream = walk->bitstream;
	size_t at = 0;

	while (at < bitstream->payload.size && at < PADDING_LIMIT &&
	       memchr(padding, bitstream->payload.data[at], sizeof(padding)))
		at++;
	bitstream->swapped = at % 4 == 0 && bytes_match(bitstream->payload, at, SYNC_SWAPPED, 4);
	walk->at = at;
	return find_sync(walk, 4);
}

/*
 * A whole stream ends with the command DESYNC; a part of several dies has one such stretch after
 * another. Nothing can be said of what follows a cipher's set-up.
 */
static int parse_packets(const struct fpgalease_host *host, struct bitstream *bitstream)
{
	struct walk walk = { .bitstream = bitstream };
	uint64_t first = 0;
	enum step step;

	if (!find_start(&walk))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	peek(&walk, 4, &first);
	walk.dialect =
		first == 0x20000000 || (first & 0xfffc1800) == 0x30000000 ? &wide : &spartan6;
	do
		step = take_packet(&walk);
	while (step == STEP_ON || (step == STEP_DESYNC && find_sync(&walk, SIZE_MAX)));
	if (step == STEP_CUT)
		return bitstream_cut_off(host, bitstream, "before its last command");
	return FPGALEASE_PLUGIN_OK;
}

/* The fields a to d hold design, part, date and time; e, with a longer length, the packets. */
static int parse_header(const struct fpgalease_host *host, struct bytes file, struct bitstream *ret)
{
	char fields[4][256] = { "" };
	uint64_t at = BIT_MAGIC_SIZE, tag, length;
	struct bytes field;

	while (bytes_be(file, at, 1, &tag) && tag != 'e') {
		if (!bytes_be(file, at + 1, 2, &length) ||
		    !bytes_slice(file, at + 3, length, &field))
			break;
		if (tag < 'a' || tag > 'd')
			return bad_image(host,
					 "the .bit image has a damaged header; build it again");
		bytes_text(field, fields[tag - 'a'], sizeof(*fields));
		at += 3 + length;
	}
	if (!bytes_match(file, at, "e", 1) || !bytes_be(file, at + 1, 4, &length))
		return bitstream_cut_off(host, ret, "in its header");
	if (!bytes_slice(file, at + 5, length, &ret->payload))
		return bitstream_cut_off(host, ret, "before the length that its header gives");

	ret->partial = strstr(fields[0], ";PARTIAL=TRUE");
	*strchrnul(fields[0], ';') = '\0';
	STRING_FORMAT(ret->design, "%.150s %.20s %.20s", fields[0], fields[2], fields[3]);
	STRING_FORMAT(ret->part, "%s", fields[1]);
	return FPGALEASE_PLUGIN_OK;
}

int bitstream_parse_xilinx(const struct fpgalease_host *host, struct bytes file,
			   struct bitstream *ret)
{
	bool header = bytes_match(file, 0, BIT_MAGIC, 4);

	ret->maker = MAKER_XILINX;
	ret->format = header ? "bit" : "bin";
	if (!header)
		return parse_packets(host, ret);

	int status = parse_header(host, file, ret);
	if (!status)
		status = parse_packets(host, ret);
	if (status == FPGALEASE_PLUGIN_UNSUPPORTED)
		return bad_image(host, "the .bit image has no sync word; build it again");
	return status;
}
