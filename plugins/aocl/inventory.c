/* SPDX-License-Identifier: Apache-2.0 */
#include "aocl/inventory.h"

#include "common/memo.h"
#include "common/nodes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* The fingerprint, then a line of tab-separated fields for each board. */
#define MEMO "boards"
#define MEMO_SIZE (MAX_BOARDS * (sizeof(struct listed_board) + 16) + 32)

bool board_is_dfl(const char *name)
{
	return string_after(name, "pac_") || string_after(name, "ofs_");
}

const struct listed_board *inventory_find(const struct inventory *inventory, const char *name)
{
	for (size_t i = 0; i < inventory->list.count; i++)
		if (strcmp(inventory->list.boards[i].name, name) == 0)
			return &inventory->list.boards[i];
	return NULL;
}

static bool address_is_listed(const struct board_list *list, const char *address)
{
	for (size_t i = 0; *address && i < list->count; i++)
		if (strcmp(list->boards[i].address, address) == 0)
			return true;
	return false;
}

static bool read_board(char *line, struct listed_board *ret)
{
	const char *fields[5];
	uint64_t alias;

	for (size_t i = 0; i < LENGTH(fields); i++) {
		fields[i] = strsep(&line, "\t");
		if (!fields[i])
			return false;
	}
	ret->alias =
		string_to_number(fields[0], &alias) && alias <= INT_MAX ? (int)alias : NO_ALIAS;
	return STRING_FORMAT(ret->name, "%s", fields[1]) &&
	       STRING_FORMAT(ret->address, "%s", fields[2]) &&
	       STRING_FORMAT(ret->model, "%s", fields[3]) &&
	       STRING_FORMAT(ret->package, "%s", fields[4]);
}

/* A damaged line is left out, like a board that aocl never listed. */
static void add_kept(struct board_list *list, char *line)
{
	struct listed_board board = { 0 };

	if (read_board(line, &board) && board_list_admits(list, &board) && *board.address != '.' &&
	    !board.address[strspn(board.address, "0123456789abcdef:.")] &&
	    !address_is_listed(list, board.address))
		list->boards[list->count++] = board;
}

int inventory_read(const struct fpgalease_host *host, struct inventory **ret)
{
	SCOPED_MEMORY char *text = malloc(MEMO_SIZE);
	char *rest = text;

	*ret = calloc(1, sizeof(**ret));
	if (!text || !*ret)
		return out_of_memory(host);

	struct board_list *list = &(*ret)->list;
	if (memo_read(host, MEMO, text, MEMO_SIZE) &&
	    string_to_number(strsep(&rest, "\n"), &(*ret)->fingerprint))
		while (rest)
			add_kept(list, strsep(&rest, "\n"));
	return FPGALEASE_PLUGIN_OK;
}

static int inventory_write(const struct fpgalease_host *host, const struct inventory *inventory)
{
	SCOPED_MEMORY char *text = malloc(MEMO_SIZE);

	if (!text)
		return out_of_memory(host);
	int used = snprintf(text, MEMO_SIZE, "0x%" PRIx64 "\n", inventory->fingerprint);
	for (size_t i = 0; i < inventory->list.count; i++) {
		const struct listed_board *board = &inventory->list.boards[i];

		used += snprintf(text + used, MEMO_SIZE - used, "%d\t%s\t%s\t%s\t%s\n",
				 board->alias, board->name, board->address, board->model,
				 board->package);
	}
	return memo_write(host, MEMO, text);
}

static bool is_node(const char *path)
{
	struct stat st;

	return lstat(path, &st) == 0 && S_ISCHR(st.st_mode);
}

static int list_nodes(const struct fpgalease_host *host, const struct roots *roots,
		      struct listing *ret)
{
	if (listing_read(ret, roots->dev, "acl*") < 0)
		return failed(host, "cannot list %s: %m; check dev_root", roots->dev);
	return FPGALEASE_PLUGIN_OK;
}

static int list_ports(const struct fpgalease_host *host, const struct roots *roots,
		      struct listing *ret)
{
	if (listing_read(ret, roots->sysfs, "class/fpga_region/region*/dfl-port.*") < 0 ||
	    listing_read(ret, roots->sysfs, "class/fpga/intel-fpga-dev.*/intel-fpga-port.*") < 0)
		return failed(host, "cannot list %s/class: %m; check sysfs_root", roots->sysfs);
	return FPGALEASE_PLUGIN_OK;
}

