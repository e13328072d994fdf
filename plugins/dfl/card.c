/* SPDX-License-Identifier: Apache-2.0 */
#include "dfl/card.h"

#include <string.h>

#define REGION "fpga_region/region*"
#define LEGACY_REGION "fpga/intel-fpga-dev.*"

static int unreadable(const struct fpgalease_host *host, const char *dir)
{
	return failed(host, "cannot read %s: %m; check that sysfs is mounted there", dir);
}

static bool has_match(const char *dir, const char *pattern)
{
	char found[PATH_MAX];

	return sysfs_find(found, dir, pattern);
}

static bool has_fme(const char *function)
{
	return has_match(function, REGION "/dfl-fme.*") ||
	       has_match(function, LEGACY_REGION "/intel-fpga-fme.*");
}

static int add_ports(struct listing *ports, const char *function)
{
	return listing_read(ports, function, REGION "/dfl-port.*") < 0
		       ? -1
		       : listing_read(ports, function, LEGACY_REGION "/intel-fpga-port.*");
}

static bool listed(const struct listing *listing, const char *address)
{
	for (size_t i = 0; i < listing->count; i++)
		if (strcmp(path_name(listing->paths[i]), address) == 0)
			return true;
	return false;
}

/* Adds the function that `dir` belongs to, unless either listing has it. */
static int add_function(struct listing *to, const struct listing *others, const char *dir)
{
	struct pci_function function;

	/* A DFL on a SoC's own bus has no PCI function, and a card may be going away. */
	if (pci_function_of(dir, &function) < 0)
		return errno == ENODEV || errno == ENOENT ? 0 : -1;
	if (listed(to, function.address) || (others && listed(others, function.address)))
		return 0;
	*strrchr(function.dir, '/') = '\0';
	return listing_read(to, function.dir, function.address);
}

/*
 * A hypervisor may put unrelated devices in one PCI slot, so a function belongs to the card only if
 * it has the card's vendor and device ids. A virtual function's device id is one higher.
 */
static bool is_sibling(const struct pci_function *card, const char *dir)
{
	uint64_t vendor, device;

	return strcmp(path_name(dir), card->address) != 0 &&
	       sysfs_read_number(dir, "vendor", &vendor) == 0 && vendor == card->vendor &&
	       sysfs_read_number(dir, "device", &device) == 0 &&
	       (device == card->device || device == card->device + 1) && !has_fme(dir);
}

static int add_virtual_functions(struct listing *to, const char *function)
{
	SCOPED(listing_done) struct listing links = { 0 };

	if (listing_read(&links, function, "virtfn*") < 0)
		return -1;
	for (size_t i = 0; i < links.count; i++)
		if (add_function(to, NULL, links.paths[i]) < 0)
			return -1;
	return 0;
}

static int add_siblings(struct listing *to, const struct pci_function *card)
{
	SCOPED(listing_done) struct listing slot = { 0 };
	char bus[PATH_MAX], pattern[sizeof(card->address)];

	STRING_FORMAT(bus, "%.*s", (int)(path_name(card->dir) - card->dir - 1), card->dir);
	STRING_FORMAT(pattern, "%.*s?", (int)strlen(card->address) - 1, card->address);
	if (listing_read(&slot, bus, pattern) < 0 || add_virtual_functions(to, card->dir) < 0)
		return -1;
	for (size_t i = 0; i < slot.count; i++)
		if (is_sibling(card, slot.paths[i]) &&
		    (add_function(to, NULL, slot.paths[i]) < 0 ||
		     add_virtual_functions(to, slot.paths[i]) < 0))
			return -1;
	return 0;
}

