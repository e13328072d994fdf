/* SPDX-License-Identifier: Apache-2.0 */
#include "slots.h"

#include "common/nodes.h"
#include "common/sysfs.h"
#include "common/words.h"

#include <string.h>

#define DEVICES "bus/pci/devices"
#define VENDOR_AMAZON 0x1d0f
#define MANAGEMENT_DEVICE 0x9248
#define SLOT_LIMIT 8 /* the SDK sees no more */

struct slot {
	char board[20], manager[20]; /* PCI addresses */
	int numa_node;
};

struct slots {
	struct slot items[SLOT_LIMIT];
	size_t count;
};

static int by_address(const void *a, const void *b)
{
	return strcmp(((const struct slot *)a)->manager, ((const struct slot *)b)->manager);
}

static int cannot_list(const struct fpgalease_host *host, const struct roots *roots)
{
	return failed(host, "cannot list PCI functions in %s: %m; check that sysfs is readable",
		      roots->sysfs);
}

/*
 * Slots are found by their management functions and numbered in the order of those addresses, as
 * the SDK does it. An application function takes its ids from the image, and is gone for a moment
 * after a load.
 */
static int scan(const struct fpgalease_host *host, const struct roots *roots, struct slots *ret)
{
	SCOPED(listing_done) struct listing functions = { 0 };
	struct pci_function function;

	ret->count = 0;
	if (listing_read(&functions, roots->sysfs, DEVICES "/*.1") < 0)
		return cannot_list(host, roots);
	for (size_t i = 0; i < functions.count; i++) {
		if (pci_function_of(functions.paths[i], &function) < 0 ||
		    function.vendor != VENDOR_AMAZON || function.device != MANAGEMENT_DEVICE)
			continue;
		if (ret->count == SLOT_LIMIT)
			return failed(host,
				      "there are more than %d FPGA slots, which is all that "
				      "the AWS SDK can number; check sysfs_root",
				      SLOT_LIMIT);

		struct slot *slot = &ret->items[ret->count++];
		STRING_FORMAT(slot->manager, "%s", function.address);
		STRING_FORMAT(slot->board, "%s", function.address);
		slot->board[strlen(slot->board) - 1] = '0';
		slot->numa_node = function.numa_node;
	}
	qsort(ret->items, ret->count, sizeof(*ret->items), by_address);
	return FPGALEASE_PLUGIN_OK;
}

/* The SDK needs no node. A function has some if the xdma driver or UIO is bound to it. */
static int add_nodes(const struct fpgalease_host *host, const struct roots *roots,
		     const char *address, enum fpgalease_node_role role)
{
	static const char *const patterns[] = { "xdma/xdma*", "uio/uio*" };
	char dir[PATH_MAX];

	if (!STRING_FORMAT(dir, "%s/" DEVICES "/%s", roots->sysfs, address))
		return -1;
	for (size_t i = 0; i < LENGTH(patterns); i++)
		if (node_add_matching(host, roots, dir, patterns[i], role) < 0)
			return -1;
	return 0;
}

int slots_discover(const struct fpgalease_host *host, const struct roots *roots)
{
	struct slots slots;
	int status = scan(host, roots, &slots);

	for (size_t i = 0; !status && i < slots.count; i++) {
		const struct slot *slot = &slots.items[i];

		host->add_board(host, slot->board, "AWS F2", slot->numa_node, NULL);
		if (add_nodes(host, roots, slot->board, FPGALEASE_NODE_TENANT) < 0 ||
		    add_nodes(host, roots, slot->manager, FPGALEASE_NODE_MANAGEMENT) < 0)
			status = cannot_list(host, roots);
	}
	return status;
}

int slot_of_board(const struct fpgalease_host *host, const struct roots *roots, const char *board,
		  unsigned int *ret)
{
	struct slots slots;
	int status = scan(host, roots, &slots);

	if (status)
		return status;
	for (*ret = 0; *ret < slots.count; ++*ret)
		if (strcmp(slots.items[*ret].board, board) == 0)
			return FPGALEASE_PLUGIN_OK;
	return failed(host, "%s is not an FPGA slot of this instance; run bootstrap", board);
}
