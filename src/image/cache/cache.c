/* SPDX-License-Identifier: Apache-2.0 */
#include "image/cache/cache.h"

#include "image/cache/file_version.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/trust.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define CACHE_DIRECTORY "cache/v1"
#define LOCK_PATIENCE_MS 2000

void cache_path(const struct config *config, const char *area, const char *name,
		char path[PATH_MAX])
{
	if (!text_format(path, PATH_MAX, "%s/" CACHE_DIRECTORY "/%s/%s", config->state_dir, area,
			 name))
		path[0] = '\0';
}

int cache_write_failed(const struct config *config, struct error *err)
{
	const char *remedy = "check state_dir and its disk";

	if (errno == ENOSPC || errno == EDQUOT)
		remedy = "free space there, or move state_dir";
	else if (errno == EACCES || errno == EPERM)
		remedy = "run as root";
	return error_raise(err, REASON_FILE, remedy, "cannot write to the image cache in %s: %m",
			   config->state_dir);
}

int cache_prepare(const struct config *config, struct error *err)
{
	static const char *const areas[] = { "images", "seals", "records", "work" };
	char path[PATH_MAX];

	for (size_t i = 0; i < COUNT_OF(areas); i++) {
		cache_path(config, areas[i], "", path);
		if (*path)
			*strrchr(path, '/') = '\0';
		if (file_make_directories(path, i == 0 ? 0755 : 0700) < 0)
			return cache_write_failed(config, err);
	}
	return trust_check(path, "the image cache", err);
}

void cache_name(const char *sha256, const char *extension, char name[IMAGE_NAME_SIZE])
{
	text_format(name, IMAGE_NAME_SIZE, "%s.%s", sha256, extension);
}

const char *cache_name_of(const struct image *image)
{
	return strrchr(image->path, '/') + 1;
}

void image_release(struct image *image)
{
	close_at(&image->pin);
}

void image_move(struct image *to, struct image *from)
{
	*to = *from;
	from->pin = -1;
}

int cache_lock(const struct config *config, const char *area, const struct observer *observer)
{
	int64_t limit = clock_boot_ms() + LOCK_PATIENCE_MS;
	char path[PATH_MAX];

	cache_path(config, area, "", path);

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (; !observer_cancelled(observer); clock_sleep_ms(1)) {
		if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
			return take_fd(&fd);
		if (errno != EWOULDBLOCK || clock_boot_ms() > limit)
			return -1;
	}
	errno = ECANCELED;
	return -1;
}

/*
 * Held for a rename or an unlink in images/, never longer. It is taken on the directory of marks,
 * because any user could lock images/.
 */
static int lock_names(const struct config *config, const struct observer *observer)
{
	return cache_lock(config, "seals", observer);
}

static int open_locked(const char *path, int how, struct stat *st)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0 || flock(fd, how | LOCK_NB) < 0 || fstat(fd, st) < 0)
		return -1;
	errno = ENOENT;
	return S_ISREG(st->st_mode) && st->st_nlink > 0 ? take_fd(&fd) : -1;
}

/*
 * A mark is overwritten in place and always at its full size. So a reader never sees an unchanged
 * mark cut short, and a damaged one matches no file.
 */
static int write_mark(const struct config *config, const char *name, const struct stat *st)
{
	char path[PATH_MAX], version[FILE_VERSION_SIZE] = "";

	cache_path(config, "seals", name, path);
	file_version_of(st, version);

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 ? -1 : file_write_all(fd, version, sizeof(version));
}

bool cache_pin(const struct config *config, const char *name, struct image *ret)
{
	char path[PATH_MAX], mark[PATH_MAX], marked[FILE_VERSION_SIZE], version[FILE_VERSION_SIZE];
	struct timespec now[2];
	struct stat st;

	if (!*name)
		return false;
	cache_path(config, "images", name, path);
	cache_path(config, "seals", name, mark);

	AUTO_CLOSE int fd = open_locked(path, LOCK_SH, &st);

	if (fd < 0 || file_read_small(mark, marked, sizeof(marked)) < 0)
		return false;
	file_version_of(&st, version);
	if (strcmp(version, marked) != 0)
		return false;

	/* The kernel's own "now" is too coarse to order two uses. */
	clock_gettime(CLOCK_REALTIME, &now[0]);
	now[1] = now[0];
	utimensat(AT_FDCWD, mark, now, 0);

	TEXT_COPY(ret->path, path);
	TEXT_COPY(ret->sha256, name);
	ret->size = st.st_size;
	ret->pin = take_fd(&fd);
	return true;
}

int cache_recover(const struct config *config, const char *name, cache_digest_fn *digest,
		  const struct observer *observer, struct image *ret, struct error *err)
{
	char path[PATH_MAX], sha256[SHA256_HEX_SIZE];
	struct stat st;

	if (cache_pin(config, name, ret))
		return 0;
	cache_path(config, "images", name, path);

	AUTO_CLOSE int fd = open_locked(path, LOCK_SH, &st);

	if (fd < 0)
		return 1;
	file_version_settle(&st);

	bool hashed = digest(fd, path, observer, sha256, err) == 0;

	if (!hashed && err->code != FPGALEASE_IO)
		return -1;
	if (hashed && text_starts_with(name, sha256) && file_is_unchanged(fd, &st)) {
		if (write_mark(config, name, &st) < 0)
			return cache_write_failed(config, err);
		return cache_pin(config, name, ret) ? 0 : 1;
	}
	observer_log(observer, LOG_WARNING, "the cached image %s was altered; fetching it afresh",
		     path);
	close_at(&fd);
	cache_remove(config, name, observer);
	return 1;
}

int cache_insert(const struct config *config, const char *from, int fd, const char *name,
		 const struct observer *observer, struct image *ret, struct error *err)
{
	AUTO_CLOSE int lock = lock_names(config, observer);
	char path[PATH_MAX];
	struct stat st;

	/*
	 * If a stopped process keeps the lock, go on without it. A name stands for its contents,
	 * so a race can only lose the file, and never put other bytes in its place.
	 */
	if (lock < 0 && errno == ECANCELED)
		return error_cancelled(err);
	if (cache_pin(config, name, ret))
		return 0;
	cache_path(config, "images", name, path);
	/* The mark is that of `fd`, so it matches no other file that may have got the name. */
	if (rename(from, path) < 0 || fstat(fd, &st) < 0 || write_mark(config, name, &st) < 0 ||
	    !cache_pin(config, name, ret))
		return cache_write_failed(config, err);
	close_at(&lock);
	file_version_settle(&st);
	return 0;
}

bool cache_remove(const struct config *config, const char *name, const struct observer *observer)
{
	char path[PATH_MAX], mark[PATH_MAX];
	struct stat st;
	/* Closed last: freeing a large file's blocks is slow, and needs no lock. */
	AUTO_CLOSE int fd = -1;
	AUTO_CLOSE int lock = lock_names(config, observer);

	cache_path(config, "images", name, path);
	cache_path(config, "seals", name, mark);
	if (lock < 0)
		return false;
	fd = open_locked(path, LOCK_EX, &st);
	if (fd < 0 && errno == EWOULDBLOCK)
		return false;
	unlink(mark);
	return unlink(path) == 0;
}

bool cache_is_pinned(const struct config *config, const char *name)
{
	AUTO_CLOSE int lock = lock_names(config, NULL);
	char path[PATH_MAX];
	struct stat st;

	cache_path(config, "images", name, path);

	AUTO_CLOSE int fd = lock < 0 ? -1 : open_locked(path, LOCK_EX, &st);

	return fd < 0;
}
