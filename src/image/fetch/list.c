/* SPDX-License-Identifier: Apache-2.0 */
/* ip list, for one repository. */
#include "image/fetch/jobs.h"
#include "image/http/registry.h"
#include "image/http/remote.h"
#include "image/search/directory.h"
#include "image/search/local.h"

#include <string.h>

/* One directory of the repository, while it is listed. */
struct listing {
	const struct catalog *catalog;
	const char *repository;
	const char *directory;            /* "" for the repository's top */
	const struct catalog_type *owner; /* the type whose directory it is, or NULL */
	struct catalog_entries files;     /* of a directory on this node, sorted by name */
};

static void send_entry(const struct catalog_entry *entry, const char *source)
{
	struct job_message message = { MESSAGE_ENTRY, .listed.entry = *entry };

	TEXT_COPY(message.listed.source, source);
	job_tell(&message);
}

/* Begins an entry and gives the extension, if a request could ask for the file `name` here. */
static const char *begin_entry(const struct listing *listing, const char *name,
			       struct catalog_entry *ret)
{
	*ret = (struct catalog_entry){ .size = -1 };
	TEXT_COPY(ret->type, listing->owner ? listing->owner->type->name : "");
	for (size_t i = 0; i < listing->catalog->type_count; i++) {
		const struct catalog_type *type = &listing->catalog->types[i];
		const char *extension = extension_among(name, type->extensions);

		if (!extension || (listing->owner && listing->owner != type))
			continue;

		struct file_name asked;

		TEXT_FORMAT(ret->ip, "%.*s", (int)file_name_stem(name, extension), name);
		for (size_t j = 0; file_name_at(ret->ip, type->extensions, j, &asked); j++)
			if (text_is_id(ret->ip) && strcmp(asked.text, name) == 0)
				return asked.extension;
	}
	return NULL;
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
	char path[PATH_MAX];
	struct catalog_entry entry;
	struct record record;
	struct stat st;
	const char *extension = begin_entry(listing, name, &entry);

	if (observer_cancelled(listing->catalog->observer))
		return error_cancelled(err);
	if (!extension || !TEXT_FORMAT(path, "%s/%s", directory, name) || stat(path, &st) < 0 ||
	    !S_ISREG(st.st_mode))
		return 0;
	if (!file_name_is_gzipped(name, extension))
		entry.size = st.st_size;
	if (local_known_record(config, path, &st, &record))
		look_in_cache(config, record.image, &entry);

	AUTO_FREE char *source = strdup(path);
	struct catalog_entry *added =
		source ? APPEND(listing->files.items, listing->files.count) : NULL;

	if (!added)
		return error_oom(err);
	*added = entry;
	added->source = TAKE(source);
	return 0;
}

static int by_file_name(const void *a, const void *b)
{
	const struct catalog_entry *left = a, *right = b;

	return strcmp(basename(left->source), basename(right->source));
}

static int note_digest(void *data, const char *name, bool exact, const char *sha256,
		       UNUSED struct error *err)
{
	const struct catalog_entries *files = data;
	struct catalog_entry *entry =
		bsearch(&(struct catalog_entry){ .source = (char *)name }, files->items,
			files->count, sizeof(*entry), by_file_name);

	/* A file that has no size yet is gzipped, and its sum is not the digest of its image. */
	if (entry && !entry->cached && entry->size >= 0 && (exact || !*entry->sha256))
		TEXT_COPY(entry->sha256, sha256);
	return 0;
}

static int read_directory(struct listing *listing, struct error *err)
{
	struct catalog_entries *entries = &listing->files;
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
	if (local_read_sums_files(listing->catalog->config, &(struct local_file){ .path = sums },
				  &files, err) < 0)
		return -1;
	if (!entries->count || !files.sums.data)
		return 0;
	qsort(entries->items, entries->count, sizeof(*entries->items), by_file_name);
	return sums_each(&(struct sums){ sums, files.sums.data, files.sums.size }, note_digest,
			 entries, err);
}

/* The files are listed even if their sums cannot be read. */
static int list_directory(struct listing *listing, struct error *err)
{
	int result = read_directory(listing, err);

	EACH (entry, listing->files)
		send_entry(entry, entry->source);
	catalog_entries_done(&listing->files);
	return result;
}

