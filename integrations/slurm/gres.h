/* SPDX-License-Identifier: Apache-2.0 */
/* The boards in one of Slurm's lists of generic resources. */
#pragma once

#include "util/error.h"
#include "util/text.h"

#define GRES_NAME "fpga"
#define GRES_MAX_TYPES 64

struct gres_item {
	char type[TYPE_NAME_SIZE]; /* "" where Slurm knows none */
	uint32_t count;            /* never 0 */
};

struct gres {
	struct gres_item items[GRES_MAX_TYPES]; /* one for each type */
	size_t count;
};

/*
 * Reads what a job has on one node, "fpga:MCP(CNT:1),gpu:2(IDX:0,3)", or what a node advertises,
 * "fpga:MCP:2(S:0-1)". NULL is an empty list.
 */
int gres_parse(const char *text, struct gres *ret, struct error *err);
