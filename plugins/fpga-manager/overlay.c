/* SPDX-License-Identifier: Apache-2.0 */
#include "overlay.h"

#include "common/device_tree.h"

#include <string.h>

#define ROOM (2 * PATH_MAX) /* for what is added */
#define NO_MEMORY "there is no memory for it"

static const char *finish(struct overlay *overlay, int result)
{
	if (result >= 0)
		result = fdt_pack(overlay->tree);
	if (result < 0)
		return fdt_strerror(result);
	overlay->size = fdt_totalsize(overlay->tree);
	return NULL;
}

const char *overlay_adopt(struct bytes file, const char *firmware, struct overlay *ret)
{
	int fragment, region = -1;

	if (file.size > OVERLAY_LIMIT)
		return "it is larger than 1 MiB";
	void *tree = ret->tree = calloc(1, file.size + ROOM);
	if (!tree)
		return NO_MEMORY;
	memcpy(tree, file.data, file.size);
	if (!device_tree_is_sound(tree, file.size) ||
	    fdt_open_into(tree, tree, (int)(file.size + ROOM)) != 0)
		return "it is not a compiled overlay, or is damaged";

	/*
	 * Look only at each fragment's top node. Deeper down, firmware-name names some other
	 * device's firmware.
	 */
	fdt_for_each_subnode(fragment, tree, 0)
	{
		int body = fdt_subnode_offset(tree, fragment, "__overlay__");

		if (body < 0 || !fdt_getprop(tree, body, "firmware-name", NULL))
			continue;
		if (region >= 0)
			return "it names two images";
		if (fdt_getprop(tree, body, "partial-fpga-config", NULL))
			return "it is for a partial bitstream";
		region = body;
	}
	ret->programs = region >= 0;
	return finish(ret,
		      region < 0 ? 0 : fdt_setprop_string(tree, region, "firmware-name", firmware));
}

const char *overlay_make(const char *region, const char *firmware, struct overlay *ret)
{
	void *tree = ret->tree = calloc(1, ROOM);

	if (!tree)
		return NO_MEMORY;
	ret->programs = true;

	int node = fdt_create_empty_tree(tree, ROOM);
	if (node >= 0)
		node = fdt_add_subnode(tree, 0, "fragment@0");
	int result = node < 0 ? node : fdt_setprop_string(tree, node, "target-path", region);
	node = result < 0 ? result : fdt_add_subnode(tree, node, "__overlay__");
	return finish(ret,
		      node < 0 ? node : fdt_setprop_string(tree, node, "firmware-name", firmware));
}

void overlay_done(struct overlay *overlay)
{
	free(overlay->tree);
	*overlay = (struct overlay){ 0 };
}
