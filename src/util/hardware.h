/* SPDX-License-Identifier: Apache-2.0 */
/* A board as discovery sees it. */
#pragma once

#include "util/device.h"
#include "util/text.h"

#define MAX_NODES_PER_BOARD 256

struct hardware {
	char id[BOARD_ID_SIZE];
	char model[128];
	char part[64];            /* the FPGA's part number, where the plugin knows it */
	char card[BOARD_ID_SIZE]; /* the same for the regions of one card; "" for a whole card */
	char console[NODE_PATH_SIZE]; /* the path of its serial console, or "" */
	char handle[256];             /* the plugin's own */
	int numa_node;
	bool present;
	bool offered;    /* by `allowed` and `count`; the others are only fenced */
	bool discovered; /* its plugin found it and all its nodes; not kept in the store */
	struct node *nodes;
	size_t node_count;
};

struct hardware_list {
	struct hardware *items;
	size_t count;
};

/* 1 to 127 of A-Z a-z 0-9 _ . + - : / @ */
bool hardware_is_id(const char *text);
/* Whether the node is valid for a device rule and for a line of the store. Safe on corrupt data. */
bool hardware_is_node(const struct node *node);

/* Those that return bool give false when out of memory. */
bool hardware_copy(struct hardware *to, const struct hardware *from);
/* If the board has that device already, the device keeps its present role. */
bool hardware_add_node(struct hardware *hardware, const struct node *node);
/* Adds the other's nodes, as nodes that no container may open. */
bool hardware_absorb(struct hardware *hardware, const struct hardware *other);
void hardware_done(struct hardware *hardware);
void hardware_list_done(struct hardware_list *list);

/* Shared nodes belong to no one board, so these three pass over them. */
bool hardware_has_device(const struct hardware *hardware, const struct device *device);
bool hardware_overlaps(const struct hardware *a, const struct hardware *b);
/* Whether `name` is the board's id, or the path or major:minor of one of its nodes. */
bool hardware_answers_to(const struct hardware *hardware, const char *name);

/* Whether they are regions of one card, or both the same region. */
bool hardware_shares_card(const struct hardware *a, const struct hardware *b);

/* Equal for the nodes of one device in sysfs, such as a PCI function; 0 where sysfs shows none. */
uint64_t hardware_device_behind(const struct device *node);

bool hardware_same_nodes(const struct hardware *a, const struct hardware *b);
/*
 * Whether any change of device numbers came from the kernel, and not from an edit of numbers in
 * `allowed`.
 */
bool hardware_is_renumbered(const struct hardware *before, const struct hardware *now);
/* Both are false where we cannot tell whether it is the same card. */
bool hardware_is_same_card(const struct hardware *known, const struct hardware *seen);
bool hardware_is_other_card(const struct hardware *known, const struct hardware *seen);

/* As it is stored: kind, major, minor, role and path, with spaces between, and a newline. */
#define NODE_LINE_SIZE (NODE_PATH_SIZE + 32)
void node_format(const struct node *node, char line[NODE_LINE_SIZE]);
/* `length` leaves out the newline. */
bool node_parse(const char *text, size_t length, struct node *ret);
