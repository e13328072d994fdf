/* SPDX-License-Identifier: Apache-2.0 */
/* ip add. */
#include "image/fetch/jobs.h"

#include "image/cache/file_version.h"
#include "image/fetch/repository_writer.h"
#include "image/http/remote.h"
#include "image/search/content.h"
#include "image/search/directory.h"
#include "image/search/local.h"
#include "image/verify/digest.h"
#include "image/verify/gzip.h"
#include "image/verify/writers.h"
#include "util/clock.h"

#include <string.h>

/* Where the image is to be. */
struct target {
	char directory[PATH_MAX], name[NAME_MAX + 1];
	const char *repository, *extension;
	bool gzipped;
	char sha256[SHA256_HEX_SIZE]; /* of the file, as sums list it */
};

static const char *choose_extension(const struct catalog *catalog, const char *file)
{
	const char *only = NULL;
	bool several = false;

	for (size_t i = 0; i < catalog->type_count; i++) {
		const struct text_list *extensions = catalog->types[i].extensions;

		if (extension_among(file, extensions))
			return extension_among(file, extensions);
		for (size_t j = 0; j < extensions->count; j++) {
			several = several || (only && strcmp(only, extensions->items[j]) != 0);
			only = extensions->items[j];
		}
	}
	return several ? NULL : only;
}

static int choose_name(const struct catalog *catalog, const struct addition *addition,
		       struct target *target, char ip[ID_SIZE], struct error *err)
{
	const char *extension = choose_extension(catalog, addition->file);
	const char *name = basename(addition->file);

	if (!extension)
		return error_raise(err, REASON_ARGUMENT,
				   "give it the extension that the type's plugin takes",
				   "the name of %s does not tell its format", addition->file);
	target->extension = extension;
	target->gzipped = file_name_is_gzipped(name, extension);

	bool fits = addition->ip ? text_copy(ip, ID_SIZE, addition->ip)
				 : text_format(ip, ID_SIZE, "%.*s",
					       (int)file_name_stem(name, extension), name);

	if (!fits || !text_is_id(ip))
		return error_raise(err, REASON_ARGUMENT, "give --ip with " TEXT_ID_RULE,
				   "\"%s\" is not an IP id", ip);
	if (!TEXT_FORMAT(target->name, "%s.%s%s", ip, extension,
			 target->gzipped ? GZIP_SUFFIX : ""))
		return error_raise(err, REASON_ARGUMENT, "give a shorter --ip",
				   "the IP id is too long for a file's name");
	return 0;
}

static int check_record(void *data, const struct record *record, struct error *err)
{
	const char *repository = data;

	if (!record_path_in(record, repository))
		return 0;
	return error_prefix(err, "%s was there before", record->source);
}

/*
 * Refuses an empty directory that once had images. A file added to a bare mount point would make
 * the share look mounted, and requests would take its IPs from later repositories.
 */
static int check_mounted(const struct config *config, const char *repository, struct error *err)
{
	if (directory_check_present(config, repository, err) == 0)
		return 0;
	return record_each(config, check_record, (void *)repository, err);
}

static int choose_directory(const struct catalog *catalog, const struct addition *addition,
			    struct target *target, struct error *err)
{
	const struct text_list *repositories = &catalog->config->ip_repository;
	char name[TYPE_NAME_SIZE];

	for (size_t i = 0; i < repositories->count && !target->repository; i++)
		if (repository_is_directory(repositories->items[i]))
			target->repository = repositories->items[i];
	if (!target->repository)
		return error_raise(err, REASON_NO_IMAGE,
				   "name one, or upload the image to the server",
				   "ip_repository names no directory to add to");
	TEXT_COPY(target->directory, target->repository);
	if (addition->for_type) {
		const char *type = catalog->types[0].type->name;

		TEXT_APPEND(target->directory, "/%s",
			    directory_of_type(target->repository, type, name) ? name : type);
	}
	return check_mounted(catalog->config, target->repository, err);
}