static void mix(uint64_t *hash, const char *text)
{
	do
		*hash = (*hash ^ (unsigned char)*text) * 0x100000001b3; /* FNV-1a */
	while (*text++);
}

static int take_fingerprint(const struct fpgalease_host *host, const struct roots *roots,
			    uint64_t *ret)
{
	SCOPED(listing_done) struct listing devices = { 0 };
	struct pci_function pci;
	int status = list_nodes(host, roots, &devices);

	if (!status)
		status = list_ports(host, roots, &devices);
	*ret = 1;
	for (size_t i = 0; !status && i < devices.count; i++) {
		mix(ret, path_name(devices.paths[i]));
		if (pci_function_of(devices.paths[i], &pci) == 0)
			mix(ret, pci.address);
	}
	return status;
}

/* A DFL card's name ends in its port's device number. The address may not be printed at all. */
static void locate_dfl(const struct listing *ports, struct listed_board *board)
{
	struct pci_function pci;
	unsigned int major, minor;
	char digits[16];

	board->address[0] = '\0';
	for (size_t i = 0; i < ports->count; i++) {
		if (node_read_numbers(ports->paths[i], &major, &minor) < 0 ||
		    !STRING_FORMAT(digits, "%x", major << 20 | minor) ||
		    strcasecmp(strchr(board->name, '_') + 1, digits) != 0 ||
		    pci_function_of(ports->paths[i], &pci) < 0)
			continue;
		/* A virtual function's port belongs to the card of its physical function. */
		if (sysfs_link_name(pci.dir, "physfn", board->address, sizeof(board->address)) < 0)
			STRING_FORMAT(board->address, "%s", pci.address);
	}
}

/*
 * aocl prints addresses without their PCI domain. If several domains have that address, the board
 * is identified by its name instead.
 */
static void complete_address(const struct roots *roots, struct listed_board *board)
{
	SCOPED(listing_done) struct listing found = { 0 };
	char pattern[64], partial[sizeof(board->address)];

	if (!*board->address)
		return;
	STRING_FORMAT(partial, "%s", board->address);
	STRING_FORMAT(pattern, "bus/pci/devices/*:%s", partial);
	if (listing_read(&found, roots->sysfs, pattern) < 0 || found.count > 1)
		board->address[0] = '\0';
	else if (found.count)
		STRING_FORMAT(board->address, "%s", path_name(found.paths[0]));
	else
		STRING_FORMAT(board->address, "0000:%s", partial);
}

static void add_located(const struct fpgalease_host *host, const struct roots *roots,
			const struct listing *ports, struct listed_board board,
			struct board_list *to)
{
	if (board_is_dfl(board.name))
		locate_dfl(ports, &board);
	else
		complete_address(roots, &board);
	if (address_is_listed(to, board.address))
		board.address[0] = '\0';

	if (board_is_dfl(board.name) ? !*board.address : !sysfs_has(roots->dev, board.name))
		host->log(host, LOG_WARNING,
			  "aocl lists acl%d as %s, but no device node goes with that name, so it "
			  "cannot be fenced and is not offered",
			  board.alias, board.name);
	else
		to->boards[to->count++] = board;
}

/* A board that aocl cannot reach just now keeps its id, and stays fenced. */
static void keep_missed(const struct board_list *before, struct inventory *now)
{
	for (size_t i = 0; i < before->count; i++) {
		const struct listed_board *old = &before->boards[i];
		struct listed_board *same = (struct listed_board *)inventory_find(now, old->name);

		if (address_is_listed(&now->list, old->address))
			continue;
		if (same && !*same->address)
			STRING_FORMAT(same->address, "%s", old->address);
		if (same || now->list.count == MAX_BOARDS)
			continue;
		now->list.boards[now->list.count] = *old;
		now->list.boards[now->list.count++].alias = NO_ALIAS;
	}
}

