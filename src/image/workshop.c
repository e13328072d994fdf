/* SPDX-License-Identifier: Apache-2.0 */
#include "image/workshop.h"

#include "image/digest.h"
#include "util/clock.h"
#include "util/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define LOCK_NAME ".fpgalease-lock"
#define IMAGE_DRAFT ".fpgalease-image"
#define TEXT_DRAFT ".fpgalease-text"

static int failed(const struct workshop *shop, struct error *err)
{
	return error_set(err, FPGALEASE_IO, "cannot write to %s: %m; %s", shop->path,
			 errno == ENOSPC || errno == EDQUOT ? "free space there"
							    : "check that root may write there");
}

static bool is_the_lock(const struct workshop *shop, int fd)
{
	struct stat held, named;

	return fstat(fd, &held) == 0 &&
	       fstatat(shop->directory, LOCK_NAME, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       held.st_ino == named.st_ino;
}

int workshop_open(struct workshop *shop, const char *path, const struct observer *observer,
		  struct error *err)
{
	shop->path = path;
	shop->observer = observer;
	if (file_make_directories(path, 0755) < 0)
		return failed(shop, err);
	shop->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (shop->directory < 0)
		return failed(shop, err);
	for (;; clock_sleep_ms(10)) {
		AUTO_CLOSE int fd =
			openat(shop->directory, LOCK_NAME,
			       O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
		bool locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;

		if (!locked && errno != EWOULDBLOCK)
			return failed(shop, err);
		if (locked && is_the_lock(shop, fd)) {
			shop->lock = take_fd(&fd);
			return 0;
		}
		if (observer_cancelled(observer))
			return error_cancelled(err);
	}
}

void workshop_close(struct workshop *shop)
{
	if (shop->lock >= 0) {
		unlinkat(shop->directory, IMAGE_DRAFT, 0);
		unlinkat(shop->directory, TEXT_DRAFT, 0);
		unlinkat(shop->directory, LOCK_NAME, 0);
	}
	close_at(&shop->image);
	close_at(&shop->lock);
	close_at(&shop->directory);
}

bool workshop_has(const struct workshop *shop, const char *name)
{
	return faccessat(shop->directory, name, F_OK, 0) == 0;
}

/* Others may write to a repository, so a name that exists is never opened. */
static int create_draft(const struct workshop *shop, const char *draft)
{
	unlinkat(shop->directory, draft, 0);
	return openat(shop->directory, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int workshop_copy(struct workshop *shop, int from, const struct stat *st,
		  char sha256[SHA256_HEX_SIZE], struct error *err)
{
	AUTO_FREE char *block = malloc(BLOCK_BYTES);

	if (!block)
		return error_oom(err);
	shop->original = *st;
	shop->image = create_draft(shop, IMAGE_DRAFT);
	if (shop->image < 0)
		return failed(shop, err);
	for (off_t done = 0; done < st->st_size;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(from, block, BLOCK_BYTES));

		if (got < 0)
			return error_set(err, FPGALEASE_IO,
					 "cannot read the image: %m; check its disk");
		if (got == 0)
			break;
		if (observer_cancelled(shop->observer))
			return error_cancelled(err);
		if (file_write_all(shop->image, block, got) < 0)
			return failed(shop, err);
		done += got;
	}
	return digest_file(shop->image, shop->path, shop->observer, sha256, err);
}

/* Takes from `st` whatever would give someone more than `original` gives them. */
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

bool workshop_is_more_readable(const struct workshop *shop, const char *name)
{
	struct stat st;

	if (fstatat(shop->directory, name, &st, 0) < 0)
		return false;

	struct stat narrowed = st;

	narrow_to(&narrowed, &shop->original);
	return (st.st_mode ^ narrowed.st_mode) & 0444 || st.st_uid != narrowed.st_uid;
}

/*
 * Gives a draft the owner and mode of the file that it will replace, or else the directory's
 * readers; but no more than `original` has, unless that is NULL.
 */
static int set_rights(const struct workshop *shop, int fd, const char *name,
		      const struct stat *original, struct error *err)
{
	struct stat like, made;

	if (fstatat(shop->directory, name, &like, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(like.st_mode)) {
		if (fstat(shop->directory, &like) < 0)
			return failed(shop, err);
		like.st_mode &= 0644;
	}
	if (original)
		narrow_to(&like, original);
	/* A file server may not let root give files away, or have no modes at all. */
	if (fchown(fd, like.st_uid, like.st_gid) < 0) {
		if (errno != EPERM && errno != EINVAL)
			return failed(shop, err);
		if (!(like.st_mode & S_IROTH) && original)
			like.st_mode &= ~S_IRWXG;
	}
	if ((fchmod(fd, like.st_mode & 0666) < 0 && errno != EPERM) || fstat(fd, &made) < 0)
		return failed(shop, err);
	if (original && made.st_mode & ~original->st_mode & S_IROTH)
		return error_set(
			err, FPGALEASE_REFUSED,
			"every user could read the copy, since the file system of %s keeps "
			"no modes; if they may, run chmod o+r on the image first",
			shop->path);
	return 0;
}

static int put(const struct workshop *shop, int fd, const char *draft, const char *name,
	       struct error *err)
{
	if (fsync(fd) < 0 || renameat(shop->directory, draft, shop->directory, name) < 0 ||
	    (fsync(shop->directory) < 0 && errno != EINVAL))
		return failed(shop, err);
	return 0;
}

int workshop_put_image(struct workshop *shop, const char *name, struct error *err)
{
	if (set_rights(shop, shop->image, name, &shop->original, err) < 0)
		return -1;
	return put(shop, shop->image, IMAGE_DRAFT, name, err);
}

int workshop_put_text(struct workshop *shop, const char *name, const char *text, struct error *err)
{
	AUTO_CLOSE int fd = create_draft(shop, TEXT_DRAFT);

	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0)
		return failed(shop, err);
	if (set_rights(shop, fd, name, NULL, err) < 0)
		return -1;
	return put(shop, fd, TEXT_DRAFT, name, err);
}
