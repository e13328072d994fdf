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

/* An .rbf names no part, but these two generations start differently. */
#define PART_CYCLONE_V "Cyclone V"
#define PART_CYCLONE_IV "Cyclone III, IV or 10 LP"

struct bitstream {
	struct bytes file;    /* only bitstream_open() sets it */
	struct bytes payload; /* what a loader needs of the file */
	enum fpga_maker maker;
	const char *format; /* bit, bin, rbf or fs */
	char design[200];   /* name and time of the build, or "" */
	char part[64];      /* or "" */
	uint32_t idcode;    /* or 0 */
	bool swapped;       /* each 32-bit word is reversed, as Zynq wants it */
	bool partial;
};

/* UNSUPPORTED if it is in none of these formats, BAD_IMAGE if it is damaged. */
int bitstream_parse(const struct fpgalease_host *host, struct bytes file, struct bitstream *ret);
/* A plugin's identify(). */
int bitstream_identify(const struct fpgalease_host *host, const char *path);

/*
 * BAD_IMAGE for all but a whole, full bitstream.
 * Declare the result as SCOPED(bitstream_close) struct bitstream name = { 0 }.
 */
int bitstream_open(const struct fpgalease_host *host, const char *path, struct bitstream *ret);
void bitstream_close(struct bitstream *bitstream);

/* The part's name without the "xc" that some tools leave off. */
const char *part_stem(const char *part);
/* Whether one name is the start of the other, dashes and letter case aside. */
bool parts_agree(const char *a, const char *b);
bool bitstream_may_be_zynqmp(const struct bitstream *bitstream);
/* BAD_IMAGE, showing what the image is for beside `board_part`. */
int bitstream_mismatch(const struct fpgalease_host *host, const struct bitstream *bitstream,
		       const char *board, const char *board_part);
/* Holds the image to the key `part`, where both name one. */
int bitstream_check_part_key(const struct fpgalease_host *host, const struct bitstream *bitstream,
			     const char *board);

/* Writes the payload, with its words reversed or not. Returns -1 with errno set. */
int bitstream_write(const struct bitstream *bitstream, int fd, bool swapped);

/* For bitstream_parse(). */
int bitstream_parse_xilinx(const struct fpgalease_host *host, struct bytes file,
			   struct bitstream *ret);
int bitstream_parse_intel(const struct fpgalease_host *host, struct bytes file,
			  struct bitstream *ret);
int bitstream_parse_lattice(const struct fpgalease_host *host, struct bytes file,
			    struct bitstream *ret);
int bitstream_parse_gowin(const struct fpgalease_host *host, struct bytes file,
			  struct bitstream *ret);
#define bitstream_cut_off(host, bitstream, where)                                                  \
	bad_image(host, "the .%s image is cut off %s; copy or build it again",                     \
		  (bitstream)->format, where)