int inventory_refresh(const struct fpgalease_host *host, const struct sdk *sdk,
		      const struct roots *roots, struct inventory *inventory)
{
	SCOPED(listing_done) struct listing ports = { 0 };
	SCOPED_MEMORY struct board_list *said = malloc(sizeof(*said));
	SCOPED_MEMORY struct inventory *fresh = calloc(1, sizeof(*fresh));
	const char *output = "";

	if (!said || !fresh)
		return out_of_memory(host);
	int status = take_fingerprint(host, roots, &fresh->fingerprint);
	if (!status)
		status = list_ports(host, roots, &ports);
	if (status)
		return status;

	/* Some releases exit with 1 when all is well. */
	if (sdk_run(host, sdk, "diagnose", NULL, NULL, &output, NULL) < 0)
		return FPGALEASE_PLUGIN_FAILED;
	diagnose_parse(output, said);
	for (size_t i = 0; i < said->count; i++)
		add_located(host, roots, &ports, said->boards[i], &fresh->list);
	keep_missed(&inventory->list, fresh);
	*inventory = *fresh;
	return inventory_write(host, inventory);
}

static int add_dfl_board(const struct fpgalease_host *host, const struct roots *roots,
			 const struct listed_board *board, const char *pci_dir)
{
	SCOPED_CARD card = { 0 };

	if (access(pci_dir, F_OK) < 0)
		return FPGALEASE_PLUGIN_OK;
	int status = card_read(host, roots, pci_dir, &card);
	if (status || (!*card.fme && !card.ports.count))
		return status;
	host->add_board(host, card.pci.address, card_model(&card) ?: board->model,
			card.pci.numa_node, board->name);
	return card_add_nodes(host, &card);
}

static int add_board(const struct fpgalease_host *host, const struct roots *roots,
		     const struct listed_board *board)
{
	char pci_dir[PATH_MAX], node[PATH_MAX];
	struct pci_function pci;

	if (!STRING_FORMAT(pci_dir, "%s/bus/pci/devices/%s", roots->sysfs, board->address) ||
	    !STRING_FORMAT(node, "%s/%s", roots->dev, board->name))
		return failed(host, "sysfs_root or dev_root is too long; shorten it");
	if (board_is_dfl(board->name))
		return add_dfl_board(host, roots, board, pci_dir);
	if (!is_node(node))
		return FPGALEASE_PLUGIN_OK;

	bool located = *board->address && pci_function_of(pci_dir, &pci) == 0;
	host->add_board(host, *board->address ? board->address : board->name,
			*board->model ? board->model : NULL, located ? pci.numa_node : -1,
			board->name);
	if (node_add_path(host, node, FPGALEASE_NODE_TENANT) < 0)
		return failed(host, "cannot inspect %s: %m; check the board's driver", node);
	return FPGALEASE_PLUGIN_OK;
}

int inventory_add_boards(const struct fpgalease_host *host, const struct roots *roots,
			 const struct inventory *inventory)
{
	SCOPED(listing_done) struct listing nodes = { 0 };
	int status = list_nodes(host, roots, &nodes);

	for (size_t i = 0; !status && i < inventory->list.count; i++)
		status = add_board(host, roots, &inventory->list.boards[i]);
	for (size_t i = 0; !status && i < nodes.count; i++) {
		struct listed_board unlisted = { .alias = NO_ALIAS };

		if (STRING_FORMAT(unlisted.name, "%s", path_name(nodes.paths[i])) &&
		    !inventory_find(inventory, unlisted.name))
			status = add_board(host, roots, &unlisted);
	}
	return status;
}

bool inventory_is_current(const struct fpgalease_host *host, const struct roots *roots,
			  const struct inventory *inventory)
{
	uint64_t fingerprint;

	return take_fingerprint(host, roots, &fingerprint) == FPGALEASE_PLUGIN_OK &&
	       fingerprint == inventory->fingerprint;
}

int inventory_alias(const struct fpgalease_host *host, const struct roots *roots,
		    const struct inventory *inventory, const char *name, char ret[16])
{
	const struct listed_board *board = inventory_find(inventory, name);

	if (!board || board->alias == NO_ALIAS)
		return failed(
			host,
			"aocl diagnose did not list %s; check sdk_root and the board, then run "
			"fpgalease bootstrap while no board is leased",
			name);
	if (!inventory_is_current(host, roots, inventory))
		return failed(
			host,
			"boards have come or gone, so acl%d may no longer be %s; run fpgalease "
			"bootstrap while no board is leased",
			board->alias, name);
	string_format(ret, 16, "acl%d", board->alias);
	return FPGALEASE_PLUGIN_OK;
}
