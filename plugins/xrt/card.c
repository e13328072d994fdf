/* SPDX-License-Identifier: Apache-2.0 */
#include "card.h"

#include "common/nodes.h"
#include "common/sysfs.h"

#include <string.h>

#define USER_DRIVER "bus/pci/drivers/xocl"
#define MANAGEMENT_DRIVER "bus/pci/drivers/xclmgmt"
#define ANY_FUNCTION "/*:*:*.[0-7]"
#define F2_MANAGEMENT_DEVICE 0x9248

/*
 * Only these nodes go to the holder. The others, such as the mailbox and the primary DRM node,
 * control the card itself.
 */
static bool is_for_tenants(const char *name)
{
	static const char *const starts[] = {
		"dri/renderD",      "xfpga/dma.",  "xfpga/xvc_pub.u",
		"xfpga/aximm_mon.", "xfpga/spc.",  "xfpga/accel_",
		"xfpga/trace_",     "xfpga/lapc.", "xfpga/axistream_mon.",
	};

	for (size_t i = 0; i < LENGTH(starts); i++)
		if (string_after(name, starts[i]))
			return true;
	return false;
}

/* An entry's name is its node's, with '!' for '/', which saves reading its uevent. */
static int add_nodes(const struct fpgalease_host *host, const struct roots *roots, const char *dir,
		     const char *pattern, const char *prefix, bool user_function)
{
	SCOPED(listing_done) struct listing found = { 0 };
	char name[NAME_MAX + 8];

	if (listing_read(&found, dir, pattern) < 0)
		return -1;
	for (size_t i = 0; i < found.count; i++) {
		STRING_FORMAT(name, "%s%s", prefix, path_name(found.paths[i]));
		char *mark = strchr(name, '!');
		if (mark)
			*mark = '/';

		bool tenant = user_function && is_for_tenants(name);
		/* Nodes come and go with images and resets. */
		if (node_add_sysfs(host, roots, found.paths[i], name,
				   tenant ? FPGALEASE_NODE_TENANT : FPGALEASE_NODE_MANAGEMENT) <
			    0 &&
		    errno != ENOENT && errno != ENODEV)
			return -1;
	}
	return 0;
}

/* Render nodes are taken from beneath the card alone: GPUs have the same major and names. */
static int add_user_nodes(const struct fpgalease_host *host, const struct roots *roots,
			  const char *dir, bool user_function)
{
	/* renderD and card, but not controlD, which is a link to the latter. */
	if (add_nodes(host, roots, dir, "drm/[rc][ea]*", "dri/", user_function) < 0)
		return -1;
	return add_nodes(host, roots, dir, "*.*/xrt_user/*", "", user_function);
}

static int add_management_nodes(const struct fpgalease_host *host, const struct roots *roots,
				const char *dir)
{
	if (add_nodes(host, roots, dir, "xrt_mgmt/*", "", false) < 0)
		return -1;
	return add_nodes(host, roots, dir, "*.*/xrt_mgmt/*", "", false);
}

/* The function that differs from `dir` only in its last digit, or NULL. */
static const char *partner_of(const char *dir, const struct listing *others)
{
	const char *address = path_name(dir);

	for (size_t i = 0; i < others->count; i++)
		if (strncmp(path_name(others->paths[i]), address, strlen(address) - 1) == 0)
			return others->paths[i];
	return NULL;
}

static void add_board(const struct fpgalease_host *host, const char *id, const char *dir)
{
	struct card card = { .id = id };
	char shell[SHELL_NAME_SIZE];
	uint64_t numa_node;

	STRING_FORMAT(card.dir, "%s", dir);
	if (sysfs_read_number(dir, "numa_node", &numa_node) < 0 || numa_node > INT_MAX)
		numa_node = -1;
	host->add_board(host, id,
			card_read(&card, "rom", "VBNV", shell, sizeof(shell)) ? shell : NULL,
			(int)numa_node, NULL);
}

/* From XRT 2.19 on, xocl also takes the management function of an AWS F2 card. */
static bool manages_f2(const char *dir)
{
	uint64_t vendor, device;

	return sysfs_read_number(dir, "device", &device) == 0 && device == F2_MANAGEMENT_DEVICE &&
	       sysfs_read_number(dir, "vendor", &vendor) == 0 && vendor == VENDOR_AMAZON;
}

/*
 * Adds a card of which only the management function is here. Its user function may belong to a
 * virtual machine, but its flash must still be fenced.
 */
static void add_board_of_manager(const struct fpgalease_host *host, const char *dir)
{
	char id[32];

	STRING_FORMAT(id, "%s", path_name(dir));
	id[strlen(id) - 1] ^= 1;
	add_board(host, id, dir);
}

