/* SPDX-License-Identifier: Apache-2.0 */
/* A repository that is a directory. */
#include "ip/local.h"

#include <string.h>
#include <strings.h>

static bool is_directory(const char *repository, const char *name)
{
	char path[PATH_MAX];
	struct stat st;

	return TEXT_FORMAT(path, "%s/%s", repository, name) && stat(path, &st) == 0 &&
	       S_ISDIR(st.st_mode);
}

bool directory_of_type(const char *repository, const char *type, char name[TYPE_NAME_SIZE])
{
	if (is_directory(repository, type))
		return text_copy(name, TYPE_NAME_SIZE, type);

	AUTO_CLOSEDIR DIR *dir = opendir(repository);

	name[0] = '\0';
	/* The first in order, so that every node picks the same of several spellings. */
	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (strcasecmp(entry->d_name, type) == 0 &&
		    is_directory(repository, entry->d_name) &&
		    (!*name || strcmp(entry->d_name, name) < 0))
			text_copy(name, TYPE_NAME_SIZE, entry->d_name);
	return *name;
}

static int locate_in(const struct image_query *query, const char *directory, char path[PATH_MAX],
		     const char **extension, struct error *err)
{
	for (size_t i = 0; i < query->extensions->count; i++) {
		struct stat st;

		*extension = query->extensions->items[i];
		if (!text_format(path, PATH_MAX, "%s/%s.%s", directory, query->ip, *extension))
			continue;
		/* A link to nothing counts: it is an error, and no reason to load another file. */
		if (lstat(path, &st) == 0)
			return FOUND;
		if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
			return error_set(err, FPGALEASE_IO,
					 "cannot look for %s: %m; check the repository", path);
	}
	return ABSENT;
}

int directory_locate(const struct image_query *query, const char *repository, char path[PATH_MAX],
		     const char **extension, struct error *err)
{
	char name[TYPE_NAME_SIZE], directory[PATH_MAX];
	int result = ABSENT;

	if (directory_of_type(repository, query->type->name, name) &&
	    TEXT_FORMAT(directory, "%s/%s", repository, name))
		result = locate_in(query, directory, path, extension, err);
	return result == ABSENT ? locate_in(query, repository, path, extension, err) : result;
}

int directory_search(const struct search *search, const char *repository, struct image *ret,
		     struct error *err)
{
	char path[PATH_MAX];
	struct local_file file = { .path = path };
	int result = directory_locate(search->query, repository, path, &file.extension, err);

	return result == FOUND ? local_take(search, &file, ret, err) : result;
}
