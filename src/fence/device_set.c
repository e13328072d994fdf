/* SPDX-License-Identifier: Apache-2.0 */
#include "fence/device_set.h"

#include <string.h>

static bool is_before(const struct device *a, const struct device *b)
{
	if (a->kind != b->kind)
		return a->kind < b->kind;
	return a->major != b->major ? a->major < b->major : a->minor < b->minor;
}

static size_t position(const struct device_set *set, const struct device *device)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (is_before(&set->items[middle].device, device))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct device_access *device_set_find(const struct device_set *set, const struct device *device)
{
	size_t at = position(set, device);

	return at < set->count && device_equal(&set->items[at].device, device) ? &set->items[at]
									       : NULL;
}

unsigned int device_set_access(const struct device_set *set, const struct device *device)
{
	const struct device_access *item = device_set_find(set, device);

	return item ? item->access : 0;
}

int device_set_add(struct device_set *set, const struct device *device, unsigned int access)
{
	struct device_access *item = device_set_find(set, device);

	if (item) {
		item->access |= access;
		return 0;
	}

	size_t at = position(set, device);

	if (!APPEND(set->items, set->count))
		return -1;
	memmove(set->items + at + 1, set->items + at, (set->count - 1 - at) * sizeof(*set->items));
	set->items[at] = (struct device_access){ *device, access };
	return 0;
}

int device_set_add_list(struct device_set *set, const struct device_list *list, unsigned int access)
{
	for (size_t i = 0; i < list->count; i++)
		if (device_set_add(set, &list->items[i], access) < 0)
			return -1;
	return 0;
}

void device_set_done(struct device_set *set)
{
	free(set->items);
	*set = (struct device_set){ 0 };
}
