/* SPDX-License-Identifier: Apache-2.0 */
#include "image/intake.h"

#include "image/content.h"
#include "image/digest.h"
#include "image/eviction.h"
#include "util/clock.h"
#include "util/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#define REPORT_EVERY_MS 50

int intake_check_size(const struct config *config, const char *source, uint64_t size,
		      struct error *err)
{
	if (size == 0)
		return error_set(err, FPGALEASE_BAD_IMAGE, "%s is empty; put the image there again",
				 source);
	if (size > config->max_image_size)
		return error_set(err, FPGALEASE_BAD_IMAGE,
				 "%s is larger than max_image_size (%" PRIu64
				 " bytes); check that it is an image, or raise the limit",
				 source, config->max_image_size);
	return 0;
}

int intake_begin(struct intake *intake, struct flight *flight, const char *ip, const char *source,
		 const char *extension, bool resume, struct error *err)
{
	*intake = (struct intake){
		.flight = flight, .ip = ip, .source = source, .extension = extension
	};
	flight_path(flight, resume ? "download" : "copy", intake->path);
	intake->fd = open(intake->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (intake->fd < 0)
		return cache_write_failed(flight->config, err);
	if (!resume)
		return intake_restart(intake, err);

	off_t size = lseek(intake->fd, 0, SEEK_END);

	if (size < 0)
		return cache_write_failed(flight->config, err);
	intake->size = size;
	if (digest_new(&intake->digest, err) < 0)
		return -1;
	return digest_add_file(intake->digest, intake->fd, intake->path, &flight->observer, err);
}

void intake_done(struct intake *intake)
{
	if (!intake->flight)
		return;
	if (*intake->path)
		unlink(intake->path);
	close_at(&intake->fd);
	digest_free(TAKE(intake->digest));
	intake->flight = NULL;
}

int intake_restart(struct intake *intake, struct error *err)
{
	if (ftruncate(intake->fd, 0) < 0 || lseek(intake->fd, 0, SEEK_SET) < 0)
		return cache_write_failed(intake->flight->config, err);
	intake->size = intake->total = intake->room = 0;
	digest_free(TAKE(intake->digest));
	return digest_new(&intake->digest, err);
}

static int make_room(struct intake *intake, uint64_t size, struct error *err)
{
	const struct config *config = intake->flight->config;
	struct rlimit limit;

	if (size <= intake->room || size <= intake->size)
		return 0;
	if (intake_check_size(config, intake->source, size, err) < 0)
		return -1;
	/* Writing past it would raise SIGXFSZ, which ends the caller. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
		return error_set(err, FPGALEASE_REFUSED,
				 "%s is larger than this process may write; raise ulimit -f",
				 intake->source);
	if (eviction_make_room(config, size - intake->size, err) < 0)
		return error_prefix(err, "cannot fetch %s", intake->source);
	intake->room = size;
	return 0;
}

void intake_report(struct intake *intake)
{
	int64_t now = clock_boot_ms();

	/* done == total is for an image that has been verified too. */
	if (now - intake->reported_ms < REPORT_EVERY_MS ||
	    (intake->total && intake->size >= intake->total))
		return;
	intake->reported_ms = now;
	observer_progress(&intake->flight->observer, "fetching", intake->ip, intake->size,
			  intake->total);
}

int intake_expect(struct intake *intake, uint64_t total, struct error *err)
{
	intake->total = total;
	if (make_room(intake, total, err) < 0)
		return -1;
	intake_report(intake);
	return 0;
}

int intake_write(struct intake *intake, const void *data, size_t size, struct error *err)
{
	if (make_room(intake, intake->size + size, err) < 0)
		return -1;
	if (file_write_all(intake->fd, data, size) < 0)
		return cache_write_failed(intake->flight->config, err);
	intake->size += size;
	intake_report(intake);
	return digest_add(intake->digest, data, size, err);
}

/* A reflink shares blocks until either side is written, so it is as private as a copy. */
static bool clone_from(struct intake *intake, int fd)
{
	struct stat st;

	if (ioctl(intake->fd, FICLONE, fd) < 0 || fstat(intake->fd, &st) < 0)
		return false;
	intake->size = intake->total = st.st_size;
	return true;
}

int intake_copy(struct intake *intake, int fd, uint64_t size, struct error *err)
{
	const struct observer *observer = &intake->flight->observer;
	AUTO_FREE char *block = malloc(BLOCK_BYTES);

	if (!block)
		return error_oom(err);
	if (clone_from(intake, fd)) {
		if (intake_check_size(intake->flight->config, intake->source, intake->size, err) <
		    0)
			return -1;
		observer_progress(observer, "fetching", intake->ip, 0, intake->total);
		return digest_add_file(intake->digest, intake->fd, intake->path, observer, err);
	}
	if (intake_expect(intake, size, err) < 0)
		return -1;
	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, block, BLOCK_BYTES, intake->size));

		if (got < 0)
			return error_set(err, FPGALEASE_IO, "cannot read %s: %m; check its disk",
					 intake->source);
		if (got == 0)
			return 0;
		if (observer_cancelled(observer))
			return error_cancelled(err);
		if (intake_write(intake, block, got, err) < 0)
			return -1;
	}
}

int intake_finish(struct intake *intake, struct error *err)
{
	if (intake_check_size(intake->flight->config, intake->source, intake->size, err) < 0 ||
	    content_check(intake->fd, intake->source, intake->extension, intake->called_page, err) <
		    0)
		return -1;
	return digest_finish(intake->digest, intake->sha256, err);
}

int intake_commit(struct intake *intake, struct image *ret, struct error *err)
{
	const struct flight *flight = intake->flight;
	char name[IMAGE_NAME_SIZE];

	cache_name(intake->sha256, intake->extension, name);
	if (!cache_pin(flight->config, name, ret)) {
		/* After a power cut, a seal must not vouch for bytes that never reached the disk.
		 */
		if (fsync(intake->fd) < 0)
			return cache_write_failed(flight->config, err);
		if (cache_insert(flight->config, intake->path, name, &flight->observer, ret, err) <
		    0)
			return -1;
		intake->path[0] = '\0';
	}
	ret->fetched = true;
	return 0;
}