static int add_cards(const struct fpgalease_host *host, const struct roots *roots)
{
	SCOPED(listing_done) struct listing users = { 0 };
	SCOPED(listing_done) struct listing managers = { 0 };

	if (listing_read(&users, roots->sysfs, USER_DRIVER ANY_FUNCTION) < 0 ||
	    listing_read(&managers, roots->sysfs, MANAGEMENT_DRIVER ANY_FUNCTION) < 0)
		return -1;
	for (size_t i = 0; i < users.count; i++) {
		const char *manager = partner_of(users.paths[i], &managers);
		bool user_function = !manages_f2(users.paths[i]);

		/* The list is in order, so a card's function 0 is the board that was added last. */
		if (user_function)
			add_board(host, path_name(users.paths[i]), users.paths[i]);
		else if (partner_of(users.paths[i], &users) == users.paths[i])
			add_board_of_manager(host, users.paths[i]);
		if (add_user_nodes(host, roots, users.paths[i], user_function) < 0 ||
		    (manager && add_management_nodes(host, roots, manager) < 0))
			return -1;
	}
	for (size_t i = 0; i < managers.count; i++) {
		if (partner_of(managers.paths[i], &users))
			continue;
		add_board_of_manager(host, managers.paths[i]);
		if (add_management_nodes(host, roots, managers.paths[i]) < 0)
			return -1;
	}
	return 0;
}

int cards_discover(const struct fpgalease_host *host, const struct roots *roots)
{
	if (add_cards(host, roots) < 0)
		return failed(host,
			      "cannot list XRT's cards in %s: %m; check that sysfs is readable",
			      roots->sysfs);
	return FPGALEASE_PLUGIN_OK;
}

int card_find(const struct fpgalease_host *host, const struct roots *roots, const char *id,
	      struct card *ret)
{
	ret->id = id;
	if (pci_is_address(id) &&
	    STRING_FORMAT(ret->dir, "%s/" USER_DRIVER "/%s", roots->sysfs, id) &&
	    sysfs_has(ret->dir, "user_pf"))
		return FPGALEASE_PLUGIN_OK;
	return failed(host,
		      "the driver xocl does not have %s; load the driver, or leave the card out of "
		      "`allowed` if a virtual machine has it",
		      id);
}

bool card_read(const struct card *card, const char *subdevice, const char *name, char *value,
	       size_t size)
{
	char pattern[64], dir[PATH_MAX];

	*value = '\0';
	return STRING_FORMAT(pattern, "%s.*", subdevice) && sysfs_find(dir, card->dir, pattern) &&
	       sysfs_read(dir, name, value, size) == 0 && *value;
}

int card_loaded(const struct fpgalease_host *host, const struct card *card, char uuid[UUID_SIZE])
{
	char text[4096], *line, *rest = text;

	if (sysfs_read(card->dir, "xclbinuuid", text, sizeof(text)) < 0)
		return failed(host, "cannot read the xclbinuuid of %s: %m; see dmesg", card->id);
	/* Newer drivers give a line for each slot in use, the fabric's first. */
	while ((line = strsep(&rest, "\n")))
		if (uuid_normalize(uuid, line) && !uuid_is_zero(uuid))
			return FPGALEASE_PLUGIN_OK;
	*uuid = '\0';
	return FPGALEASE_PLUGIN_OK;
}

/*
 * During a reset the driver removes dev_offline with most of its other files, and keeps user_pf.
 * Afterwards dev_offline holds an error number until the card has a DRM device again.
 */
static bool is_offline(const struct card *card)
{
	char offline[16];

	if (sysfs_read(card->dir, "dev_offline", offline, sizeof(offline)) < 0)
		return sysfs_has(card->dir, "user_pf");
	return strcmp(offline, "0") != 0;
}

int card_wait_online(const struct fpgalease_host *host, const struct card *card)
{
	while (is_offline(card)) {
		if (host->cancelled(host))
			return failed(host, "%s has not come back from a reset; see dmesg",
				      card->id);
		usleep(50 * 1000);
	}
	return FPGALEASE_PLUGIN_OK;
}

/*
 * A two-stage card starts from flash with only its base partition, and its DMA engine comes with
 * the shell. One-stage cards may have "_base_" in their names too, but they have a DMA engine or,
 * in a "nodma" shell, the copy engine m2m.
 */
int card_check_shell(const struct fpgalease_host *host, const struct card *card)
{
	char name[SHELL_NAME_SIZE], engine[PATH_MAX];

	if (!card_read(card, "rom", "VBNV", name, sizeof(name)) || !strstr(name, "_base_") ||
	    sysfs_find(engine, card->dir, "dma.*") || sysfs_find(engine, card->dir, "m2m.*"))
		return FPGALEASE_PLUGIN_OK;
	return failed(host,
		      "%s has only its base partition, %s; load its shell with xbmgmt program "
		      "--shell, which is needed after every power cycle",
		      card->id, name);
}

const char *card_fault(const struct card *card)
{
	uint64_t stuck;
	char tripped[32];

	if (sysfs_read_number(card->dir, "device_bad_state", &stuck) == 0 && stuck)
		return "a compute unit that does not answer";
	/* Not detected_status, which stays set after the firewall has been cleared. */
	if (card_read(card, "firewall", "status", tripped, sizeof(tripped)) &&
	    strcmp(tripped, "0") != 0)
		return "a tripped firewall";
	return NULL;
}

bool card_shares_reset(const struct card *card)
{
	char shell[SHELL_NAME_SIZE];

	return card_read(card, "rom", "VBNV", shell, sizeof(shell)) && strstr(shell, "_u30_");
}