/* Leaves `sha256` alone if there is no such file. */
static int hash_present(const struct catalog *catalog, const char *path,
			char sha256[SHA256_HEX_SIZE], struct error *err)
{
	struct stat st;
	AUTO_CLOSE int fd = open_regular(path, &st);

	if (fd >= 0)
		return digest_file(fd, path, catalog->observer, sha256, err);
	if (errno == ENOENT)
		return 0;
	return error_raise(err, REASON_FILE, "remove it first", "cannot replace %s: %m", path);
}

static int publish(const struct catalog *catalog, const struct addition *addition,
		   struct repository_writer *writer, const struct target *target,
		   const struct added *added, struct error *err)
{
	const char *name = target->name;
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	char present[SHA256_HEX_SIZE] = "", hidden[PATH_MAX];
	struct sum sum, listed = { 0 };
	struct error unlisted;

	if (hash_present(catalog, added->path, present, err) < 0 ||
	    local_read_sums_files(catalog->config, &(struct local_file){ .path = added->path },
				  &files, err) < 0)
		return -1;

	bool same = strcmp(present, target->sha256) == 0;
	struct sums sums = { files.where, files.sums.data ? files.sums.data : "", files.sums.size };

	if (*present && !same && !addition->force)
		return error_raise(err, REASON_CONFLICT,
				   "give --force to replace it, or another --ip",
				   "%s exists, with other contents", added->path);
	TEXT_FORMAT(hidden, "%s" GZIP_SUFFIX, name);
	if (!*present && !addition->force && repository_writer_has(writer, hidden))
		return error_raise(err, REASON_CONFLICT,
				   "give --force to put this before it, or another --ip",
				   "%s" GZIP_SUFFIX " exists", added->path);
	if (!catalog->config->ip_trusted_keys.count &&
	    directory_check_other_sums(target->repository, added->path, target->sha256, err) < 0)
		return error_prefix(err, "ip add updates only the " SUMS_NAME
					 " beside an image, and other sums would refuse this one");
	sums_find(&sums, name, &listed, &unlisted);

	bool stays = same && !repository_writer_is_more_readable(writer, name);

	/* Without keys no SHA256SUMS is created, as it would rule out the images already there. */
	if ((!files.sums.data && !catalog->config->ip_trusted_keys.count) ||
	    (strcmp(listed.sha256, target->sha256) == 0 && !*listed.replaced))
		return stays ? 0 : repository_writer_put_image(writer, name, err);

	bool was_accepted = !strcmp(present, listed.sha256) || !strcmp(present, listed.replaced);

	TEXT_COPY(sum.sha256, target->sha256);
	TEXT_COPY(sum.replaced, was_accepted && !same ? present : "");
	if (repository_writer_put_sum(writer, &sums, name, &sum, err) < 0 ||
	    (!stays && repository_writer_put_image(writer, name, err) < 0))
		return -1;
	if (*sum.replaced) {
		sum.replaced[0] = '\0';
		if (repository_writer_put_sum(writer, &sums, name, &sum, err) < 0)
			return -1;
	}
	repository_writer_ask_to_sign(writer, catalog->config);
	return 0;
}

/* Within one repository, a type's directory comes first, and then the order of the names. */
static bool comes_before(const struct image_query *query, const struct target *target,
			 const char *path)
{
	struct file_name name;
	bool in_directory = strchr(path + strlen(target->repository) + 1, '/');

	if (in_directory != (strcmp(target->directory, target->repository) != 0))
		return in_directory;
	for (size_t i = 0; file_name_at(query->ip, query->extensions, i, &name); i++)
		if (text_equal(name.text, target->name) || text_equal(name.text, basename(path)))
			return !text_equal(name.text, target->name);
	return false;
}

/* Gives FOUND, and where, if a request would find an image before it came to the target. */
static int find_earlier(struct search *search, const struct target *target, char where[PATH_MAX],
			struct error *err)
{
	CLEANUP(image_release) struct image image = { .pin = -1 };
	char *const *repository = search->config->ip_repository.items;
	int result = search_plugin(search, &image, err);
	const char *extension;

	text_copy(where, PATH_MAX, "its plugin's download");
	/* The target is in the first directory, so all before it are servers. */
	for (; result == ABSENT && *repository != target->repository; repository++)
		result = remote_locate(search, *repository, where, err);
	if (result != ABSENT)
		return result;
	result = directory_locate(search->query, target->repository, where, &extension, err);
	return result == FOUND && !comes_before(search->query, target, where) ? ABSENT : result;
}

