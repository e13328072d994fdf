/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/directory.h"

#include "image/search/answer.h"
#include "image/search/local.h"
#include "image/search/other_sums.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>

/* Also true for a link to nothing or a broken mount, so that the search fails on it. */
static bool may_be_directory(const char *repository, const char *name)
{
	char path[PATH_MAX];
	struct stat st;

	if (!TEXT_FORMAT(path, "%s/%s", repository, name))
		return false;
	if (stat(path, &st) == 0)
		return S_ISDIR(st.st_mode);
	return (errno != ENOENT && errno != ENOTDIR) || lstat(path, &st) == 0;
}

bool directory_of_type(const char *repository, const char *type, char name[TYPE_NAME_SIZE])
{
	if (may_be_directory(repository, type))
		return text_copy(name, TYPE_NAME_SIZE, type);

	AUTO_CLOSEDIR DIR *dir = opendir(repository);

	name[0] = '\0';
	/* The first in order, so that every node picks the same of several spellings. */
	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (strcasecmp(entry->d_name, type) == 0 &&
		    may_be_directory(repository, entry->d_name) &&
		    (!*name || strcmp(entry->d_name, name) < 0))
			text_copy(name, TYPE_NAME_SIZE, entry->d_name);
	return *name;
}

static int locate_in(const struct image_query *query, const char *directory, char path[PATH_MAX],
		     const char **extension, struct error *err)
{
	struct file_name name;

	for (size_t i = 0; file_name_at(query->ip, query->extensions, i, &name); i++) {
		struct stat st;

		*extension = name.extension;
		if (!text_format(path, PATH_MAX, "%s/%s", directory, name.text))
			continue;
		/* A link to nothing counts: it is an error, and no reason to load another file. */
		if (lstat(path, &st) == 0)
			return FOUND;
		if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
			return error_raise(err, REASON_REPOSITORY, "check the repository",
					   "cannot look for %s: %m", path);
	}
	return ABSENT;
}

/* Opening a directory also makes an NFS client forget which names it took to be absent. */
static bool look_into(const char *directory)
{
	AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 || errno == EACCES;
}

int directory_locate(const struct image_query *query, const char *repository, char path[PATH_MAX],
		     const char **extension, struct error *err)
{
	char name[TYPE_NAME_SIZE], directory[PATH_MAX];
	int result = ABSENT;

	look_into(repository);
	if (directory_of_type(repository, query->type->name, name) &&
	    TEXT_FORMAT(directory, "%s/%s", repository, name)) {
		if (!look_into(directory))
			return error_raise(err, REASON_REPOSITORY, "mount, repair or remove it",
					   "cannot look into %s: %m", directory);
		result = locate_in(query, directory, path, extension, err);
	}
	return result == ABSENT ? locate_in(query, repository, path, extension, err) : result;
}

static bool is_missing_or_empty(const char *path)
{
	AUTO_CLOSEDIR DIR *dir = opendir(path);

	if (!dir)
		return errno == ENOENT || errno == ENOTDIR;
	for (struct dirent *entry; (entry = readdir(dir));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return false;
	return true;
}

int directory_check_present(const struct config *config, const char *repository, struct error *err)
{
	const struct text_list *all = &config->ip_repository;

	if (text_equal(repository, all->items[all->count - 1]) || !is_missing_or_empty(repository))
		return 0;
	return error_raise(
		err, REASON_REPOSITORY,
		REMEDY("mount it, or if it is meant to be empty, create the file %s/.keep",
		       repository),
		"the repository %s is missing or empty, as if it were not mounted, so later ones "
		"cannot be used in its place",
		repository);
}

static int read_sums(const void *data, const char *directory, const char *name,
		     struct sums_files *ret, struct error *err)
{
	const char *repository = data;

	if (!TEXT_FORMAT(ret->where, "%s/%s%s%s", repository, directory, *directory ? "/" : "",
			 name))
		return 0;
	return local_read_beside(&(struct local_file){ .path = ret->where }, name, SUMS_MAX_BYTES,
				 &ret->sums, err);
}

int directory_check_other_sums(const char *repository, const char *path, const char *sha256,
			       struct error *err)
{
	const char *name = basename(path), *inside = path + strlen(repository) + 1;
	char directory[TYPE_NAME_SIZE], own[PATH_MAX];
	struct other_sums sums = { directory, name, read_sums, repository };

	TEXT_FORMAT(directory, "%.*s", name > inside ? (int)(name - inside - 1) : 0, inside);
	TEXT_FORMAT(own, "%.*s" SUMS_NAME, (int)(name - path), path);
	return access(own, F_OK) == 0 ? 0 : other_sums_check(&sums, sha256, err);
}

int directory_search(const struct search *search, const char *repository, struct image *ret,
		     struct error *err)
{
	char path[PATH_MAX];
	struct local_file file = { .path = path };
	int result = directory_locate(search->query, repository, path, &file.extension, err);

	if (result == ABSENT && directory_check_present(search->config, repository, err) < 0)
		return DOWN;
	if (result == FOUND)
		result = local_take(search, &file, ret, err);
	if (result == FOUND &&
	    directory_check_other_sums(repository, path, ret->file_sha256, err) < 0) {
		image_release(ret);
		result = -1;
	}
	if (result == FOUND || result == ABSENT || (result < 0 && err->code == FPGALEASE_BAD_IMAGE))
		answer_note(search, repository, result == FOUND ? ret : NULL);
	return result;
}
