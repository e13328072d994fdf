/* SPDX-License-Identifier: Apache-2.0 */
#include "image/cache/eviction.h"
#include "image/cache/shared_fetch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>

#define LEFTOVER_LIFE_S (24 * 3600)
/* The store shares the disk, and must still be able to release a board. */
#define DISK_RESERVE ((uint64_t)16 << 20)

struct entry {
	char name[IMAGE_NAME_SIZE];
	uint64_t size;
	int64_t used_ns;
};

struct inventory {
	struct entry *entries; /* least recently used first */
	size_t count;
	uint64_t bytes;
};

static void inventory_done(struct inventory *inventory)
{
	free(inventory->entries);
}

static DIR *open_area(const struct config *config, const char *area)
{
	char path[PATH_MAX];

	cache_path(config, area, "", path);
	return opendir(path);
}

static const char *next_file(DIR *dir, struct stat *st)
{
	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (fstatat(dirfd(dir), entry->d_name, st, AT_SYMLINK_NOFOLLOW) == 0 &&
		    !S_ISDIR(st->st_mode))
			return entry->d_name;
	return NULL;
}

static int by_last_use(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	return (left->used_ns > right->used_ns) - (left->used_ns < right->used_ns);
}

static int take_inventory(const struct config *config, struct inventory *ret, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = open_area(config, "images");
	char mark[PATH_MAX];
	struct stat st;

	if (!dir && errno != ENOENT)
		return error_raise(err, REASON_FILE, "check state_dir",
				   "cannot list the image cache in %s: %m", config->state_dir);
	for (const char *name; (name = next_file(dir, &st));) {
		struct entry *entry = APPEND(ret->entries, ret->count);

		if (!entry)
			return error_oom(err);
		TEXT_COPY(entry->name, name);
		entry->size = st.st_size;
		ret->bytes += entry->size;
		cache_path(config, "seals", name, mark);
		if (stat(mark, &st) == 0)
			entry->used_ns = st.st_mtim.tv_sec * 1000000000LL + st.st_mtim.tv_nsec;
	}
	if (ret->count)
		qsort(ret->entries, ret->count, sizeof(*ret->entries), by_last_use);
	return 0;
}

int eviction_count(const struct config *config, uint64_t *images, uint64_t *bytes,
		   struct error *err)
{
	CLEANUP(inventory_done) struct inventory inventory = { 0 };

	if (take_inventory(config, &inventory, err) < 0)
		return -1;
	*images = inventory.count;
	*bytes = inventory.bytes;
	return 0;
}

static void drop(const struct config *config, const struct entry *entry,
		 const struct observer *observer, struct removed *removed)
{
	if (cache_remove(config, entry->name, observer)) {
		removed->images++;
		removed->bytes += entry->size;
	}
}

static void drop_oldest(const struct config *config, const struct inventory *inventory,
			uint64_t bytes, const struct observer *observer, struct removed *removed)
{
	uint64_t goal = removed->bytes + bytes;

	for (size_t i = 0; i < inventory->count && removed->bytes < goal; i++)
		drop(config, &inventory->entries[i], observer, removed);
}

void eviction_trim(const struct config *config, const struct observer *observer,
		   struct removed *removed)
{
	CLEANUP(inventory_done) struct inventory inventory = { 0 };
	struct error ignored;

	if (take_inventory(config, &inventory, &ignored) == 0 &&
	    inventory.bytes > config->cache_size)
		drop_oldest(config, &inventory, inventory.bytes - config->cache_size, observer,
			    removed);
}

int eviction_drop_others(const struct config *config, const struct text_list *keep,
			 const struct observer *observer, struct removed *removed,
			 struct error *err)
{
	CLEANUP(inventory_done) struct inventory inventory = { 0 };

	if (take_inventory(config, &inventory, err) < 0)
		return -1;
	for (size_t i = 0; i < inventory.count; i++)
		if (!text_list_has(keep, inventory.entries[i].name))
			drop(config, &inventory.entries[i], observer, removed);
	return 0;
}

/* How many bytes must be freed before `bytes` can be written. */
static uint64_t shortfall(const struct config *config, uint64_t bytes)
{
	char path[PATH_MAX];
	struct statvfs disk;

	cache_path(config, "work", "", path);
	if (statvfs(path, &disk) < 0 || disk.f_blocks == 0)
		return 0;

	uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
	uint64_t twentieth = (uint64_t)disk.f_blocks * disk.f_frsize / 20;
	uint64_t wanted = bytes + (twentieth < DISK_RESERVE ? twentieth : DISK_RESERVE);

	return wanted > available ? wanted - available : 0;
}

