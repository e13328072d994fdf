/* SPDX-License-Identifier: Apache-2.0 */
/* A .bin is a stream of configuration packets, and a .bit is the same after a header. */
#include "common/bitstream.h"

#include "common/words.h"

#include <string.h>

#define BIT_MAGIC "\x00\x09\x0f\xf0\x0f\xf0\x0f\xf0\x0f\xf0\x00\x00\x01"
#define BIT_MAGIC_SIZE (sizeof(BIT_MAGIC) - 1)
#define SYNC "\xaa\x99\x55\x66"
#define SYNC_SWAPPED "\x66\x55\x99\xaa"
#define SHORT_SYNC                                                                                 \
	"\xaa\x99\x30\xa1" /* Spartan-3A's 16 bits, and the header of its first packet             \
			    */
#define OPERATION_WRITE 2
#define COMMAND_SWITCH 9
#define COMMAND_SHUTDOWN 11
#define COMMAND_DESYNC 13

/* How one generation lays out its packets, and the numbers of the registers that matter here. */
struct dialect {
	size_t word;
	unsigned int address_shift, address_mask, count_mask;
	unsigned int frames, command, idcode, cipher;
	size_t checksum_words; /* that follow frame data with no header of their own */
};

#define WORDS_OF_32_BITS                                                                           \
	.word = 4, .address_shift = 13, .address_mask = 0x1f, .count_mask = 0x7ff, .frames = 2,    \
	.command = 4
#define WORDS_OF_16_BITS                                                                           \
	.word = 2, .address_shift = 5, .address_mask = 0x3f, .count_mask = 0x1f, .frames = 3,      \
	.command = 5

static const struct dialect wide = { WORDS_OF_32_BITS, .idcode = 12, .cipher = 11 };
static const struct dialect spartan3 = { WORDS_OF_32_BITS, .idcode = 14, .cipher = 13 };
static const struct dialect spartan3a = { WORDS_OF_16_BITS, .idcode = 14, .cipher = 34 };
static const struct dialect spartan6 = { WORDS_OF_16_BITS, .idcode = 14, .cipher = 34,
					 .checksum_words = 2 };

struct walk {
	struct bitstream *bitstream;
	const struct dialect *dialect;
	uint64_t at;
	unsigned int address; /* of the register that the last packet wrote */
	bool wrote_frames, switched_clock, shut_down;
};

enum step {
	STEP_ON,
	STEP_DESYNC, /* the command that ends a stream */
	STEP_OPAQUE, /* the rest is encrypted, or is not packets */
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
	walk->wrote_frames |= walk->address == dialect->frames && size;
	/*
	 * Register 11 takes a cipher's four-word start value on newer parts, and the one-word
	 * length of a frame on Spartan-3 and older ones.
	 */
	if (dialect == &wide && walk->address == dialect->cipher && count == 1)
		walk->dialect = &spartan3;
	else if (walk->address == dialect->cipher)
		return STEP_OPAQUE;
	if (walk->address != dialect->command)
		return STEP_ON;
	walk->switched_clock |= value == COMMAND_SWITCH;
	walk->shut_down |= value == COMMAND_SHUTDOWN;
	return value == COMMAND_DESYNC ? STEP_DESYNC : STEP_ON;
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
	if (type == 1 || dialect->word == 2)
		walk->address = header >> dialect->address_shift & dialect->address_mask;
	if (type == 1)
		return take_write(walk, header & dialect->count_mask);
	if (dialect->word == 4)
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
	const struct bitstream *bitstream = walk->bitstream;
	size_t after = bytes_find(bitstream->payload, walk->at, limit,
				  bitstream->swapped ? SYNC_SWAPPED : SYNC, 4);

	if (after)
		walk->at = after;
	return after;
}

/*
 * Moves past the first sync word, before which come only dummy words and the bus width pattern, and
 * tells the dialect by the first packet.
 */
static bool find_start(struct walk *walk)
{
	static const uint8_t padding[] = { 0xff, 0x00, 0xbb, 0x11, 0x22, 0x44 };
	struct bitstream *bitstream = walk->bitstream;
	uint64_t first = 0;
	size_t at = 0;

	while (at < bitstream->payload.size && at < BITSTREAM_HEADER_LIMIT &&
	       memchr(padding, bitstream->payload.data[at], sizeof(padding)))
		at++;
	bitstream->swapped = at % 4 == 0 && bytes_match(bitstream->payload, at, SYNC_SWAPPED, 4);
	walk->at = at;
	if (bytes_match(bitstream->payload, at, SHORT_SYNC, 4)) {
		walk->at += 2;
		walk->dialect = &spartan3a;
		return true;
	}
	if (!find_sync(walk, 4))
		return false;
	peek(walk, 4, &first);
	walk->dialect =
		first == 0x20000000 || (first & 0xfffc1800) == 0x30000000 ? &wide : &spartan6;
	return true;
}

/*
 * A whole stream ends with the command DESYNC, and an image may hold several streams. An encrypted
 * one cannot be followed to its end, and is taken as whole.
 */
static int parse_packets(const struct fpgalease_host *host, struct bitstream *bitstream)
{
	struct walk walk = { .bitstream = bitstream };
	enum step step;

	if (!find_start(&walk))
		return FPGALEASE_PLUGIN_UNSUPPORTED;
	do
		step = take_packet(&walk);
	while (step == STEP_ON || (step == STEP_DESYNC && find_sync(&walk, SIZE_MAX)));
	/*
	 * Vivado's full images switch to their own configuration clock. Its partial ones do not,
	 * and shut down the running region instead.
	 */
	bitstream->partial |= walk.dialect == &wide && walk.shut_down && !walk.switched_clock;
	/* The first Virtex and Spartan-II have neither an IDCODE nor DESYNC. */
	bitstream->unknown_family = step == STEP_CUT && walk.wrote_frames && !bitstream->idcode;
	if (step == STEP_CUT && !bitstream->unknown_family)
		return bitstream_cut_off(host, bitstream, "before its last command");
	return FPGALEASE_PLUGIN_OK;
}

/* Fields a to d hold design, part, date and time. Field e has a 32-bit length and the packets. */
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
	if (status != FPGALEASE_PLUGIN_UNSUPPORTED)
		return status;
	/* It has the length that its header gives. XC4000 and older parts have no sync word. */
	ret->unknown_family = true;
	return FPGALEASE_PLUGIN_OK;
}
