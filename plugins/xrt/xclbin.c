/* SPDX-License-Identifier: Apache-2.0 */
#include "xclbin.h"

#include "common/device_tree.h"

#include <inttypes.h>
#include <string.h>

enum offset {
	AT_LENGTH = 304,
	AT_TIMESTAMP = 320,
	AT_MINOR_VERSION = 331,
	AT_MODE = 332,
	AT_INTERFACE = 336,
	AT_PLATFORM = 352,
	AT_UUID = 416,
	AT_SECTION_COUNT = 448,
	AT_SECTIONS = 456,
};

#define SECTION_ENTRY_SIZE 40
#define SECTION_LIMIT 65536
#define METADATA_LIMIT (16 << 20)

enum section_kind {
	BITSTREAM = 0,
	PDI = 18,
	PARTIAL_PDI = 19,
	PARTITION_METADATA = 20
};

#define damaged(host, what) bad_image(host, "the xclbin has " what "; build it again")

/* Reads a field whose place the caller has already checked against the file's length. */
static uint64_t field(struct bytes from, uint64_t offset, size_t width)
{
	uint64_t value = 0;

	bytes_le(from, offset, width, &value);
	return value;
}

/* The metadata is a device tree, with a node beneath /interfaces for each shell it plugs into. */
static int read_interfaces(const struct fpgalease_host *host, struct bytes section,
			   struct xclbin *ret)
{
	if (!section.size || section.size > METADATA_LIMIT)
		return damaged(host, "damaged partition metadata");

	/* libfdt wants it aligned. */
	SCOPED_MEMORY void *tree = malloc(section.size);
	if (!tree)
		return out_of_memory(host);
	memcpy(tree, section.data, section.size);
	if (!device_tree_is_sound(tree, section.size))
		return damaged(host, "damaged partition metadata");

	int interfaces = fdt_path_offset(tree, "/interfaces"), node;
	if (interfaces < 0)
		return FPGALEASE_PLUGIN_OK;
	fdt_for_each_subnode(node, tree, interfaces)
	{
		const char *id = fdt_stringlist_get(tree, node, "interface_uuid", 0, NULL);

		if (!id)
			continue;
		if (ret->interface_count == INTERFACE_LIMIT)
			return damaged(host, "too many interface ids");
		if (!uuid_normalize(ret->interfaces[ret->interface_count++], id))
			return damaged(host, "an interface id that is no UUID");
	}
	return FPGALEASE_PLUGIN_OK;
}

static int read_sections(const struct fpgalease_host *host, struct bytes file, struct xclbin *ret)
{
	uint64_t count = field(file, AT_SECTION_COUNT, 4);
	struct bytes table, section, metadata = { 0 };

	if (count > SECTION_LIMIT ||
	    !bytes_slice(file, AT_SECTIONS, count * SECTION_ENTRY_SIZE, &table))
		return damaged(host, "more sections than fit in it");
	for (size_t at = 0; at < table.size; at += SECTION_ENTRY_SIZE) {
		uint64_t kind = field(table, at, 4);

		if (!bytes_slice(file, field(table, at + 24, 8), field(table, at + 32, 8),
				 &section))
			return damaged(host, "a section that lies beyond its end");
		ret->fabric |= kind == BITSTREAM || kind == PDI || kind == PARTIAL_PDI;
		ret->aws |= kind == BITSTREAM && (bytes_match(section, 0, "agfi-", 5) ||
						  bytes_match(section, 0, "afi-", 4));
		/* The driver reads the first. */
		if (kind == PARTITION_METADATA && !metadata.data)
			metadata = section;
	}
	return metadata.data ? read_interfaces(host, metadata, ret) : FPGALEASE_PLUGIN_OK;
}

int xclbin_parse(const struct fpgalease_host *host, struct bytes file, struct xclbin *ret)
{
	*ret = (struct xclbin){ 0 };
	if (!bytes_match(file, 0, "xclbin2", 7))
		return FPGALEASE_PLUGIN_UNSUPPORTED;

	uint64_t length = field(file, AT_LENGTH, 8);
	if (file.size < AT_SECTIONS)
		return bad_image(host, "the xclbin is cut off in its header; copy it again");
	if (length > file.size)
		return bad_image(host,
				 "the xclbin is cut off: it has %zu of its %" PRIu64
				 " bytes; copy it again",
				 file.size, length);
	if (length < AT_SECTIONS)
		return damaged(host, "a length that is shorter than its header");
	file.size = length;

	uuid_format(ret->uuid, file.data + AT_UUID);
	if (uuid_is_zero(ret->uuid))
		return damaged(host, "no UUID, so the driver would refuse it");
	bytes_text((struct bytes){ file.data + AT_PLATFORM, 64 }, ret->platform,
		   sizeof(ret->platform));
	ret->timestamp = field(file, AT_TIMESTAMP, 8);
	ret->emulation = field(file, AT_MODE, 2) >= 4 && field(file, AT_MODE, 2) <= 6;

	int status = read_sections(host, file, ret);
	/* Before version 2.15 this field held the id of the shell's ROM. */
	if (!status && !ret->interface_count && field(file, AT_MINOR_VERSION, 1) >= 15) {
		uuid_format(ret->interfaces[0], file.data + AT_INTERFACE);
		ret->interface_count = !uuid_is_zero(ret->interfaces[0]);
	}
	return status;
}

int xclbin_read(const struct fpgalease_host *host, const char *path, struct xclbin *ret)
{
	SCOPED(bytes_unmap) struct bytes file = { 0 };
	int status = bytes_map(host, path, &file);

	return status ? status : xclbin_parse(host, file, ret);
}
