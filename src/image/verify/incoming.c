/* SPDX-License-Identifier: Apache-2.0 */
#include "image/verify/incoming.h"

#include "image/cache/eviction.h"
#include "image/search/content.h"
#include "image/search/file_name.h"
#include "image/verify/digest.h"
#include "image/verify/gzip.h"
#include "util/clock.h"
#include "util/file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#define REPORT_EVERY_MS 50
#define SYNC_STEP_BYTES (8 << 20)

static bool is_still_named(const struct incoming *incoming)
{
	struct stat held, named;

	return fstat(incoming->fd, &held) == 0 && lstat(incoming->path, &named) == 0 &&
	       held.st_ino == named.st_ino;
}

/*
 * A work file is written only by the process that has locked it. If that is a stopped process whose
 * fetch was taken over, it keeps its file under no name, and we make another.
 */
static int open_work_file(struct incoming *incoming)
{
	for (;; close_at(&incoming->fd)) {
		incoming->fd =
			open(incoming->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
		if (incoming->fd < 0)
			return -1;
		shared_fetch_keep_alive();

		/* Not flock(), which would conflict with pins once the file is in the cache. */
		bool locked =
			fcntl(incoming->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0;

		if (locked && is_still_named(incoming))
			return 0;
		if (!locked && (errno != EAGAIN || (unlink(incoming->path) < 0 && errno != ENOENT)))
			return -1;
	}
}

int incoming_begin(struct incoming *incoming, struct shared_fetch *shared, const char *ip,
		   const char *source, const char *extension, bool resume, struct error *err)
{
	*incoming = (struct incoming){
		.shared = shared,
		.ip = ip,
		.source = source,
		.extension = extension,
		.gzipped = file_name_is_gzipped(source, extension),
	};
	shared_fetch_path(shared, resume ? "download" : "copy", incoming->path);
	if (open_work_file(incoming) < 0)
		return cache_write_failed(shared->config, err);
	if (!resume)
		return incoming_restart(incoming, err);

	off_t size = lseek(incoming->fd, 0, SEEK_END);

	if (size < 0)
		return cache_write_failed(shared->config, err);
	incoming->size = size;
	if (digest_new(&incoming->digest, err) < 0)
		return -1;
	return digest_add_file(incoming->digest, incoming->fd, incoming->path, shared->observer,
			       err);
}

void incoming_done(struct incoming *incoming)
{
	if (!incoming->shared)
		return;
	if (is_still_named(incoming))
		unlink(incoming->path);
	close_at(&incoming->fd);
	digest_free(TAKE(incoming->digest));
	incoming->shared = NULL;
}

int incoming_restart(struct incoming *incoming, struct error *err)
{
	if (ftruncate(incoming->fd, 0) < 0 || lseek(incoming->fd, 0, SEEK_SET) < 0)
		return cache_write_failed(incoming->shared->config, err);
	incoming->size = incoming->total = incoming->room = 0;
	digest_free(TAKE(incoming->digest));
	return digest_new(&incoming->digest, err);
}

static int make_room(struct incoming *incoming, uint64_t size, struct error *err)
{
	const struct config *config = incoming->shared->config;
	struct rlimit limit;

	if (size <= incoming->room || size <= incoming->size)
		return 0;
	if (content_check_size(config, incoming->source, size, err) < 0)
		return -1;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
		return error_raise(err, REASON_UNSUPPORTED, "raise ulimit -f",
				   "%s is larger than this process may write", incoming->source);
	if (eviction_reserve(config, incoming->fd, size, incoming->shared->observer, err) < 0)
		return error_prefix(err, "cannot fetch %s", incoming->source);
	incoming->room = size;
	return 0;
}

void incoming_report(struct incoming *incoming)
{
	int64_t now = clock_boot_ms();

	/* `done` reaches `total` only when the image has been verified as well. */
	if (now - incoming->reported_ms < REPORT_EVERY_MS ||
	    (incoming->total && incoming->size >= incoming->total))
		return;
	incoming->reported_ms = now;
	observer_progress(incoming->shared->observer, "fetching", incoming->ip, incoming->size,
			  incoming->total);
}

int incoming_expect(struct incoming *incoming, uint64_t total, struct error *err)
{
	incoming->total = total;
	if (make_room(incoming, total, err) < 0)
		return -1;
	incoming_report(incoming);
	return 0;
}

int incoming_write(struct incoming *incoming, const void *data, size_t size, struct error *err)
{
	if (make_room(incoming, incoming->size + size, err) < 0)
		return -1;
	if (file_write_all(incoming->fd, data, size) < 0)
		return cache_write_failed(incoming->shared->config, err);
	incoming->size += size;
	incoming_report(incoming);
	return digest_add(incoming->digest, data, size, err);
}

/* A reflink shares blocks until either side is written, so it is as private as a copy. */
static bool clone_from(struct incoming *incoming, int fd)
{
	struct stat st;

	if (ioctl(incoming->fd, FICLONE, fd) < 0 || fstat(incoming->fd, &st) < 0)
		return false;
	incoming->size = incoming->total = st.st_size;
	return true;
}

int incoming_copy(struct incoming *incoming, int fd, uint64_t size, struct error *err)
{
	const struct observer *observer = incoming->shared->observer;
	AUTO_FREE char *block = malloc(BLOCK_BYTES);

	if (!block)
		return error_oom(err);
	if (clone_from(incoming, fd)) {
		if (content_check_size(incoming->shared->config, incoming->source, incoming->size,
				       err) < 0)
			return -1;
		observer_progress(observer, "fetching", incoming->ip, 0, incoming->total);
		return digest_add_file(incoming->digest, incoming->fd, incoming->path, observer,
				       err);
	}
	if (incoming_expect(incoming, size, err) < 0)
		return -1;
	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, block, BLOCK_BYTES, incoming->size));

		if (got < 0)
			return error_raise(err, REASON_FILE, "check its disk", "cannot read %s: %m",
					   incoming->source);
		if (got == 0)
			return 0;
		if (observer_cancelled(observer))
			return error_cancelled(err);
		if (incoming_write(incoming, block, got, err) < 0)
			return -1;
	}
}