int card_list(const struct fpgalease_host *host, const struct roots *roots, struct listing *found)
{
	SCOPED(listing_done) struct listing engines = { 0 }, ports = { 0 }, claimed = { 0 };
	char class[PATH_MAX];
	struct pci_function pci;

	if (!STRING_FORMAT(class, "%s/class", roots->sysfs) ||
	    listing_read(&engines, class, REGION "/dfl-fme.*") < 0 ||
	    listing_read(&engines, class, LEGACY_REGION "/intel-fpga-fme.*") < 0 ||
	    add_ports(&ports, class) < 0)
		return unreadable(host, class);
	for (size_t i = 0; i < engines.count; i++)
		if (add_function(found, NULL, engines.paths[i]) < 0)
			return unreadable(host, engines.paths[i]);

	/*
	 * A port without a management engine, as in a virtual machine, counts as a card of its own.
	 */
	for (size_t i = 0; i < ports.count; i++) {
		if (pci_function_of(ports.paths[i], &pci) < 0 || listed(found, pci.address))
			continue;
		for (size_t j = 0; j < found->count && !listed(&claimed, pci.address); j++) {
			struct pci_function card;

			if (has_fme(found->paths[j]) &&
			    pci_function_of(found->paths[j], &card) == 0 &&
			    add_siblings(&claimed, &card) < 0)
				return unreadable(host, card.dir);
		}
		if (add_function(found, &claimed, pci.dir) < 0)
			return unreadable(host, pci.dir);
	}
	return FPGALEASE_PLUGIN_OK;
}

int card_read(const struct fpgalease_host *host, const struct roots *roots, const char *pci_dir,
	      struct card *ret)
{
	ret->roots = *roots;
	ret->fme[0] = '\0';
	if (pci_function_of(pci_dir, &ret->pci) < 0)
		return unreadable(host, pci_dir);

	const char *dir = ret->pci.dir;
	ret->legacy = has_match(dir, LEGACY_REGION);
	sysfs_find(ret->fme, dir,
		   ret->legacy ? LEGACY_REGION "/intel-fpga-fme.*" : REGION "/dfl-fme.*");
	if (add_ports(&ret->ports, dir) < 0 ||
	    (*ret->fme && add_siblings(&ret->siblings, &ret->pci) < 0))
		return unreadable(host, dir);

	ret->slot_count = ret->ports.count;
	for (size_t i = 0; i < ret->siblings.count; i++)
		if (add_ports(&ret->ports, ret->siblings.paths[i]) < 0)
			return unreadable(host, ret->siblings.paths[i]);
	/* The engine's port has been released to a virtual function. */
	if (!ret->slot_count && ret->ports.count)
		ret->slot_count = 1;
	return FPGALEASE_PLUGIN_OK;
}

int card_find(const struct fpgalease_host *host, const struct roots *roots, const char *address,
	      struct card *ret)
{
	char dir[PATH_MAX];

	if (!pci_is_address(address) ||
	    !STRING_FORMAT(dir, "%s/bus/pci/devices/%s", roots->sysfs, address) ||
	    access(dir, F_OK) < 0)
		return failed(host, "there is no PCI device %s; check the card with lspci",
			      address);

	int status = card_read(host, roots, dir, ret);
	if (!status && !ret->ports.count)
		return failed(
			host,
			"card %s has no port; load the dfl-pci and dfl-afu drivers, and assign "
			"the port if it was released",
			address);
	return status;
}

bool card_has_regions(const struct card *card)
{
	return card->slot_count > 1 && !card->siblings.count;
}

/* A port shows no number while its driver is not bound, but ports are made in order. */
uint64_t card_port_number(const struct card *card, size_t index)
{
	uint64_t number;

	return sysfs_read_number(card->ports.paths[index], "id", &number) == 0 ? number : index;
}

bool card_board_has_port(const struct card *card, size_t index)
{
	return !card->is_region || card_port_number(card, index) == card->region;
}

int card_find_board(const struct fpgalease_host *host, const struct roots *roots, const char *id,
		    struct card *ret)
{
	const char *infix = strstr(id, REGION_INFIX);
	char address[sizeof(ret->pci.address)];

	if (!infix || !string_to_number(infix + strlen(REGION_INFIX), &ret->region))
		return card_find(host, roots, id, ret);
	ret->is_region = true;
	STRING_FORMAT(address, "%.*s", (int)(infix - id), id);

	int status = card_find(host, roots, address, ret);

