/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/local.h"

#include "image/cache/file_version.h"
#include "image/search/open_as.h"
#include "image/verify/incoming.h"
#include "image/verify/writers.h"
#include "util/file.h"

#include <string.h>

#define LOCAL_KEY_FORMAT "file %s" /* of the record of a repository's file */
#define MAX_TRIES 3
#define CHANGED 100 /* under our hands, so try again */

/* The file and its sums at one moment. */
struct look {
	int fd;
	struct stat st;
	char key[RECORD_KEY_SIZE], version[FILE_VERSION_SIZE], sums[2 * FILE_VERSION_SIZE + 8];
};

static void look_done(struct look *look)
{
	close_at(&look->fd);
}

const char *extension_among(const char *path, const struct text_list *extensions)
{
	for (size_t i = 0; i < extensions->count; i++) {
		const char *extension = extensions->items[i];

		if (strlen(path) <= strlen(extension))
			continue;

		const char *end = path + strlen(path) - strlen(extension);

		if (end[-1] == '.' && strcasecmp(end, extension) == 0)
			return extension;
	}
	return NULL;
}

static void path_beside(const struct local_file *file, const char *name, char path[PATH_MAX])
{
	if (!text_format(path, PATH_MAX, "%.*s%s", (int)(basename(file->path) - file->path),
			 file->path, name))
		path[0] = '\0';
}

static int open_file(const struct search *search, const struct local_file *file, const char *path,
		     struct stat *st)
{
	return open_as(file->reader, path, search->config->ip_stall_timeout_ms, search->observer,
		       st);
}

int local_unreadable(const struct local_file *file, const char *path, struct error *err)
{
	if (errno == ECANCELED)
		return error_cancelled(err);
	if (errno == ENODEV || errno == EISDIR)
		return error_raise(err, REASON_NOT_AN_IMAGE, "put the file itself there",
				   "%s is not a regular file", path);
	if (errno == EFBIG)
		return error_raise(err, REASON_NOT_AN_IMAGE, "check that it is the right file",
				   "%s is too large for what it is", path);
	if (file->from_user && (errno == EACCES || errno == EPERM))
		return error_raise(err, REASON_PRIVILEGE, "name a file that they can",
				   "user %s cannot read %s: %m",
				   file->reader ? file->reader->name : "root", path);
	if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG)
		return error_raise(err, REASON_NO_IMAGE, "check the path", "cannot find %s: %m",
				   path);
	return error_raise(err, REASON_REPOSITORY, "check its permissions and its disk",
			   "cannot read %s: %m", path);
}

/* A user vouches for their own file, so its sums count only where they must be signed. */
static bool wants_sums(const struct search *search, const struct local_file *file)
{
	return !file->from_user || search->config->ip_trusted_keys.count;
}

/* *fd is -1 if there is no such file. */
static int open_beside(const struct search *search, const struct local_file *file, const char *name,
		       int *fd, struct stat *st, struct error *err)
{
	char path[PATH_MAX];

	path_beside(file, name, path);
	*fd = open_file(search, file, path, st);
	if (*fd >= 0)
		return 0;
	if (errno != ENOENT)
		return local_unreadable(file, path, err);
	/* A link that leads nowhere must not switch the check off. */
	if (!file->from_user && lstat(path, st) == 0 && S_ISLNK(st->st_mode))
		return error_raise(err, REASON_CHECKSUM, "repair or remove it",
				   "%s is a link to nothing", path);
	return 0;
}

int local_read_beside(const struct search *search, const struct local_file *file, const char *name,
		      size_t limit, struct blob *ret, struct error *err)
{
	AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];
	struct stat st;

	if (open_beside(search, file, name, &fd, &st, err) < 0)
		return -1;
	if (fd < 0)
		return 0;
	file_version_settle(&st);
	path_beside(file, name, path);

	ssize_t size = file_read_all(fd, limit, &ret->data);

	if (size < 0)
		return local_unreadable(file, path, err);
	ret->size = size;
	return 0;
}

int local_read_sums_files(const struct search *search, const struct local_file *file,
			  struct sums_files *ret, struct error *err)
{
	path_beside(file, SUMS_NAME, ret->where);
	if (wants_sums(search, file) &&
	    local_read_beside(search, file, SUMS_NAME, SUMS_MAX_BYTES, &ret->sums, err) < 0)
		return -1;
	if (!search->config->ip_trusted_keys.count)
		return 0;
	return local_read_beside(search, file, SIGNATURE_NAME, SIGNATURE_MAX_BYTES, &ret->signature,
				 err);
}

static int add_version(const struct search *search, const struct local_file *file, const char *name,
		       struct look *look, struct error *err)
{
	char version[FILE_VERSION_SIZE] = "none";
	AUTO_CLOSE int fd = -1;
	struct stat st;

	if (open_beside(search, file, name, &fd, &st, err) < 0)
		return -1;
	if (fd >= 0)
		file_version_of(&st, version);
	TEXT_APPEND(look->sums, "%s;", version);
	return 0;
}

/* Opening, unlike stat(), makes an NFS client ask its server. */
static int look_at(const struct search *search, const struct local_file *file, struct look *look,
		   struct error *err)
{
	look->fd = open_file(search, file, file->path, &look->st);
	if (look->fd < 0)
		return local_unreadable(file, file->path, err);
	if (incoming_check_size(search->config, file->path, look->st.st_size, err) < 0)
		return -1;
	file_version_of(&look->st, look->version);
	/* By user, since one who serves a file system can give a file any stamp. */
	if (file->from_user)
		TEXT_FORMAT(look->key, "user %u %ju %ju %s", file->reader ? file->reader->uid : 0,
			    (uintmax_t)look->st.st_dev, (uintmax_t)look->st.st_ino,
			    file->extension);
	else
		TEXT_FORMAT(look->key, LOCAL_KEY_FORMAT, file->path);

