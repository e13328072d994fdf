/* SPDX-License-Identifier: Apache-2.0 */
#include "fence/denials.h"

#include <linux/limits.h>
#include <sys/xattr.h>

/* One attribute holds 8,192 entries, so a longer record continues in .1, .2 and so on. */
#define PAGE_NAME "trusted.fpgalease.taken.%zu"
#define PAGE_ENTRIES (XATTR_SIZE_MAX / sizeof(struct entry))

struct entry {
	uint32_t minor;
	uint16_t major;
	char kind;
	uint8_t access;
};

int mark_set(const struct cgroup_dir *dir, const char *mark)
{
	return fsetxattr(dir->fd, mark, "1", 1, 0);
}

int mark_clear(const struct cgroup_dir *dir, const char *mark)
{
	return fremovexattr(dir->fd, mark) < 0 && errno != ENODATA ? -1 : 0;
}

bool mark_is_set(const struct cgroup_dir *dir, const char *mark)
{
	return fgetxattr(dir->fd, mark, NULL, 0) > 0;
}

int denials_read(const struct cgroup_dir *dir, struct device_set *taken)
{
	AUTO_FREE struct entry *entries = NULL;
	size_t count = PAGE_ENTRIES;
	char name[64];

	for (size_t page = 0; count == PAGE_ENTRIES; page++) {
		TEXT_FORMAT(name, PAGE_NAME, page);

		/* Ask for the size first: the kernel would clear the whole buffer at each read. */
		ssize_t size = fgetxattr(dir->fd, name, NULL, 0);

		if (size > 0 && !entries && !(entries = malloc(XATTR_SIZE_MAX)))
			return -1;
		if (size > 0)
			size = fgetxattr(dir->fd, name, entries, XATTR_SIZE_MAX);
		if (size < 0)
			return errno == ENODATA || errno == EOPNOTSUPP ? 0 : -1;
		count = size / sizeof(*entries);
		for (size_t i = 0; i < count; i++) {
			struct device device = { entries[i].kind, entries[i].major,
						 entries[i].minor };

			if (device_set_add(taken, &device, entries[i].access) < 0)
				return -1;
		}
	}
	return 0;
}

int denials_write(const struct cgroup_dir *dir, const struct device_set *taken)
{
	AUTO_FREE struct entry *entries = calloc(taken->count + 1, sizeof(*entries));
	char name[64];

	if (!entries)
		return -1;
	for (size_t i = 0; i < taken->count; i++) {
		const struct device_access *item = &taken->items[i];

		entries[i] = (struct entry){ item->device.minor, item->device.major,
					     item->device.kind, item->access };
	}
	for (size_t at = 0; at <= taken->count; at += PAGE_ENTRIES) {
		size_t count = taken->count - at < PAGE_ENTRIES ? taken->count - at : PAGE_ENTRIES;

		TEXT_FORMAT(name, PAGE_NAME, at / PAGE_ENTRIES);
		if (fsetxattr(dir->fd, name, entries + at, count * sizeof(*entries), 0) < 0)
			return errno == EOPNOTSUPP ? 0 : -1;
	}
	return 0;
}

int denials_inherit(struct device_set *taken, const struct device_set *above)
{
	for (size_t i = 0; i < above->count; i++) {
		const struct device_access *item = &above->items[i];

		if (!device_set_find(taken, &item->device) &&
		    device_set_add(taken, &item->device, item->access) < 0)
			return -1;
	}
	return 0;
}

int denials_read_above(const struct cgroup_dir *dir, struct device_set *above)
{
	AUTO_CGROUP_DIR struct cgroup_dir ancestor = CGROUP_DIR_NONE;

	if (cgroup_dir_copy(dir, &ancestor) < 0)
		return -1;
	while (cgroup_dir_ascend(&ancestor)) {
		AUTO_SET struct device_set taken = { 0 };

		if (denials_read(&ancestor, &taken) < 0 || denials_inherit(above, &taken) < 0)
			return -1;
	}
	return 0;
}