static int make_room(const struct config *config, uint64_t bytes, const struct observer *observer,
		     struct error *err)
{
	CLEANUP(inventory_done) struct inventory inventory = { 0 };
	struct removed removed = { 0 };
	uint64_t spare = 0;

	if (!shortfall(config, bytes))
		return 0;
	eviction_sweep(config, true, &removed);
	if (take_inventory(config, &inventory, err) < 0)
		return -1;
	for (size_t i = 0; i < inventory.count; i++)
		if (!cache_is_pinned(config, inventory.entries[i].name))
			spare += inventory.entries[i].size;

	uint64_t missing = shortfall(config, bytes);

	if (missing > spare)
		return error_raise(err, REASON_FILE, "free space there, or move state_dir",
				   "no space left for the image cache in %s: the disk is %" PRIu64
				   " bytes short",
				   config->state_dir, missing - spare);
	drop_oldest(config, &inventory, missing, observer, &removed);
	return 0;
}

static int reserve(const struct config *config, int fd, uint64_t size,
		   const struct observer *observer, struct error *err)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return cache_write_failed(config, err);

	/* A download that is resumed may have its space already. */
	uint64_t allocated = (uint64_t)st.st_blocks * S_BLKSIZE;

	if (size <= allocated)
		return 0;
	if (make_room(config, size - allocated, observer, err) < 0)
		return -1;
	if (size > (uint64_t)st.st_size &&
	    fallocate(fd, FALLOC_FL_KEEP_SIZE, st.st_size, size - st.st_size) < 0 &&
	    errno != EOPNOTSUPP)
		return cache_write_failed(config, err);
	return 0;
}

int eviction_reserve(const struct config *config, int fd, uint64_t size,
		     const struct observer *observer, struct error *err)
{
	/* If a stopped process keeps the lock, going on without it is better than failing. */
	AUTO_CLOSE UNUSED int lock = cache_lock(config, "work", observer);

	if (reserve(config, fd, size, observer, err) == 0)
		return 0;
	/* Done under the lock, so that of two downloads that do not both fit, only one fails. */
	if (ftruncate(fd, 0) < 0)
		return cache_write_failed(config, err);
	return -1;
}

static bool is_old(const struct stat *st)
{
	return llabs((long long)(time(NULL) - st->st_mtime)) > LEFTOVER_LIFE_S;
}

static void sweep_work(const struct config *config, bool downloads_too, struct removed *removed)
{
	AUTO_CLOSEDIR DIR *dir = open_area(config, "work");
	struct shared_fetch shared;
	struct stat st;

	for (const char *name; (name = next_file(dir, &st));) {
		const char *suffix = strchrnul(name, '.');

		if (text_equal(suffix, ".download") && !downloads_too && !is_old(&st))
			continue;
		if (!shared_fetch_try(&shared, config, name))
			continue;
		if (!text_equal(suffix, ".lock") && unlinkat(dirfd(dir), name, 0) == 0)
			removed->bytes += st.st_size;
		shared_fetch_end(&shared, NULL);
	}
}

static bool has_image(const struct config *config, const char *name)
{
	char path[PATH_MAX];

	cache_path(config, "images", name, path);
	return access(path, F_OK) == 0;
}

/*
 * A place's answer is kept after its image is gone. If the place goes down, it tells which digest a
 * later repository must have to stand in.
 */
static void sweep_records(const struct config *config, bool answers_too)
{
	AUTO_CLOSEDIR DIR *dir = open_area(config, "records");
	struct record record;
	struct stat st;

	for (const char *name; (name = next_file(dir, &st));) {
		record_read_file(config, name, &record);

		bool kept = !answers_too && text_starts_with(record.key, ANSWER_KEY_PREFIX);

		if (*record.image ? !kept && !has_image(config, record.image)
				  : is_old(&st) && !record_is_fresh(config, &record))
			unlinkat(dirfd(dir), name, 0);
	}
}

static void sweep_marks(const struct config *config)
{
	AUTO_CLOSEDIR DIR *dir = open_area(config, "seals");
	struct stat st;

	for (const char *name; (name = next_file(dir, &st));)
		if (!has_image(config, name))
			unlinkat(dirfd(dir), name, 0);
}

void eviction_sweep(const struct config *config, bool thorough, struct removed *removed)
{
	sweep_work(config, thorough, removed);
	sweep_records(config, thorough);
	sweep_marks(config);
}
