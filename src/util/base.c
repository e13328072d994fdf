/* SPDX-License-Identifier: Apache-2.0 */
#include "util/base.h"

#include <string.h>

void *array_append(void *items_address, size_t *count, size_t item_size)
{
	char *items;

	memcpy(&items, items_address, sizeof(items));
	/* The capacity is the next power of two, so it need not be stored. */
	if ((*count & (*count - 1)) == 0) {
		items = reallocarray(items, *count ? *count * 2 : 1, item_size);
		if (!items)
			return NULL;
		memcpy(items_address, &items, sizeof(items));
	}
	return memset(items + (*count)++ * item_size, 0, item_size);
}
