/* SPDX-License-Identifier: Apache-2.0 */
#include "image/catalog.h"

#include "image/address.h"
#include "image/local.h"
#include "image/remote.h"

#include <fcntl.h>
#include <string.h>

/* One directory of one repository, while it is listed. */
struct shelf {
	const struct catalog *catalog;
	const char *repository, *directory;
	const struct catalog_type *owner; /* NULL for the repository's top */
	struct catalog_entries *entries;
	size_t first; /* of the entries that are this shelf's */
};

void catalog_entries_done(struct catalog_entries *entries)
{
	for (size_t i = 0; i < entries->count; i++)
		free(entries->items[i].source);
	free(entries->items);
	*entries = (struct catalog_entries){ 0 };
}

/* The extension, if `name` is that of an image which could be asked for from this shelf. */
static const char *split_name(const struct shelf *shelf, const char *name, char ip[ID_SIZE])
{
	for (size_t i = 0; i < shelf->catalog->type_count; i++) {
		const struct catalog_type *type = &shelf->catalog->types[i];
		const char *extension = extension_among(name, type->extensions);

		if (!extension || (shelf->owner && shelf->owner != type))
			continue;

		size_t length = strlen(name) - strlen(extension) - 1;

		if (strcmp(name + length + 1, extension) == 0 &&
		    text_format(ip, ID_SIZE, "%.*s", (int)length, name) && text_is_id(ip))
			return extension;
	}
	return NULL;
}

static struct catalog_entry *add_entry(struct catalog_entries *entries, const char *ip,
				       const char *type, const char *source)
{
	AUTO_FREE char *copy = strdup(source);
	struct catalog_entry *entry = copy ? APPEND(entries->items, entries->count) : NULL;

	if (entry) {
		TEXT_COPY(entry->ip, ip);
		TEXT_COPY(entry->type, type);
		entry->source = TAKE(copy);
		entry->size = -1;
	}
	return entry;
}

static const char *type_of(const struct shelf *shelf)
{
	return shelf->owner ? shelf->owner->type->name : "";
}

static void look_in_cache(const struct config *config, const char *name,
			  struct catalog_entry *entry)
{
	char path[PATH_MAX];
	struct stat st;

	cache_path(config, "images", name, path);
	if (!*name || stat(path, &st) < 0)
		return;
	TEXT_COPY(entry->sha256, name);
	entry->size = st.st_size;
	entry->cached = true;
}

static int add_file(struct shelf *shelf, const char *directory, const char *name, struct error *err)
{
	const struct config *config = shelf->catalog->config;
	char ip[ID_SIZE], path[PATH_MAX], image[IMAGE_NAME_SIZE];
	struct stat st;

	if (!split_name(shelf, name, ip) || !TEXT_FORMAT(path, "%s/%s", directory, name) ||
	    stat(path, &st) < 0 || !S_ISREG(st.st_mode))
		return 0;

	struct catalog_entry *entry = add_entry(shelf->entries, ip, type_of(shelf), path);

	if (!entry)
		return error_oom(err);
	entry->size = st.st_size;
	local_known_name(config, path, &st, image);
	look_in_cache(config, image, entry);
	return 0;
}

static int note_listed_digest(void *data, const char *name, bool exact, const char *sha256,
			      UNUSED struct error *err)
{
	struct shelf *shelf = data;

	for (size_t i = shelf->first; i < shelf->entries->count; i++) {
		struct catalog_entry *entry = &shelf->entries->items[i];

		if (!entry->cached && (exact || !*entry->sha256) &&
		    strcmp(basename(entry->source), name) == 0)
			TEXT_COPY(entry->sha256, sha256);
	}
	return 0;
}

static int list_directory(struct shelf *shelf, struct error *err)
{
	struct search search = { .config = shelf->catalog->config };
	AUTO_EVIDENCE struct evidence evidence = { 0 };
	char directory[PATH_MAX], sums[PATH_MAX];

	TEXT_FORMAT(directory, "%s%s%s", shelf->repository, shelf->owner ? "/" : "",
		    shelf->directory);
	TEXT_FORMAT(sums, "%s/" SUMS_NAME, directory);

	AUTO_CLOSEDIR DIR *dir = opendir(directory);

	if (!dir)
		return error_set(err, FPGALEASE_IO, "cannot list %s: %m; check ip_repository",
				 directory);
	for (struct dirent *file; (file = readdir(dir));)
		if (add_file(shelf, directory, file->d_name, err) < 0)
			return -1;
	if (local_read_evidence(&search, &(struct local_file){ .path = sums }, &evidence, err) < 0)
		return -1;
	return sums_each(&(struct sums){ sums, evidence.sums.data ? evidence.sums.data : "",
					 evidence.sums.size },
			 note_listed_digest, shelf, err);
}

static bool is_listed(const struct catalog_entries *entries, size_t first, const char *source)
{
	for (size_t i = first; i < entries->count; i++)
		if (strcmp(entries->items[i].source, source) == 0)
			return true;
	return false;
}

