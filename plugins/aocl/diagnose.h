/* SPDX-License-Identifier: Apache-2.0 */
/* What `aocl diagnose` prints, in the layout of SDK 17.0 and in that of 17.1 to oneAPI. */
#pragma once

#include "common/base.h"

#define MAX_BOARDS 128 /* the runtime's own limit */
#define NO_ALIAS (-1)

struct listed_board {
	int alias;         /* the N of aclN */
	char name[64];     /* acla10_ref0, pac_ed00000 */
	char address[20];  /* bus:slot.function, after a domain where that is known; or "" */
	char model[96];    /* or "" */
	char package[256]; /* the board package's directory, or "" */
};

struct board_list {
	struct listed_board boards[MAX_BOARDS];
	size_t count;
};

/* Whether the board can join the list: its name is a plain one, and it repeats no name or alias. */
bool board_list_admits(const struct board_list *list, const struct listed_board *board);
/* Leaves out what it cannot understand. No alias or name comes twice. */
void diagnose_parse(const char *output, struct board_list *ret);
/* The first FPGA temperature, in degrees. */
bool diagnose_temperature(const char *output, char *ret, size_t size);