	if (wants_sums(search, file) && add_version(search, file, SUMS_NAME, look, err) < 0)
		return -1;
	if (!search->config->ip_trusted_keys.count)
		return 0;
	return add_version(search, file, SIGNATURE_NAME, look, err);
}

/* Reads the file's record, and tells whether that is about the bytes which the file has now. */
static bool is_known(const struct config *config, const struct look *look, struct record *record)
{
	return record_read(config, look->key, record) &&
	       strcmp(record->version, look->version) == 0 && file_date_is_real(look->st.st_ctime);
}

void local_known_name(const struct config *config, const char *path, const struct stat *st,
		      char name[IMAGE_NAME_SIZE])
{
	struct look look = { .st = *st };
	struct record record;

	file_version_of(st, look.version);
	TEXT_FORMAT(look.key, LOCAL_KEY_FORMAT, path);
	text_copy(name, IMAGE_NAME_SIZE, is_known(config, &look, &record) ? record.image : "");
}

static bool pin_if_known(const struct search *search, const struct look *look, struct image *ret)
{
	struct record record;

	if (!is_known(search->config, look, &record) || strcmp(record.sums, look->sums) != 0 ||
	    !signature_still_trusted(search->config, record.signer))
		return false;
	TEXT_COPY(ret->signer, record.signer);
	return cache_pin(search->config, record.image, ret);
}

static int copy_in(const struct search *search, const struct local_file *file,
		   const struct look *look, const struct expected *expected,
		   struct shared_fetch *shared, struct image *ret, struct error *err)
{
	const char *subject = file->from_user ? basename(file->path) : search->query->ip;
	AUTO_INCOMING struct incoming incoming = { 0 };
	struct writers_watch watch = { search->config, &shared->observer, file->path, look->fd,
				       file->from_user };

	/* A digest tells a part from the whole by itself. */
	if (!*expected->sum.sha256 && writers_wait(&watch, err) < 0)
		return -1;
	if (!file_is_unchanged(look->fd, &look->st))
		return CHANGED;
	file_version_settle(&look->st);
	if (incoming_begin(&incoming, shared, subject, file->path, file->extension, false, err) <
		    0 ||
	    incoming_copy(&incoming, look->fd, look->st.st_size, err) < 0)
		return -1;
	if (!file_is_unchanged(look->fd, &look->st))
		return CHANGED;
	if (incoming_finish(&incoming, err) < 0 ||
	    expected_check(expected, file->path, SUMS_NAME, incoming.sha256, err) < 0)
		return -1;
	return incoming_commit(&incoming, ret, err);
}

static int verify(const struct search *search, const struct local_file *file,
		  const struct look *look, struct shared_fetch *shared, struct image *ret,
		  struct error *err)
{
	const struct config *config = search->config;
	AUTO_SUMS_FILES struct sums_files files = { 0 };
	struct record record;
	struct expected expected;
	int result = 1;

	if (local_read_sums_files(search, file, &files, err) < 0 ||
	    expected_from(config, &files, basename(file->path), &expected, err) < 0)
		return -1;
	/* New sums or keys are no reason to read an unchanged image again. */
	if (is_known(config, look, &record) && expected_accepts(&expected, record.image))
		result = cache_recover(config, record.image, &shared->observer, ret, err);
	if (result == 1)
		result = copy_in(search, file, look, &expected, shared, ret, err);
	if (result != 0)
		return result;

	TEXT_COPY(record.image, cache_name_of(ret));
	TEXT_COPY(record.source, file->from_user ? "" : file->path);
	TEXT_COPY(record.version, look->version);
	TEXT_COPY(record.sums, look->sums);
	TEXT_COPY(record.signer, expected.signer);
	record_write(config, &record);
	TEXT_COPY(ret->signer, expected.signer);
	return FOUND;
}

static bool has_changed(const struct search *search, const struct local_file *file,
			const struct look *before)
{
	CLEANUP(look_done) struct look now = { .fd = -1 };
	struct error ignored;

	return look_at(search, file, &now, &ignored) == 0 &&
	       (strcmp(now.version, before->version) != 0 || strcmp(now.sums, before->sums) != 0);
}

static int try_take(const struct search *search, const struct local_file *file, struct image *ret,
		    struct error *err)
{
	const char *subject = file->from_user ? basename(file->path) : search->query->ip;
	CLEANUP(look_done) struct look look = { .fd = -1 };
	struct shared_fetch shared;

	if (look_at(search, file, &look, err) < 0)
		return -1;
	if (pin_if_known(search, &look, ret))
		return FOUND;
	if (search->peek)
		return NEEDS_WORK;
	if (shared_fetch_begin(&shared, search->config, look.key, subject, search->observer, err) <
	    0)
		return -1;

	int result = pin_if_known(search, &look, ret)
			     ? FOUND
			     : verify(search, file, &look, &shared, ret, err);

	/* An image and its sums are not replaced in one instant. */
	if (result < 0 && err->code == FPGALEASE_BAD_IMAGE && has_changed(search, file, &look))
		result = CHANGED;
	shared_fetch_end(&shared, result < 0 ? err : NULL);
	return result;
}

int local_take(const struct search *search, const struct local_file *file, struct image *ret,
	       struct error *err)
{
	for (int i = 0; i < MAX_TRIES; i++) {
		int result = try_take(search, file, ret, err);

		if (result != CHANGED)
			return result;
	}
	return error_raise(err, REASON_REPOSITORY, "try again once it is written",
			   "%s keeps changing while it is read", file->path);
}
