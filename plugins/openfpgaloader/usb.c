/* SPDX-License-Identifier: Apache-2.0 */
#include "usb.h"

#include "common/memo.h"
#include "common/nodes.h"
#include "common/sysfs.h"
#include "common/words.h"

#include <fnmatch.h>
#include <string.h>

#define DEVICES "bus/usb/devices"
#define DISK "host*/target*/*/"

struct probes {
	struct probe *items;
	size_t count;
};

static void probes_done(struct probes *probes)
{
	free(probes->items);
}

static bool looks_like_port(const char *text)
{
	return fnmatch("+([0-9])-+([0-9.])", text, FNM_EXTMATCH) == 0;
}

/* False also for a device that is being unplugged. */
static bool read_probe(const char *dir, const struct loader *loader, const struct cable *configured,
		       struct probe *ret)
{
	char vendor[8], product[8], text[128];
	uint32_t usb_id;

	if (!looks_like_port(path_name(dir)) || !STRING_FORMAT(ret->port, "%s", path_name(dir)) ||
	    sysfs_read(dir, "idVendor", vendor, sizeof(vendor)) < 0 ||
	    sysfs_read(dir, "idProduct", product, sizeof(product)) < 0 ||
	    !STRING_FORMAT(text, "%s:%s", vendor, product) || !usb_id_parse(text, &usb_id))
		return false;
	sysfs_read(dir, "manufacturer", text, sizeof(text));
	if (!cable_of_device(configured, usb_id, text, &ret->cable))
		return false;
	sysfs_read(dir, "product", ret->product, sizeof(ret->product));
	ret->wanted = !loader->usb_product || fnmatch(loader->usb_product, ret->product, 0) == 0;
	/* The serial is not trusted: a holder of the JTAG node can rewrite it. */
	sysfs_read(dir, "serial", ret->serial, sizeof(ret->serial));
	if (!loader_is_name(ret->serial) || looks_like_port(ret->serial))
		*ret->serial = '\0';
	return sysfs_read_number(dir, "busnum", &ret->bus) == 0 &&
	       sysfs_read_number(dir, "devnum", &ret->device) == 0;
}

static bool memo_is(const struct fpgalease_host *host, const char *kind, const char *key,
		    const char *expected)
{
	char name[128], text[PROBE_ID_SIZE];

	return STRING_FORMAT(name, "%s-%s", kind, key) &&
	       memo_read(host, name, text, sizeof(text)) && strcmp(text, expected) == 0;
}

static int memo_set(const struct fpgalease_host *host, const char *kind, const char *key,
		    const char *text)
{
	char name[128];

	STRING_FORMAT(name, "%s-%s", kind, key);
	return memo_write(host, name, text);
}

/*
 * A board's id is its serial, which follows it to another port. If two probes share a serial, the
 * id is the port. An id must not change when such a twin comes or goes, or a leased board could be
 * leased again. So the memo "home" records the port of the probe that a serial names, and the memo
 * "twin" each port whose probe goes by its port.
 */
static int name_probe(const struct fpgalease_host *host, const struct probes *all,
		      struct probe *probe)
{
	bool shared = false;

	STRING_FORMAT(probe->id, "%s", probe->port);
	if (!*probe->serial || memo_is(host, "twin", probe->port, probe->serial))
		return FPGALEASE_PLUGIN_OK;
	if (memo_is(host, "home", probe->serial, probe->port)) {
		STRING_FORMAT(probe->id, "%s", probe->serial);
		return FPGALEASE_PLUGIN_OK;
	}
	for (const struct probe *other = all->items; other < all->items + all->count; other++)
		shared |= other != probe && strcmp(other->serial, probe->serial) == 0;
	if (shared)
		return memo_set(host, "twin", probe->port, probe->serial);
	STRING_FORMAT(probe->id, "%s", probe->serial);
	return memo_set(host, "home", probe->serial, probe->port);
}

static int cannot_list(const struct fpgalease_host *host, const struct loader *loader)
{
	return failed(host, "cannot list USB devices in %s: %m; check that sysfs is readable",
		      loader->roots.sysfs);
}

static int scan(const struct fpgalease_host *host, const struct loader *loader, struct probes *ret)
{
	SCOPED(listing_done) struct listing devices = { 0 };
	struct cable configured;
	int status = cable_of_settings(host, loader, &configured);

	if (status)
		return status;
	if (listing_read(&devices, loader->roots.sysfs, DEVICES "/[0-9]*-*") < 0)
		return cannot_list(host, loader);
	ret->items = calloc(devices.count + 1, sizeof(*ret->items));
	if (!ret->items)
		return out_of_memory(host);
	for (size_t i = 0; i < devices.count; i++)
		ret->count +=
			read_probe(devices.paths[i], loader, &configured, &ret->items[ret->count]);
	for (size_t i = 0; i < ret->count && !status; i++)
		if (ret->items[i].wanted)
			status = name_probe(host, ret, &ret->items[i]);
	return status;
}

