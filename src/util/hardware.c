/* SPDX-License-Identifier: Apache-2.0 */
#include "util/hardware.h"

#include <string.h>
#include <sys/stat.h>

bool hardware_is_id(const char *text)
{
	size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				     "0123456789_.+-:/@");

	return length > 0 && length < BOARD_ID_SIZE && !text[length];
}

bool hardware_is_node(const struct node *node)
{
	const struct device *device = &node->device;

	return (device->kind == 'c' || device->kind == 'b') && device->major < 1 << 12 &&
	       device->minor < 1 << 20 && (unsigned int)node->role <= FPGALEASE_NODE_SHARED &&
	       TEXT_IS_TERMINATED(node->path) && (!*node->path || *node->path == '/') &&
	       !strchr(node->path, '\n');
}

bool hardware_copy(struct hardware *to, const struct hardware *from)
{
	struct hardware copy = *from;

	copy.nodes = NULL;
	copy.node_count = 0;
	for (size_t i = 0; i < from->node_count; i++) {
		if (!hardware_add_node(&copy, &from->nodes[i])) {
			hardware_done(&copy);
			return false;
		}
	}
	hardware_done(to);
	*to = copy;
	return true;
}

bool hardware_add_node(struct hardware *hardware, const struct node *node)
{
	for (size_t i = 0; i < hardware->node_count; i++)
		if (device_equal(&hardware->nodes[i].device, &node->device))
			return true;

	struct node *added = APPEND(hardware->nodes, hardware->node_count);

	if (added)
		*added = *node;
	return added != NULL;
}

bool hardware_absorb(struct hardware *hardware, const struct hardware *other)
{
	for (size_t i = 0; i < other->node_count; i++) {
		struct node node = other->nodes[i];

		if (node.role == FPGALEASE_NODE_SHARED)
			continue;
		node.role = FPGALEASE_NODE_MANAGEMENT;
		if (!hardware_add_node(hardware, &node))
			return false;
	}
	return true;
}

void hardware_done(struct hardware *hardware)
{
	free(TAKE(hardware->nodes));
	hardware->node_count = 0;
}

void hardware_list_done(struct hardware_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		hardware_done(&list->items[i]);
	free(TAKE(list->items));
	list->count = 0;
}

bool hardware_has_device(const struct hardware *hardware, const struct device *device)
{
	for (size_t i = 0; i < hardware->node_count; i++)
		if (hardware->nodes[i].role != FPGALEASE_NODE_SHARED &&
		    device_equal(&hardware->nodes[i].device, device))
			return true;
	return false;
}

bool hardware_overlaps(const struct hardware *a, const struct hardware *b)
{
	/* The regions of one card all have its management nodes. */
	for (size_t i = 0; i < a->node_count && !hardware_shares_card(a, b); i++)
		if (a->nodes[i].role != FPGALEASE_NODE_SHARED &&
		    hardware_has_device(b, &a->nodes[i].device))
			return true;
	return strcmp(a->id, b->id) == 0;
}

bool hardware_answers_to(const struct hardware *hardware, const char *name)
{
	for (size_t i = 0; i < hardware->node_count; i++) {
		const struct node *node = &hardware->nodes[i];
		char number[24];

		TEXT_FORMAT(number, "%u:%u", node->device.major, node->device.minor);
		if (node->role != FPGALEASE_NODE_SHARED &&
		    (strcmp(number, name) == 0 || (*name && strcmp(node->path, name) == 0)))
			return true;
	}
	return strcmp(hardware->id, name) == 0;
}

bool hardware_shares_card(const struct hardware *a, const struct hardware *b)
{
	return *a->card && text_equal(a->card, b->card);
}

uint64_t hardware_device_behind(const struct device *node)
{
	char path[64];
	struct stat st;

	TEXT_FORMAT(path, "/sys/dev/%s/%u:%u/device", node->kind == 'b' ? "block" : "char",
		    node->major, node->minor);
	return stat(path, &st) == 0 ? st.st_ino : 0;
}

bool hardware_same_nodes(const struct hardware *a, const struct hardware *b)
{
	if (a->node_count != b->node_count)
		return false;
	for (size_t i = 0; i < a->node_count; i++)
		if (!device_equal(&a->nodes[i].device, &b->nodes[i].device) ||
		    a->nodes[i].role != b->nodes[i].role ||
		    strcmp(a->nodes[i].path, b->nodes[i].path) != 0)
			return false;
	return true;
}

void node_format(const struct node *node, char line[NODE_LINE_SIZE])
{
	text_format(line, NODE_LINE_SIZE, "%c %u %u %d %s\n", node->device.kind, node->device.major,
		    node->device.minor, node->role, node->path);
}

bool node_parse(const char *text, size_t length, struct node *ret)
{
	char line[NODE_LINE_SIZE], *rest = line + 2;
	uint64_t numbers[3];

	if (length < 2 || length >= sizeof(line) || text[1] != ' ')
		return false;
	memcpy(line, text, length);
	line[length] = '\0';
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!text_to_unsigned(strsep(&rest, " "), INT32_MAX, &numbers[i]) || !rest)
			return false;
	*ret = (struct node){ .device = { *line, numbers[0], numbers[1] }, .role = numbers[2] };
	return TEXT_COPY(ret->path, rest) && hardware_is_node(ret);
}

bool hardware_is_renumbered(const struct hardware *before, const struct hardware *now)
{
	if (before->node_count != now->node_count)
		return false;
	for (size_t i = 0; i < now->node_count; i++) {
		const struct node *a = &before->nodes[i], *b = &now->nodes[i];

		if (a->role != b->role ||
		    !(now->discovered || (*a->path && text_equal(a->path, b->path))))
			return false;
	}
	return true;
}

bool hardware_is_same_card(const struct hardware *known, const struct hardware *seen)
{
	return text_equal(known->id, seen->id) &&
	       (!known->node_count || hardware_same_nodes(known, seen) ||
		hardware_is_renumbered(known, seen));
}

bool hardware_is_other_card(const struct hardware *known, const struct hardware *seen)
{
	/*
	 * Ids can be compared only if one plugin gave both, and an equal model is the sign of that.
	 */
	return seen->discovered && *known->model && text_equal(known->model, seen->model) &&
	       !text_equal(known->id, seen->id);
}
