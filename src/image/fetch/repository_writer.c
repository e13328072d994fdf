/* SPDX-License-Identifier: Apache-2.0 */
#include "image/fetch/repository_writer.h"

#include "image/search/expected.h"
#include "image/verify/digest.h"
#include "image/verify/incoming.h"
#include "util/clock.h"
#include "util/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define LOCK_NAME ".fpgalease-lock"
#define IMAGE_DRAFT ".fpgalease-image"
#define TEXT_DRAFT ".fpgalease-text"

static int failed(const struct repository_writer *writer, struct error *err)
{
	return error_raise(err, REASON_FILE,
			   errno == ENOSPC || errno == EDQUOT ? "free space there"
							      : "check that root may write there",
			   "cannot write to %s: %m", writer->path);
}

static bool is_the_lock(const struct repository_writer *writer, int fd)
{
	struct stat held, named;

	return fstat(fd, &held) == 0 &&
	       fstatat(writer->directory, LOCK_NAME, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       held.st_ino == named.st_ino;
}

int repository_writer_open(struct repository_writer *writer, const char *path,
			   const struct observer *observer, struct error *err)
{
	writer->path = path;
	writer->observer = observer;
	if (file_make_directories(path, 0755) < 0)
		return failed(writer, err);
	writer->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (writer->directory < 0)
		return failed(writer, err);
	for (;; clock_sleep_ms(10)) {
		AUTO_CLOSE int fd =
			openat(writer->directory, LOCK_NAME,
			       O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
		bool locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;

		if (!locked && errno != EWOULDBLOCK)
			return failed(writer, err);
		if (locked && is_the_lock(writer, fd)) {
			writer->lock = take_fd(&fd);
			return 0;
		}
		if (observer_cancelled(observer))
			return error_cancelled(err);
	}
}

void repository_writer_close(struct repository_writer *writer)
{
	if (writer->lock >= 0) {
		unlinkat(writer->directory, IMAGE_DRAFT, 0);
		unlinkat(writer->directory, TEXT_DRAFT, 0);
		unlinkat(writer->directory, LOCK_NAME, 0);
	}
	close_at(&writer->image);
	close_at(&writer->lock);
	close_at(&writer->directory);
}

bool repository_writer_has(const struct repository_writer *writer, const char *name)
{
	return faccessat(writer->directory, name, F_OK, 0) == 0;
}

/* Others may write to a repository, so a name that exists is never opened. */
static int create_draft(const struct repository_writer *writer, const char *draft)
{
	unlinkat(writer->directory, draft, 0);
	return openat(writer->directory, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int repository_writer_copy(struct repository_writer *writer, int from, const struct stat *st,
			   char sha256[SHA256_HEX_SIZE], struct error *err)
{
	AUTO_FREE char *block = malloc(BLOCK_BYTES);

	if (!block)
		return error_oom(err);
	writer->original = *st;
	writer->image = create_draft(writer, IMAGE_DRAFT);
	if (writer->image < 0)
		return failed(writer, err);
	for (off_t done = 0; done < st->st_size;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(from, block, BLOCK_BYTES));

		if (got < 0)
			return error_raise(err, REASON_FILE, "check its disk",
					   "cannot read the image: %m");
		if (got == 0)
			break;
		if (observer_cancelled(writer->observer))
			return error_cancelled(err);
		if (file_write_all(writer->image, block, got) < 0)
			return failed(writer, err);
		done += got;
	}
	if (sync_in_steps(writer->image, st->st_size, writer->observer) < 0)
		return errno == ECANCELED ? error_cancelled(err) : failed(writer, err);
	return digest_file(writer->image, writer->path, writer->observer, sha256, err);
}

/* Changes the mode and owner in `st` so that nobody has more rights than on `original`. */
static void narrow_to(struct stat *st, const struct stat *original)
{
	st->st_mode &= original->st_mode;
	if (original->st_mode & S_IROTH)
		return;
	if (st->st_gid != original->st_gid)
		st->st_mode &= ~S_IRWXG;
	if (st->st_uid != original->st_uid)
		st->st_uid = geteuid();
}

bool repository_writer_is_more_readable(const struct repository_writer *writer, const char *name)
{
	struct stat st;

	if (fstatat(writer->directory, name, &st, 0) < 0)
		return false;

	struct stat narrowed = st;

	narrow_to(&narrowed, &writer->original);
	return (st.st_mode ^ narrowed.st_mode) & 0444 || st.st_uid != narrowed.st_uid;
}

/*
 * Gives a draft the owner and mode of the file that it will replace, or else the directory's
 * readers; but no more than `original` has, unless that is NULL.
 */
static int set_rights(const struct repository_writer *writer, int fd, const char *name,
		      const struct stat *original, struct error *err)
{
	struct stat like, made;

	if (fstatat(writer->directory, name, &like, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(like.st_mode)) {
		if (fstat(writer->directory, &like) < 0)
			return failed(writer, err);
		like.st_mode &= 0644;
	}
	if (original)
		narrow_to(&like, original);
	/* A file server may not let root give files away, or have no modes at all. */
	if (fchown(fd, like.st_uid, like.st_gid) < 0) {
		if (errno != EPERM && errno != EINVAL)
			return failed(writer, err);
		if (!(like.st_mode & S_IROTH) && original)
			like.st_mode &= ~S_IRWXG;
	}
	if ((fchmod(fd, like.st_mode & 0666) < 0 && errno != EPERM) || fstat(fd, &made) < 0)
		return failed(writer, err);
	if (original && made.st_mode & ~original->st_mode & S_IROTH)
		return error_raise(err, REASON_UNSUPPORTED,
				   "if they may, run chmod o+r on the image first",
				   "every user could read the copy, since the file system of %s "
				   "keeps no modes",
				   writer->path);
	return 0;
}

static int put(const struct repository_writer *writer, int fd, const char *draft, const char *name,
	       struct error *err)
{
	if (fsync(fd) < 0 || renameat(writer->directory, draft, writer->directory, name) < 0 ||
	    (fsync(writer->directory) < 0 && errno != EINVAL))
		return failed(writer, err);
	return 0;
}

int repository_writer_put_image(struct repository_writer *writer, const char *name,
				struct error *err)
{
	if (set_rights(writer, writer->image, name, &writer->original, err) < 0)
		return -1;
	return put(writer, writer->image, IMAGE_DRAFT, name, err);
}

int repository_writer_put_sum(struct repository_writer *writer, const struct sums *sums,
			      const char *name, const struct sum *sum, struct error *err)
{
	AUTO_FREE char *text = NULL;

	if (sums_replace(sums, name, sum, &text, err) < 0)
		return -1;

	AUTO_CLOSE int fd = create_draft(writer, TEXT_DRAFT);

	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0)
		return failed(writer, err);
	if (set_rights(writer, fd, SUMS_NAME, NULL, err) < 0)
		return -1;
	return put(writer, fd, TEXT_DRAFT, SUMS_NAME, err);
}

void repository_writer_ask_to_sign(const struct repository_writer *writer,
				   const struct config *config)
{
	if (config->ip_trusted_keys.count || repository_writer_has(writer, SIGNATURE_NAME))
		observer_log(writer->observer, LOG_WARNING,
			     "%s/" SUMS_NAME " has changed: sign it now, for until then nodes with "
			     "ip_trusted_keys load no image that it lists",
			     writer->path);
}

int repository_writer_remove(struct repository_writer *writer, const char *name, struct error *err)
{
	if (unlinkat(writer->directory, name, 0) < 0)
		return errno == ENOENT || errno == ENAMETOOLONG ? 0 : failed(writer, err);
	return fsync(writer->directory) < 0 && errno != EINVAL ? failed(writer, err) : 1;
}