/* Some probes show a disk, and write whatever is copied to it to the board's flash. */
static int add_disks(const struct fpgalease_host *host, const struct roots *roots, const char *dir)
{
	SCOPED(listing_done) struct listing disks = { 0 };

	if (listing_read(&disks, dir, DISK "block/*") < 0 ||
	    listing_read(&disks, dir, DISK "block/*/sd*") < 0)
		return -1;
	for (size_t i = 0; i < disks.count; i++) {
		unsigned int major, minor;
		char path[PATH_MAX];

		if (node_read_numbers(disks.paths[i], &major, &minor) == 0 &&
		    STRING_FORMAT(path, "%s/%s", roots->dev, path_name(disks.paths[i])))
			host->add_node(host, 'b', major, minor, FPGALEASE_NODE_MANAGEMENT, path);
	}
	return node_add_matching(host, roots, dir, DISK "scsi_generic/*",
				 FPGALEASE_NODE_MANAGEMENT);
}

static int add_interface(const struct fpgalease_host *host, const struct roots *roots,
			 const char *dir, bool jtag)
{
	const struct {
		const char *pattern;
		enum fpgalease_node_role role;
	} kinds[] = {
		{ "ttyUSB*/tty/*", jtag ? FPGALEASE_NODE_PROGRAMMING : FPGALEASE_NODE_TENANT },
		{ "tty/*", FPGALEASE_NODE_TENANT },
		{ "*:*/hidraw/*", FPGALEASE_NODE_PROGRAMMING },
		{ "gpiochip*", FPGALEASE_NODE_PROGRAMMING },
	};

	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (node_add_matching(host, roots, dir, kinds[i].pattern, kinds[i].role) < 0)
			return -1;
	return add_disks(host, roots, dir);
}

/* The first serial port that is not the JTAG interface's. Returns whether this interface has it. */
static bool report_console(const struct fpgalease_host *host, const struct roots *roots,
			   const char *dir, bool jtag)
{
	char tty[PATH_MAX], path[PATH_MAX];

	if (!((!jtag && sysfs_find(tty, dir, "ttyUSB*/tty/*")) || sysfs_find(tty, dir, "tty/*")) ||
	    !STRING_FORMAT(path, "%s/%s", roots->dev, path_name(tty)))
		return false;
	host->report(host, "console", path);
	return true;
}

static int add_probe(const struct fpgalease_host *host, const struct roots *roots,
		     const struct probe *probe)
{
	SCOPED(listing_done) struct listing interfaces = { 0 };
	int jtag = cable_jtag_interface(&probe->cable);
	struct pci_function controller;
	bool has_console = false;
	char dir[PATH_MAX];

	if (!STRING_FORMAT(dir, "%s/" DEVICES "/%s", roots->sysfs, probe->port))
		return -1;
	host->add_board(host, probe->id, *probe->product ? probe->product : probe->cable.name,
			pci_function_of(dir, &controller) == 0 ? controller.numa_node : -1, NULL);
	if ((node_add_sysfs(host, roots, dir, NULL, FPGALEASE_NODE_PROGRAMMING) < 0 &&
	     errno != ENOENT) ||
	    listing_read(&interfaces, dir, "*:*.*") < 0)
		return -1;
	for (size_t i = 0; i < interfaces.count; i++) {
		long number = strtol(strrchr(interfaces.paths[i], '.') + 1, NULL, 10);

		if (add_interface(host, roots, interfaces.paths[i], number == jtag) < 0)
			return -1;
		has_console = has_console ||
			      report_console(host, roots, interfaces.paths[i], number == jtag);
	}
	return 0;
}

int usb_discover(const struct fpgalease_host *host, const struct loader *loader)
{
	SCOPED(probes_done) struct probes probes = { 0 };
	int status = scan(host, loader, &probes);

	for (size_t i = 0; i < probes.count && !status; i++) {
		if (!probes.items[i].wanted)
			continue;
		if (add_probe(host, &loader->roots, &probes.items[i]) < 0)
			status = cannot_list(host, loader);
		else if (host->setting(host, "part"))
			host->report(host, "part", host->setting(host, "part"));
	}
	return status;
}

int usb_find(const struct fpgalease_host *host, const struct loader *loader, const char *id,
	     struct probe *ret)
{
	SCOPED(probes_done) struct probes probes = { 0 };
	const struct probe *found = NULL;
	int status = scan(host, loader, &probes);

	if (status)
		return status;
	for (size_t i = 0; i < probes.count; i++)
		if (probes.items[i].wanted && strcmp(probes.items[i].id, id) == 0)
			found = &probes.items[i];
	if (!found)
		return failed(host, "board %s is not on USB; check its cable and power", id);
	for (size_t i = 0; i < probes.count && !cable_is_addressable(&found->cable); i++)
		if (&probes.items[i] != found &&
		    strcmp(probes.items[i].cable.name, found->cable.name) == 0)
			return failed(
				host,
				"openFPGALoader cannot tell the %s at USB port %s from the one at "
				"%s, and might load the wrong board; unplug one",
				found->cable.name, found->port, probes.items[i].port);
	*ret = *found;
	return FPGALEASE_PLUGIN_OK;
}
