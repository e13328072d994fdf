/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A record is lines of "NAME VALUE" and then "end HASH", the hash of all before it. That lets it
 * be written in place: one that is torn or cut short reads as absent.
 */
#include "image/cache/record.h"

#include "util/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define RECORD_TEXT_SIZE (sizeof(struct record) + 256)
#define FIELD(name) #name, offsetof(struct record, name), sizeof(((struct record *)0)->name)

static const struct {
	const char *name;
	size_t offset, size;
} fields[] = {
	{ FIELD(key) },      { FIELD(image) },   { FIELD(source) },   { FIELD(ip) },
	{ FIELD(type) },     { FIELD(version) }, { FIELD(sums) },     { FIELD(signer) },
	{ FIELD(modified) }, { FIELD(checked) }, { FIELD(failure) },  { FIELD(size) },
	{ FIELD(redirect) }, { FIELD(young) },   { FIELD(answered) }, { FIELD(remedy) },
	{ FIELD(gzipped) },
};

void record_file_name(const char *key, char name[RECORD_FILE_SIZE])
{
	text_format(name, RECORD_FILE_SIZE, "%016" PRIx64, text_hash(key));
}

static void path_of(const struct config *config, const char *key, char path[PATH_MAX])
{
	char name[RECORD_FILE_SIZE];

	record_file_name(key, name);
	cache_path(config, "records", name, path);
}

static bool cut_off_ending(char *text)
{
	char *end = strstr(text, "\nend "), hash[RECORD_FILE_SIZE];

	if (!end)
		return false;
	end[1] = '\0';
	record_file_name(text, hash);
	return text_starts_with(end + strlen("\nend "), hash);
}

bool record_read_file(const struct config *config, const char *name, struct record *ret)
{
	char path[PATH_MAX], text[RECORD_TEXT_SIZE], *rest = text;

	memset(ret, 0, sizeof(*ret));
	cache_path(config, "records", name, path);
	if (file_read_small(path, text, sizeof(text)) < 0 || !cut_off_ending(text))
		return false;
	for (char *value; (value = strsep(&rest, "\n"));) {
		const char *field = strsep(&value, " ");

		for (size_t i = 0; i < COUNT_OF(fields); i++)
			if (strcmp(field, fields[i].name) == 0)
				text_copy((char *)ret + fields[i].offset, fields[i].size, value);
	}
	return true;
}

bool record_read(const struct config *config, const char *key, struct record *ret)
{
	char name[RECORD_FILE_SIZE];

	record_file_name(key, name);
	if (record_read_file(config, name, ret) && strcmp(ret->key, key) == 0)
		return true;
	memset(ret, 0, sizeof(*ret));
	TEXT_COPY(ret->key, key);
	return false;
}

void record_write(const struct config *config, const struct record *record)
{
	char path[PATH_MAX], text[RECORD_TEXT_SIZE] = "", hash[RECORD_FILE_SIZE];

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		const char *value = (const char *)record + fields[i].offset;

		if (*value && !strchr(value, '\n'))
			TEXT_APPEND(text, "%s %s\n", fields[i].name, value);
	}
	record_file_name(text, hash);
	TEXT_APPEND(text, "end %s\n", hash);
	path_of(config, record->key, path);

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	/* The old record must not outlive what has replaced it. */
	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0 || ftruncate(fd, strlen(text)) < 0)
		unlink(path);
}

void record_remove(const struct config *config, const char *key)
{
	char path[PATH_MAX];

	path_of(config, key, path);
	unlink(path);
}

int record_each(const struct config *config,
		int (*each)(void *data, const struct record *record, struct error *err), void *data,
		struct error *err)
{
	char path[PATH_MAX];
	struct record record;

	cache_path(config, "records", "", path);

	AUTO_CLOSEDIR DIR *dir = opendir(path);

	for (struct dirent *file; dir && (file = readdir(dir));)
		if (record_read_file(config, file->d_name, &record) && *record.image &&
		    each(data, &record, err) < 0)
			return -1;
	return 0;
}

const char *record_path_in(const struct record *record, const char *repository)
{
	if (!text_starts_with(record->source, repository))
		return NULL;

	const char *rest = record->source + strlen(repository);

	/* A registry's image is oci://HOST/NAME:TAG. */
	if (text_starts_with(repository, "oci"))
		return rest[0] == ':' ? rest + 1 : NULL;
	return rest[0] == '/' || rest[-1] == '/' ? rest + strspn(rest, "/") : NULL;
}

bool record_is_fresh(const struct config *config, const struct record *record)
{
	return timestamp_is_within(record->checked, config->cache_ttl_ms);
}
