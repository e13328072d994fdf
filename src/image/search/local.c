/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/local.h"

#include "image/search/content.h"
#include "image/search/open_as.h"
#include "image/search/trusted_keys.h"
#include "util/file.h"

#include <string.h>

#define LOCAL_KEY_FORMAT "file %s" /* of the record of a repository's file */
#define MAX_TRIES 3

static void state_done(struct file_state *state)
{
	close_at(&state->fd);
}

static void path_beside(const struct local_file *file, const char *name, char path[PATH_MAX])
{
	if (!text_format(path, PATH_MAX, "%.*s%s", (int)(basename(file->path) - file->path),
			 file->path, name))
		path[0] = '\0';
}

int local_unreadable(const struct local_file *file, const char *path, struct error *err)
{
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
static bool wants_sums(const struct config *config, const struct local_file *file)
{
	return !file->from_user || config->ip_trusted_keys.count;
}

/* *fd is -1 if there is no such file. */
static int open_beside(const struct local_file *file, const char *name, int *fd, struct stat *st,
		       struct error *err)
{
	char path[PATH_MAX];

	path_beside(file, name, path);
	*fd = open_as(file->reader, path, st);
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

int local_read_beside(const struct local_file *file, const char *name, size_t limit,
		      struct blob *ret, struct error *err)
{
	AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];
	struct stat st;

	if (open_beside(file, name, &fd, &st, err) < 0)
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

int local_read_sums_files(const struct config *config, const struct local_file *file,
			  struct sums_files *ret, struct error *err)
{
	path_beside(file, SUMS_NAME, ret->where);
	if (wants_sums(config, file) &&
	    local_read_beside(file, SUMS_NAME, SUMS_MAX_BYTES, &ret->sums, err) < 0)
		return -1;
	if (!config->ip_trusted_keys.count)
		return 0;
	return local_read_beside(file, SIGNATURE_NAME, SIGNATURE_MAX_BYTES, &ret->signature, err);
}

static int add_version(const struct local_file *file, const char *name, struct file_state *state,
		       struct error *err)
{
	char version[FILE_VERSION_SIZE] = "none";
	AUTO_CLOSE int fd = -1;
	struct stat st;

	if (open_beside(file, name, &fd, &st, err) < 0)
		return -1;
	if (fd >= 0)
		file_version_of(&st, version);
	TEXT_APPEND(state->sums, "%s;", version);
	return 0;
}

/* Opening, unlike stat(), makes an NFS client ask its server. */
static int open_state(const struct config *config, const struct local_file *file,
		      struct file_state *state, struct error *err)
{
	state->fd = open_as(file->reader, file->path, &state->st);
	if (state->fd < 0)
		return local_unreadable(file, file->path, err);
	if (content_check_size(config, file->path, state->st.st_size, err) < 0)
		return -1;
	file_version_of(&state->st, state->version);
	/* Each user has their own records, since a FUSE mount can fake any file version. */
	if (file->from_user)
		TEXT_FORMAT(state->key, "user %u %ju %ju %s%s",
			    file->reader ? file->reader->uid : 0, (uintmax_t)state->st.st_dev,
			    (uintmax_t)state->st.st_ino, file->extension,
			    file_name_is_gzipped(file->path, file->extension) ? GZIP_SUFFIX : "");
	else
		TEXT_FORMAT(state->key, LOCAL_KEY_FORMAT, file->path);

	if (wants_sums(config, file) && add_version(file, SUMS_NAME, state, err) < 0)
		return -1;
	if (!config->ip_trusted_keys.count)
		return 0;
	return add_version(file, SIGNATURE_NAME, state, err);
}

/* Reads the file's record, and tells whether that is about the bytes which the file has now. */
bool local_is_known(const struct config *config, const struct file_state *state,
		    struct record *record)
{
	return record_read(config, state->key, record) &&
	       strcmp(record->version, state->version) == 0 &&
	       file_date_is_real(state->st.st_ctime);
}

bool local_known_record(const struct config *config, const char *path, const struct stat *st,
			struct record *ret)
{
	struct file_state state = { .st = *st };

	file_version_of(st, state.version);
	TEXT_FORMAT(state.key, LOCAL_KEY_FORMAT, path);
	return local_is_known(config, &state, ret);
}

static bool pin_if_known(const struct config *config, const struct file_state *state,
			 struct image *ret)
{
	struct record record;

	if (!local_is_known(config, state, &record) || strcmp(record.sums, state->sums) != 0 ||
	    !signer_is_trusted(config, record.signer))
		return false;
	TEXT_COPY(ret->signer, record.signer);
	TEXT_COPY(ret->file_sha256, record_file_digest(&record));
	return cache_pin(config, record.image, ret);
}

static bool has_changed(const struct config *config, const struct local_file *file,
			const struct file_state *before)
{
	CLEANUP(state_done) struct file_state now = { .fd = -1 };
	struct error ignored;

	return open_state(config, file, &now, &ignored) == 0 &&
	       (strcmp(now.version, before->version) != 0 || strcmp(now.sums, before->sums) != 0);
}

static int try_take(const struct search *search, const struct local_file *file, struct image *ret,
		    struct error *err)
{
	const struct config *config = search->config;
	const char *subject = file->from_user ? basename(file->path) : search->query->ip;
	CLEANUP(state_done) struct file_state state = { .fd = -1 };
	struct shared_fetch shared;

	if (open_state(config, file, &state, err) < 0)
		return -1;
	if (pin_if_known(config, &state, ret))
		return FOUND;
	if (!search->fetcher)
		return NEEDS_WORK;
	if (shared_fetch_begin(&shared, config, state.key, subject, search->observer, err) < 0)
		return -1;

	int result = pin_if_known(config, &state, ret)
			     ? FOUND
			     : search->fetcher->copy_file(file, &state, &shared, subject, ret, err);

	/* We may have read a new image with its old sums, while both were being replaced. */
	if (result < 0 && err->code == FPGALEASE_BAD_IMAGE && has_changed(config, file, &state))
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
