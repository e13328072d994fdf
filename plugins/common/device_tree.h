/* SPDX-License-Identifier: Apache-2.0 */
/* Whether libfdt can safely be given a flattened device tree from a file. */
#pragma once

#include <libfdt.h>
#include <stdbool.h>

/* `tree` is aligned as malloc() does it. */
static inline bool device_tree_is_sound(const void *tree, size_t size)
{
	int next = 0;

	if (size < sizeof(struct fdt_header) || fdt_version(tree) < 17 ||
	    fdt_totalsize(tree) > size || fdt_check_header(tree) != 0)
		return false;
	/* libfdt 1.6 takes blocks at any offset, and then hands out misaligned pointers. */
	if (fdt_off_dt_struct(tree) % 4 != 0 || fdt_off_mem_rsvmap(tree) % 8 != 0)
		return false;
	/* Before 1.7, a property of negative length passes the full check, or keeps it going for
	 * ever. */
	for (uint32_t tag = FDT_NOP; tag != FDT_END;) {
		const struct fdt_property *property = fdt_offset_ptr(tree, next, sizeof(*property));

		tag = fdt_next_tag(tree, next, &next);
		if (tag == FDT_PROP && (!property || fdt32_ld(&property->len) > size))
			return false;
	}
	return fdt_check_full(tree, size) == 0;
}