/* `sha256` is that of the server's file. A gzipped one tells its image only once it is fetched. */
static void describe_remote(const struct config *config, const char *address, const char *sha256,
			    const char *extension, bool gzipped, struct catalog_entry *entry)
{
	char key[RECORD_KEY_SIZE], image[IMAGE_NAME_SIZE];
	struct record record;

	if (gzipped) {
		TEXT_FORMAT(key, REMOTE_KEY_FORMAT, address);
		if (record_read(config, key, &record) && text_equal(record.gzipped, sha256))
			look_in_cache(config, record.image, entry);
		return;
	}
	TEXT_COPY(entry->sha256, sha256);
	cache_name(sha256, extension, image);
	look_in_cache(config, image, entry);
}

static int send_listed(void *data, const char *name, UNUSED bool exact, const char *sha256,
		       struct error *err)
{
	const struct listing *listing = data;
	char address[PATH_MAX];
	struct catalog_entry entry;
	const char *extension = begin_entry(listing, name, &entry);

	if (!extension)
		return 0;
	if (remote_address(listing->repository, listing->directory, name, address, err) < 0)
		return -1;
	describe_remote(listing->catalog->config, address, sha256, extension,
			file_name_is_gzipped(name, extension), &entry);
	send_entry(&entry, address);
	return 0;
}

/* A server cannot be asked which files it has, so this lists those that its sums name. */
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
			 send_listed, listing, err);
}

static int list_visited(const struct repository_visit *visit, struct error *err)
{
	struct listing listing = { &visit->job->catalog, visit->job->repository, visit->directory,
				   visit->owner };

	return visit->http ? list_sums(&listing, visit->http, err) : list_directory(&listing, err);
}

static void send_artifact(const struct catalog *catalog, const struct registry *registry,
			  const char *tag, const struct artifact *artifact)
{
	const struct layer *layer = &artifact->layer;
	struct catalog_entry entry = { .size = -1 };
	const char *extension = NULL;
	char key[RECORD_KEY_SIZE];
	struct record record;

	for (size_t i = 0; !extension && i < catalog->type_count; i++)
		extension = extension_among(layer->title, catalog->types[i].extensions);
	if (!extension)
		return;
	TEXT_COPY(entry.ip, tag);
	if (!file_name_is_gzipped(layer->title, extension)) {
		TEXT_COPY(entry.sha256, layer->sha256);
		entry.size = layer->size;
	}
	registry_layer_key(registry, layer, extension, key);
	record_read(catalog->config, key, &record);
	look_in_cache(catalog->config, record.image, &entry);
	send_entry(&entry, artifact->reference);
}

/* Tags of other things than images, such as signatures and containers, are left out. */
static int list_registry(const struct job *job, struct error *err)
{
	const struct catalog *catalog = &job->catalog;
	CLEANUP(registry_close) struct registry registry = { 0 };
	CLEANUP(text_list_done) struct text_list tags = { 0 };
	struct artifact artifact;

	if (registry_open(catalog->config, job->repository, catalog->observer, &registry, err) <
		    0 ||
	    registry_list_tags(&registry, &tags, err) < 0)
		return -1;
	EACH (tag, tags) {
		int result = registry_describe(&registry, *tag, &artifact, err);

		if (result == FOUND)
			send_artifact(catalog, &registry, *tag, &artifact);
		if (result == DOWN || (result < 0 && err->code != FPGALEASE_BAD_IMAGE))
			return -1;
	}
	return 0;
}

/* What was downloaded from the job's repository, or by a plugin if it has none. */
static int send_downloaded(void *data, const struct record *record, struct error *err)
{
	const struct job *job = data;
	const char *path = job->repository ? record_path_in(record, job->repository) : NULL;
	struct catalog_entry entry = { .size = -1 };
	bool wanted = false;

	if (observer_cancelled(job->catalog.observer))
		return error_cancelled(err);
	for (size_t i = 0; i < job->catalog.type_count; i++)
		wanted = wanted || strcmp(job->catalog.types[i].type->name, record->type) == 0;
	if (!wanted || (job->repository ? !path : strcmp(record->source, PLUGIN_SOURCE) != 0))
		return 0;
	TEXT_COPY(entry.ip, record->ip);
	TEXT_COPY(entry.type, !path || strchr(path, '/') ? record->type : "");
	look_in_cache(job->catalog.config, record->image, &entry);
	send_entry(&entry, record->source);
	return 0;
}

int list_images(const struct job *job, struct error *err)
{
	int result = 0;

	if (job->repository && repository_is_registry(job->repository)) {
		result = list_registry(job, err);
		/* A registry's own list is complete, so the cache adds to it only when that fails.
		 */
		if (result == 0)
			return 0;
	} else if (job->repository) {
		result = visit_repository(job, list_visited, err);
	}
	return record_each(job->catalog.config, send_downloaded, (void *)job, err) < 0 ? -1
										       : result;
}