	for (size_t i = 0; !status && i < ret->slot_count; i++)
		if (card_board_has_port(ret, i))
			return FPGALEASE_PLUGIN_OK;
	return status ?: failed(host, "there is no port %s; assign it if it was released", id);
}

void card_done(struct card *card)
{
	listing_done(&card->siblings);
	listing_done(&card->ports);
}

const char *card_model(const struct card *card)
{
	static const struct {
		unsigned int vendor, device, subsystem; /* 0 is any */
		const char *name;
	} models[] = {
		{ 0x8086, 0xbcbd, 0, "Intel Xeon with integrated FPGA" },
		{ 0x8086, 0xbcc0, 0, "Intel Xeon with integrated FPGA" },
		{ 0x8086, 0x09c4, 0, "Intel PAC with Arria 10 GX" },
		{ 0x8086, 0x0b2b, 0, "Intel PAC D5005" },
		{ 0x8086, 0x0b30, 0, "Intel PAC N3000" },
		{ 0x8086, 0xbcce, 0x138d, "Intel PAC D5005 (OFS)" },
		{ 0x8086, 0xbcce, 0x1770, "Intel N6000" },
		{ 0x8086, 0xbcce, 0x1771, "Intel N6001" },
		{ 0x8086, 0xbcce, 0x17d4, "Intel IPU F2000X-PL" },
		{ 0x8086, 0xbcce, 0, "Open FPGA Stack card" },
		{ 0x8086, 0xaf00, 0, "Open FPGA Stack card" },
		{ 0x1c2c, 0x1000, 0, "Silicom N5010" },
		{ 0x1c2c, 0x1001, 0, "Silicom N5011" },
		{ 0x1c2c, 0x1002, 0, "Silicom N5013" },
		{ 0x1c2c, 0x1003, 0, "Silicom N5014" },
	};
	uint64_t subsystem = 0;

	sysfs_read_number(card->pci.dir, "subsystem_device", &subsystem);
	for (size_t i = 0; i < LENGTH(models); i++) {
		bool virtual = !*card->fme && card->pci.device == models[i].device + 1;

		if (models[i].vendor == card->pci.vendor &&
		    (models[i].device == card->pci.device || virtual) &&
		    (!models[i].subsystem || models[i].subsystem == subsystem))
			return models[i].name;
	}
	return NULL;
}

bool card_interface_id(const struct card *card, char ret[UUID_SIZE])
{
	char dir[PATH_MAX], text[64];

	/* The card's own region has a compat_id too, which cannot be read. */
	return *card->fme &&
	       sysfs_find(dir, card->fme, card->legacy ? "pr" : "dfl-fme-region.*/" REGION) &&
	       sysfs_read(dir, card->legacy ? "interface_id" : "compat_id", text, sizeof(text)) ==
		       0 &&
	       uuid_normalize(ret, text);
}

void card_manager_read(const struct card *card, const char *name, char *value, size_t size)
{
	char dir[PATH_MAX];

	*value = '\0';
	if (*card->fme &&
	    sysfs_find(dir, card->fme,
		       card->legacy ? "fpga_manager/fpga*" : "dfl-fme-mgr.*/fpga_manager/fpga*"))
		sysfs_read(dir, name, value, size);
}

bool function_uses_vfio(const char *function)
{
	char driver[NAME_MAX + 1];

	return sysfs_link_name(function, "driver", driver, sizeof(driver)) == 0 &&
	       strcmp(driver, "vfio-pci") == 0;
}

bool function_vfio_group(const struct roots *roots, const char *function, char ret[PATH_MAX])
{
	static const char *const prefixes[] = { "", "noiommu-" };
	char group[32];

	if (!function_uses_vfio(function) ||
	    sysfs_link_name(function, "iommu_group", group, sizeof(group)) < 0)
		return false;
	for (size_t i = 0; i < LENGTH(prefixes); i++)
		if (string_format(ret, PATH_MAX, "%s/class/vfio/%s%s", roots->sysfs, prefixes[i],
				  group) &&
		    sysfs_has(ret, "dev"))
			return true;
	return false;
}