static int check_not_hidden(const struct catalog *catalog, const struct target *target,
			    const char *ip, struct error *err)
{
	for (size_t i = 0; i < catalog->type_count; i++) {
		const struct catalog_type *type = &catalog->types[i];
		struct image_query query = { type->type, type->extensions, ip,
					     .download = type->download,
					     .download_data = type->download_data };
		struct search search = { catalog->config,
					 &query,
					 catalog->observer,
					 &fetcher,
					 .began_us = clock_boot_us(),
					 .afresh = true };
		char where[PATH_MAX];
		int result = text_list_has(type->extensions, target->extension)
				     ? find_earlier(&search, target, where, err)
				     : ABSENT;

		if (result == FOUND)
			return error_raise(err, REASON_CONFLICT,
					   "replace or remove that, or give another --ip or --type",
					   "type %s would still get %s, which is found first",
					   type->type->name, where);
		if (result != ABSENT)
			return error_prefix(err, "cannot tell whether another %s is found first",
					    ip);
	}
	return 0;
}

/* Checks what a gzipped file unpacks to, and notes the size and digest of that. */
static int describe_unpacked(const struct gzip_file *file, const char *extension,
			     struct added *added, struct error *err)
{
	AUTO_FCLOSE FILE *temporary = tmpfile();

	if (!temporary)
		return error_raise(err, REASON_FILE, "unpack it yourself",
				   "cannot unpack %s in " P_tmpdir ": %m", file->path);

	int fd = fileno(temporary);

	if (gzip_unpack_to(file, fd, err) < 0 ||
	    content_check(fd, file->path, extension, false, err) < 0)
		return -1;
	added->size = lseek(fd, 0, SEEK_CUR);
	return digest_file(fd, file->path, file->observer, added->sha256, err);
}

int add_image(const struct job *job, struct added *ret, struct error *err)
{
	const struct catalog *catalog = &job->catalog;
	const struct addition *addition =
		&(struct addition){ job->file, job->ip, job->for_type, job->force };
	CLEANUP(repository_writer_close) struct repository_writer writer = REPOSITORY_WRITER_CLOSED;
	struct target target = { 0 };
	struct added added;
	struct stat st;
	AUTO_CLOSE int fd = open_regular(addition->file, &st);

	if (fd < 0)
		return local_unreadable(&(struct local_file){ 0 }, addition->file, err);

	struct writers_watch watch = { catalog->config, catalog->observer, addition->file, fd,
				       true };

	if (writers_wait(&watch, err) < 0)
		return -1;
	if (fstat(fd, &st) < 0)
		return local_unreadable(&(struct local_file){ 0 }, addition->file, err);
	if (content_check_size(catalog->config, addition->file, st.st_size, err) < 0 ||
	    choose_name(catalog, addition, &target, added.ip, err) < 0 ||
	    choose_directory(catalog, addition, &target, err) < 0 ||
	    content_check(fd, addition->file, target.extension, false, err) < 0 ||
	    check_not_hidden(catalog, &target, added.ip, err) < 0)
		return -1;
	TEXT_FORMAT(added.path, "%s/%s", target.directory, target.name);
	added.size = st.st_size;
	file_version_settle(&st);

	struct gzip_file packed = { catalog->config, catalog->observer, addition->file, fd };

	if ((target.gzipped && describe_unpacked(&packed, target.extension, &added, err) < 0) ||
	    repository_writer_open(&writer, target.directory, catalog->observer, err) < 0 ||
	    repository_writer_copy(&writer, fd, &st, target.sha256, err) < 0)
		return -1;
	if (!target.gzipped)
		TEXT_COPY(added.sha256, target.sha256);
	if (!file_is_unchanged(fd, &st))
		return error_raise(err, REASON_FILE, "try again once it is written",
				   "%s changed while it was read", addition->file);
	if (publish(catalog, addition, &writer, &target, &added, err) < 0)
		return -1;
	*ret = added;
	return 0;
}