int incoming_finish(struct incoming *incoming, struct error *err)
{
	if (content_check_size(incoming->shared->config, incoming->source, incoming->size, err) <
		    0 ||
	    content_check(incoming->fd, incoming->source, incoming->extension,
			  incoming->called_page, err) < 0)
		return -1;
	return digest_finish(incoming->digest, incoming->sha256, err);
}

int sync_in_steps(int fd, uint64_t size, const struct observer *observer)
{
	for (uint64_t at = 0; at + SYNC_STEP_BYTES < size; at += SYNC_STEP_BYTES) {
		if (sync_file_range(fd, at, SYNC_STEP_BYTES,
				    SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
					    SYNC_FILE_RANGE_WAIT_AFTER) < 0)
			return -1;
		if (observer_cancelled(observer)) {
			errno = ECANCELED;
			return -1;
		}
	}
	return fsync(fd);
}

static int insert(struct incoming *incoming, struct image *ret, struct error *err)
{
	const struct shared_fetch *shared = incoming->shared;
	char name[IMAGE_NAME_SIZE];

	cache_name(incoming->sha256, incoming->extension, name);
	if (!cache_pin(shared->config, name, ret)) {
		/* After a power cut, no image may be marked as verified and yet be incomplete. */
		if (sync_in_steps(incoming->fd, incoming->size, shared->observer) < 0)
			return errno == ECANCELED ? error_cancelled(err)
						  : cache_write_failed(shared->config, err);
		shared_fetch_keep_alive();
		if (cache_insert(shared->config, incoming->path, incoming->fd, name,
				 shared->observer, ret, err) < 0)
			return -1;
	}
	ret->fetched = true;
	return 0;
}

static int write_unpacked(void *incoming, const void *bytes, size_t size, struct error *err)
{
	return incoming_write(incoming, bytes, size, err);
}

static int unpack_and_insert(const struct incoming *packed, struct image *ret, struct error *err)
{
	struct shared_fetch *shared = packed->shared;
	struct gzip_file file = { shared->config, shared->observer, packed->source, packed->fd };
	AUTO_INCOMING struct incoming image = { shared, packed->ip, packed->source,
						packed->extension };

	shared_fetch_path(shared, "unpacked", image.path);
	if (open_work_file(&image) < 0)
		return cache_write_failed(shared->config, err);
	if (incoming_restart(&image, err) < 0 ||
	    gzip_unpack(&file, write_unpacked, &image, err) < 0 || incoming_finish(&image, err) < 0)
		return -1;
	return insert(&image, ret, err);
}

int incoming_commit(struct incoming *incoming, struct record *record, struct image *ret,
		    struct error *err)
{
	if ((incoming->gzipped ? unpack_and_insert(incoming, ret, err)
			       : insert(incoming, ret, err)) < 0)
		return -1;
	TEXT_COPY(record->gzipped, incoming->gzipped ? incoming->sha256 : "");
	return 0;
}
