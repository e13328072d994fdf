/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Images for a whole FPGA, as its maker's tools write them. They are told apart by content, since
 * two makers use ".bit" and anyone ".bin". Functions that return int give a plugin status.
 */
#pragma once

#include "common/bytes.h"

enum fpga_maker {
	MAKER_XILINX,
	MAKER_INTEL,
	MAKER_LATTICE,
	MAKER_GOWIN
};

/* An .rbf names no part. Its first bytes show the generation, and its size can rule out Cyclone. */
#define PART_CYCLONE_IV "Cyclone III, IV or 10 LP"
#define PART_SERIES_V "Cyclone V, Arria V or Stratix V"
#define PART_LARGE_SERIES_V "Arria V or Stratix V"

#define PART_SIZE 64

struct bitstream {
	struct bytes file;    /* only bitstream_open() sets it */
	struct bytes payload; /* what a loader needs of the file */
	enum fpga_maker maker;
	const char *format;   /* its usual extension */
	char design[200];     /* name and time of the build, or "" */
	char part[PART_SIZE]; /* or "" */
	uint32_t idcode;      /* or 0 */
	bool swapped;         /* each 32-bit word is reversed, as Zynq wants it */
	bool partial;
	uint32_t user_code; /* of a Gowin image, or 0 */
	/* The format is known but this family's use of it is not, so the image may be whole or cut.
	 */
	bool unknown_family;
	/* If no plugin loads images of this kind: what it is and what to do. Otherwise NULL. */
	const char *refusal;
};

/* UNSUPPORTED if it is in none of these formats, BAD_IMAGE if it is damaged. */
int bitstream_parse(const struct fpgalease_host *host, struct bytes file, struct bitstream *ret);
/* A plugin's identify(). */
int bitstream_identify(const struct fpgalease_host *host, const char *path);

/*
 * BAD_IMAGE unless the image is whole, is for the entire FPGA, and is of a kind that is loaded.
 * Declare the result as SCOPED(bitstream_close) struct bitstream name = { 0 }.
 */
int bitstream_open(const struct fpgalease_host *host, const char *path, struct bitstream *ret);
void bitstream_close(struct bitstream *bitstream);

/* The part's name without the "xc" that some tools leave off. */
const char *part_stem(const char *part);
/* Whether one name is the start of the other, apart from dashes, letter case and grade. */
bool parts_agree(const char *a, const char *b);
bool bitstream_may_be_zynqmp(const struct bitstream *bitstream);
/* BAD_IMAGE, showing what the image is for beside `board_part`. */
int bitstream_mismatch(const struct fpgalease_host *host, const struct bitstream *bitstream,
		       const char *board, const char *board_part);
/* BAD_IMAGE if the image and the key `part` both name a part, and these differ. */
int bitstream_check_part_key(const struct fpgalease_host *host, const struct bitstream *bitstream,
			     const char *board);

/* Writes the payload, with its words reversed or not. Returns -1 with errno set. */
int bitstream_write(const struct bitstream *bitstream, int fd, bool swapped);

/* What bitstream_parse() tries. Each gets a result that is empty but for the payload. */
typedef int bitstream_parser(const struct fpgalease_host *host, struct bytes file,
			     struct bitstream *ret);
bitstream_parser bitstream_parse_xilinx, bitstream_parse_pdi, bitstream_parse_intel,
	bitstream_parse_ice40, bitstream_parse_lattice, bitstream_parse_gowin,
	bitstream_parse_efinix, bitstream_parse_svf, bitstream_parse_jedec;

#define BITSTREAM_HEADER_LIMIT 4096 /* of the comments and padding at the start of an image */
#define bitstream_cut_off(host, bitstream, where)                                                  \
	bad_image(host, "the .%s image is cut off %s; copy or build it again",                     \
		  (bitstream)->format, where)
