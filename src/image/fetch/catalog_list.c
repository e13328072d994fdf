/* SPDX-License-Identifier: Apache-2.0 */
#include "image/catalog.h"

#include "image/http/address.h"
#include "image/http/remote.h"
#include "image/search/local.h"

#include <fcntl.h>
#include <string.h>

/* One directory of one repository, while it is listed. */
struct listing {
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
static const char *split_name(const struct listing *listing, const char *name, char ip[ID_SIZE])
{
	for (size_t i = 0; i < listing->catalog->type_count; i++) {
		const struct catalog_type *type = &listing->catalog->types[i];
		const char *extension = extension_among(name, type->extensions);

		if (!extension || (listing->owner && listing->owner != type))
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

static const char *type_of(const struct listing *listing)
{
	return listing->owner ? listing->owner->type->name : "";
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

static int add_file(struct listing *listing, const char *directory, const char *name,
		    struct error *err)
{
	const struct config *config = listing->catalog->config;
	char ip[ID_SIZE], path[PATH_MAX], image[IMAGE_NAME_SIZE];
	struct stat st;

	if (!split_name(listing, name, ip) || !TEXT_FORMAT(path, "%s/%s", directory, name) ||
	    stat(path, &st) < 0 || !S_ISREG(st.st_mode))
		return 0;

	struct catalog_entry *entry = add_entry(listing->entries, ip, type_of(listing), path);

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
	struct listing *listing = data;

	for (size_t i = listing->first; i < listing->entries->count; i++) {
		struct catalog_entry *entry = &listing->entries->items[i];

		if (!entry->cached && (exact || !*entry->sha256) &&
		    strcmp(basename(entry->source), name) == 0)
			TEXT_COPY(entry->sha256, sha256);
	}
	return 0;
}

static int list_directory(struct listing *listing, struct error *err)
{
	struct search search = { .config = listing->catalog->config };
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	char directory[PATH_MAX], sums[PATH_MAX];

	TEXT_FORMAT(directory, "%s%s%s", listing->repository, listing->owner ? "/" : "",
		    listing->directory);
	TEXT_FORMAT(sums, "%s/" SUMS_NAME, directory);

	AUTO_CLOSEDIR DIR *dir = opendir(directory);

	if (!dir)
		return error_raise(err, REASON_REPOSITORY, "check ip_repository",
				   "cannot list %s: %m", directory);
	for (struct dirent *file; (file = readdir(dir));)
		if (add_file(listing, directory, file->d_name, err) < 0)
			return -1;
	if (local_read_sums_files(&search, &(struct local_file){ .path = sums }, &files, err) < 0)
		return -1;
	return sums_each(
		&(struct sums){ sums, files.sums.data ? files.sums.data : "", files.sums.size },
		note_listed_digest, listing, err);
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
	struct listing *listing = data;
	char ip[ID_SIZE], address[PATH_MAX], image[IMAGE_NAME_SIZE];
	const char *extension = split_name(listing, name, ip);

	if (!extension)
		return 0;
	if (remote_address(listing->repository, listing->directory, name, address, err) < 0)
		return -1;
	if (is_listed(listing->entries, listing->first, address))
		return 0;

	struct catalog_entry *entry = add_entry(listing->entries, ip, type_of(listing), address);

	if (!entry)
		return error_oom(err);
	TEXT_COPY(entry->sha256, sha256);
	cache_name(sha256, extension, image);
	look_in_cache(listing->catalog->config, image, entry);
	return 0;
}

/* A server's sums are the only list of its files that there is. */
static int list_sums(struct listing *listing, struct http *http, struct error *err)
{
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	struct download download = { http, files.where, listing->catalog->observer, true };

	if (remote_address(listing->repository, listing->directory, SUMS_NAME, files.where, err) <
	    0)
		return -1;

	int result = download_blob(&download, SUMS_MAX_BYTES, &files.sums, err);

	if (result != FOUND)
		return result == ABSENT ? 0 : -1;
	return sums_each(&(struct sums){ files.where, files.sums.data, files.sums.size },
			 add_listed, listing, err);
}

static int list_one_directory(const struct listing *listing, const char *directory,
			      struct http *http, struct error *err)
{
	struct listing here = *listing;

	here.directory = directory;
	here.first = here.entries->count;
	return http ? list_sums(&here, http, err) : list_directory(&here, err);
}

static int list_repository(struct listing *listing, struct error *err)
{
	const struct catalog *catalog = listing->catalog;
	CLEANUP(http_close_at) struct http *http = NULL;

	if (address_is_remote(listing->repository) &&
	    http_open(catalog->config, listing->repository, &http, err) < 0)
		return -1;
	for (size_t i = 0; i < catalog->type_count; i++) {
		char names[REMOTE_SPELLINGS][TYPE_NAME_SIZE];
		const char *type = catalog->types[i].type->name;
		size_t count = http ? remote_spellings(type, names)
				    : directory_of_type(listing->repository, type, names[0]);

		listing->owner = &catalog->types[i];
		for (size_t j = 0; j < count; j++)
			if (list_one_directory(listing, names[j], http, err) < 0)
				return -1;
	}
	listing->owner = NULL;
	return list_one_directory(listing, "", http, err);
}

/* What was downloaded from `shelf->repository`, or by a plugin, and is in no list. */
static int add_downloaded(void *data, const struct record *record, struct error *err)
{
	const struct listing *listing = data;
	const char *path = listing->repository ? record_path_in(record, listing->repository) : NULL;
	bool wanted = false;

	for (size_t i = 0; i < listing->catalog->type_count; i++)
		wanted = wanted || strcmp(listing->catalog->types[i].type->name, record->type) == 0;
	if (!wanted ||
	    (listing->repository ? !path || is_listed(listing->entries, 0, record->source)
				 : strcmp(record->source, PLUGIN_SOURCE) != 0))
		return 0;

	struct catalog_entry *entry =
		add_entry(listing->entries, record->ip,
			  !path || strchr(path, '/') ? record->type : "", record->source);

	if (!entry)
		return error_oom(err);
	look_in_cache(listing->catalog->config, record->image, entry);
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
	struct listing listing = { .catalog = catalog, .entries = ret };

	if (record_each(config, add_downloaded, &listing, err) < 0)
		return -1;
	for (size_t i = 0; i < config->ip_repository.count; i++) {
		listing.repository = config->ip_repository.items[i];
		if (list_repository(&listing, err) < 0) {
			if (err->code != FPGALEASE_IO && err->code != FPGALEASE_BAD_IMAGE)
				return -1;
			observer_log(catalog->observer, LOG_WARNING, "the list is incomplete: %s",
				     err->message);
		}
		if (record_each(config, add_downloaded, &listing, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < ret->count; i++)
		ret->items[i].rank = i;
	if (ret->count)
		qsort(ret->items, ret->count, sizeof(*ret->items), by_name);
	return 0;
}