static int add_listed(void *data, const char *name, UNUSED bool exact, const char *sha256,
		      struct error *err)
{
	struct shelf *shelf = data;
	char ip[ID_SIZE], address[PATH_MAX], image[IMAGE_NAME_SIZE];
	const char *extension = split_name(shelf, name, ip);

	if (!extension)
		return 0;
	if (remote_address(shelf->repository, shelf->directory, name, address, err) < 0)
		return -1;
	if (is_listed(shelf->entries, shelf->first, address))
		return 0;

	struct catalog_entry *entry = add_entry(shelf->entries, ip, type_of(shelf), address);

	if (!entry)
		return error_oom(err);
	TEXT_COPY(entry->sha256, sha256);
	cache_name(sha256, extension, image);
	look_in_cache(shelf->catalog->config, image, entry);
	return 0;
}

/* A server's sums are the only list of its files that there is. */
static int list_sums(struct shelf *shelf, struct http *http, struct error *err)
{
	AUTO_EVIDENCE struct evidence evidence = { 0 };
	struct download download = { http, evidence.where, shelf->catalog->observer, true };

	if (remote_address(shelf->repository, shelf->directory, SUMS_NAME, evidence.where, err) < 0)
		return -1;

	int result = download_blob(&download, SUMS_MAX_BYTES, &evidence.sums, err);

	if (result != FOUND)
		return result == ABSENT ? 0 : -1;
	return sums_each(&(struct sums){ evidence.where, evidence.sums.data, evidence.sums.size },
			 add_listed, shelf, err);
}

static int list_shelf(const struct shelf *shelf, const char *directory, struct http *http,
		      struct error *err)
{
	struct shelf here = *shelf;

	here.directory = directory;
	here.first = here.entries->count;
	return http ? list_sums(&here, http, err) : list_directory(&here, err);
}

static int list_repository(struct shelf *shelf, struct error *err)
{
	const struct catalog *catalog = shelf->catalog;
	CLEANUP(http_close_at) struct http *http = NULL;

	if (address_is_remote(shelf->repository) &&
	    http_open(catalog->config, shelf->repository, &http, err) < 0)
		return -1;
	for (size_t i = 0; i < catalog->type_count; i++) {
		char names[REMOTE_SPELLINGS][TYPE_NAME_SIZE];
		const char *type = catalog->types[i].type->name;
		size_t count = http ? remote_spellings(type, names)
				    : directory_of_type(shelf->repository, type, names[0]);

		shelf->owner = &catalog->types[i];
		for (size_t j = 0; j < count; j++)
			if (list_shelf(shelf, names[j], http, err) < 0)
				return -1;
	}
	shelf->owner = NULL;
	return list_shelf(shelf, "", http, err);
}

/* What was downloaded from `shelf->repository`, or by a plugin, and is in no list. */
static int add_downloaded(void *data, const struct record *record, struct error *err)
{
	const struct shelf *shelf = data;
	const char *path = shelf->repository ? record_path_in(record, shelf->repository) : NULL;
	bool wanted = false;

	for (size_t i = 0; i < shelf->catalog->type_count; i++)
		wanted = wanted || strcmp(shelf->catalog->types[i].type->name, record->type) == 0;
	if (!wanted || (shelf->repository ? !path || is_listed(shelf->entries, 0, record->source)
					  : strcmp(record->source, PLUGIN_SOURCE) != 0))
		return 0;

	struct catalog_entry *entry =
		add_entry(shelf->entries, record->ip,
			  !path || strchr(path, '/') ? record->type : "", record->source);

	if (!entry)
		return error_oom(err);
	look_in_cache(shelf->catalog->config, record->image, entry);
	return 0;
}

static int by_name(const void *a, const void *b)
{
	const struct catalog_entry *left = a, *right = b;
	int order = strcmp(left->ip, right->ip);

	return order ? order : (left->rank > right->rank) - (left->rank < right->rank);
}

int catalog_list(const struct catalog *catalog, struct catalog_entries *ret, struct error *err)
{
	const struct config *config = catalog->config;
	struct shelf shelf = { .catalog = catalog, .entries = ret };

	if (record_each(config, add_downloaded, &shelf, err) < 0)
		return -1;
	for (size_t i = 0; i < config->ip_repository.count; i++) {
		shelf.repository = config->ip_repository.items[i];
		if (list_repository(&shelf, err) < 0) {
			if (err->code != FPGALEASE_IO && err->code != FPGALEASE_BAD_IMAGE)
				return -1;
			observer_log(catalog->observer, LOG_WARNING, "the list is incomplete: %s",
				     err->message);
		}
		if (record_each(config, add_downloaded, &shelf, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < ret->count; i++)
		ret->items[i].rank = i;
	if (ret->count)
		qsort(ret->items, ret->count, sizeof(*ret->items), by_name);
	return 0;
}
