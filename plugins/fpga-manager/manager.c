/* SPDX-License-Identifier: Apache-2.0 */
#include "manager.h"

#include "common/nodes.h"
#include "common/sysfs.h"
#include "common/words.h"

#include <fcntl.h>
#include <string.h>

#define MANAGERS "class/fpga_manager/fpga*"
#define ZYNQ_IDCODE_MASK 0x0ffe0fff /* all but version and device */
#define ZYNQ_IDCODE 0x03720093

/* PCI cards have managers too, and plugins of their own. */
static const char *const names[] = {
	[FABRIC_ZYNQ] = "Xilinx Zynq FPGA Manager",
	[FABRIC_ZYNQMP] = "Xilinx ZynqMP FPGA Manager",
	[FABRIC_CYCLONE_V] = "Altera SOCFPGA FPGA Manager",
};

static bool read_manager(const char *dir, struct manager *ret)
{
	if (sysfs_read(dir, "name", ret->name, sizeof(ret->name)) < 0)
		return false;
	for (ret->fabric = 0; ret->fabric < LENGTH(names); ret->fabric++)
		if (strcmp(ret->name, names[ret->fabric]) == 0)
			return STRING_FORMAT(ret->dir, "%s", dir) &&
			       sysfs_link_name(dir, "device", ret->id, sizeof(ret->id)) == 0;
	return false;
}

static int cannot_list(const struct fpgalease_host *host, const struct soc *soc)
{
	return failed(host, "cannot list FPGA managers in %s: %m; check that sysfs is readable",
		      soc->roots.sysfs);
}

int managers_discover(const struct fpgalease_host *host, const struct soc *soc)
{
	SCOPED(listing_done) struct listing found = { 0 };
	struct manager manager;
	char node[NAME_MAX];

	if (listing_read(&found, soc->roots.sysfs, MANAGERS) < 0)
		return cannot_list(host, soc);
	for (size_t i = 0; i < found.count; i++) {
		if (!read_manager(found.paths[i], &manager))
			continue;
		host->add_board(host, manager.id, manager.name, -1, NULL);
		/* Only Xilinx's kernels have it. */
		STRING_FORMAT(node, "class/misc/%s", path_name(manager.dir));
		if (node_add_matching(host, &soc->roots, soc->roots.sysfs, node,
				      FPGALEASE_NODE_MANAGEMENT) < 0)
			return cannot_list(host, soc);
	}
	return FPGALEASE_PLUGIN_OK;
}

int manager_find(const struct fpgalease_host *host, const struct soc *soc, const char *id,
		 struct manager *ret)
{
	SCOPED(listing_done) struct listing found = { 0 };

	if (listing_read(&found, soc->roots.sysfs, MANAGERS) < 0)
		return cannot_list(host, soc);
	for (size_t i = 0; i < found.count; i++)
		if (read_manager(found.paths[i], ret) && strcmp(ret->id, id) == 0)
			return FPGALEASE_PLUGIN_OK;
	return failed(host, "%s has no FPGA manager; load its driver", id);
}

/* A property that refers to a node, or 0. */
static uint32_t read_phandle(const char *dir, const char *name)
{
	char path[PATH_MAX];
	uint32_t value;
	SCOPED_FD int fd =
		STRING_FORMAT(path, "%s/%s", dir, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	return fd >= 0 && read(fd, &value, sizeof(value)) == sizeof(value) ? value : 0;
}

bool manager_region(const struct soc *soc, const struct manager *manager, char ret[PATH_MAX])
{
	SCOPED(listing_done) struct listing nodes = { 0 };
	uint32_t phandle = read_phandle(manager->dir, "of_node/phandle");

	if (!phandle || listing_read(&nodes, soc->roots.sysfs, "class/fpga_region/*/of_node") < 0)
		return false;
	/* In order of their numbers, so the whole fabric comes before any part of it. */
	for (size_t i = 0; i < nodes.count; i++)
		if (read_phandle(nodes.paths[i], "fpga-mgr") == phandle)
			return realpath(nodes.paths[i], ret);
	return false;
}

/* The kernel shows the five bits of the IDCODE that tell one Zynq-7000 from another. */
static bool fits_zynq(const struct soc *soc, const struct bitstream *image, char *part, size_t size)
{
	uint32_t idcode = ZYNQ_IDCODE, mask = ZYNQ_IDCODE_MASK;
	uint64_t device;

	string_format(part, size, "a Zynq-7000");
	if (sysfs_read_number(soc->roots.sysfs, "devices/soc0/soc_id", &device) == 0 &&
	    device < 32) {
		idcode |= device << 12;
		mask |= 0x1f << 12;
		string_format(part, size, "a Zynq-7000 (IDCODE 0x%08x)", idcode);
	}
	return image->maker == MAKER_XILINX &&
	       (image->idcode ? (image->idcode & mask) == idcode : parts_agree(image->part, "7z"));
}

int manager_check_fit(const struct fpgalease_host *host, const struct soc *soc,
		      const struct manager *manager, const struct bitstream *image)
{
	char part[64];
	bool fits;

	if (manager->fabric == FABRIC_ZYNQ) {
		fits = fits_zynq(soc, image, part, sizeof(part));
	} else if (manager->fabric == FABRIC_ZYNQMP) {
		fits = bitstream_may_be_zynqmp(image);
		STRING_FORMAT(part, "a Zynq UltraScale+");
	} else {
		fits = image->maker == MAKER_INTEL &&
		       (!*image->part || strcmp(image->part, PART_SERIES_V) == 0);
		STRING_FORMAT(part, "a Cyclone V");
	}
	if (!fits)
		return bitstream_mismatch(host, image, manager->id, part);
	return bitstream_check_part_key(host, image, manager->id);
}
