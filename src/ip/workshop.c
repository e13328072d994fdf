/* SPDX-License-Identifier: Apache-2.0 */
#include "ip/workshop.h"

#include "ip/digest.h"
#include "util/clock.h"
#include "util/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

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

int workshop_copy(struct workshop *shop, int from, uint64_t size, char sha256[SHA256_HEX_SIZE],
		  struct error *err)
{
	AUTO_FREE char *block = malloc(BLOCK_BYTES);

	if (!block)
		return error_oom(err);
	shop->image = create_draft(shop, IMAGE_DRAFT);
	if (shop->image < 0)
		return failed(shop, err);
	for (uint64_t done = 0; done < size;) {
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

/* It gets the owner and mode of the file that it replaces, or else the directory's readers. */
static int put(const struct workshop *shop, int fd, const char *draft, const char *name,
	       struct error *err)
{
	struct stat like;

	if (fstatat(shop->directory, name, &like, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(like.st_mode)) {
		if (fstat(shop->directory, &like) < 0)
			return failed(shop, err);
		like.st_mode &= 0644;
	}
	/* A file server may not let root give files away, or have no modes at all. */
	if ((fchown(fd, like.st_uid, like.st_gid) < 0 && errno != EPERM && errno != EINVAL) ||
	    (fchmod(fd, like.st_mode & 0666) < 0 && errno != EPERM) || fsync(fd) < 0 ||
	    renameat(shop->directory, draft, shop->directory, name) < 0 ||
	    (fsync(shop->directory) < 0 && errno != EINVAL))
		return failed(shop, err);
	return 0;
}

int workshop_put_image(struct workshop *shop, const char *name, struct error *err)
{
	return put(shop, shop->image, IMAGE_DRAFT, name, err);
}

int workshop_put_text(struct workshop *shop, const char *name, const char *text, struct error *err)
{
	AUTO_CLOSE int fd = create_draft(shop, TEXT_DRAFT);

	if (fd < 0 || file_write_all(fd, text, strlen(text)) < 0)
		return failed(shop, err);
	return put(shop, fd, TEXT_DRAFT, name, err);
}
