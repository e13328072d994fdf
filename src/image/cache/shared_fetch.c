/* SPDX-License-Identifier: Apache-2.0 */
#include "image/cache/shared_fetch.h"

#include "util/clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define WAIT_STEP_MS 10
#define STEPS_PER_REPORT 5

/* What the lock file holds. It is unlinked at the end, so only those who waited can read it. */
struct status {
	uint64_t done, total;
	uint64_t code;
	char message[1024];
};

void shared_fetch_path(const struct shared_fetch *shared, const char *suffix, char path[PATH_MAX])
{
	char name[NAME_MAX + 1];

	TEXT_FORMAT(name, "%s.%s", shared->name, suffix);
	cache_path(shared->config, "work", name, path);
}

/* News is a courtesy: without it, those who wait find out for themselves. */
static bool publish(const struct shared_fetch *shared, const struct status *status, size_t size)
{
	return pwrite(shared->fd, status, size, 0) == (ssize_t)size;
}

static void pass_log(void *data, int priority, const char *message)
{
	observer_log(((struct shared_fetch *)data)->outer, priority, "%s", message);
}

static void pass_progress(void *data, const char *step, const char *subject, uint64_t done,
			  uint64_t total)
{
	struct shared_fetch *shared = data;

	publish(shared, &(struct status){ .done = done, .total = total },
		offsetof(struct status, code));
	observer_progress(shared->outer, step, subject, done, total);
}

static bool pass_cancelled(void *data)
{
	return observer_cancelled(((struct shared_fetch *)data)->outer);
}

static int open_lock(const struct shared_fetch *shared)
{
	char path[PATH_MAX];

	shared_fetch_path(shared, "lock", path);
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

static bool is_over(int fd)
{
	struct stat st;

	return fstat(fd, &st) < 0 || st.st_nlink == 0;
}

/* Returns once `fd` is locked or its flight is over. */
static int wait_for(const struct shared_fetch *shared, int fd, const char *subject,
		    struct error *err)
{
	for (unsigned int step = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; step++) {
		struct status status = { 0 };

		if (errno != EWOULDBLOCK)
			return cache_write_failed(shared->config, err);
		if (is_over(fd))
			break;
		if (observer_cancelled(shared->outer))
			return error_cancelled(err);
		if (step % STEPS_PER_REPORT == 0 && pread(fd, &status, sizeof(status), 0) > 0 &&
		    status.done != status.total)
			observer_progress(shared->outer, "fetching", subject, status.done,
					  status.total);
		clock_sleep_ms(WAIT_STEP_MS);
	}
	return 0;
}

int shared_fetch_begin(struct shared_fetch *shared, const struct config *config, const char *key,
		       const char *subject, const struct observer *observer, struct error *err)
{
	*shared = (struct shared_fetch){
		.config = config,
		.fd = -1,
		.outer = observer,
		.observer = { pass_log, pass_progress, pass_cancelled, shared },
	};
	record_file_name(key, shared->name);
	if (cache_prepare(config, err) < 0)
		return -1;
	for (;;) {
		AUTO_CLOSE int fd = open_lock(shared);
		struct status status;

		if (fd < 0)
			return cache_write_failed(config, err);
		if (wait_for(shared, fd, subject, err) < 0)
			return -1;
		if (!is_over(fd)) {
			/* Whatever is in it is from a process that died. */
			if (ftruncate(fd, 0) < 0)
				return cache_write_failed(config, err);
			shared->fd = take_fd(&fd);
			return 0;
		}
		if (pread(fd, &status, sizeof(status), 0) == sizeof(status))
			return error_set(err, status.code, "%.*s", (int)sizeof(status.message) - 1,
					 status.message);
	}
}

bool shared_fetch_try(struct shared_fetch *shared, const struct config *config, const char *name)
{
	*shared = (struct shared_fetch){ .config = config };
	TEXT_COPY(shared->name, name);
	shared->fd = open_lock(shared);
	if (shared->fd >= 0 && (flock(shared->fd, LOCK_EX | LOCK_NB) < 0 || is_over(shared->fd) ||
				ftruncate(shared->fd, 0) < 0))
		close_at(&shared->fd);
	return shared->fd >= 0;
}

void shared_fetch_end(struct shared_fetch *shared, const struct error *failure)
{
	char path[PATH_MAX];

	/* Other failures, such as being cancelled, are this caller's alone. */
	if (failure && (failure->code == FPGALEASE_IO || failure->code == FPGALEASE_BAD_IMAGE)) {
		struct status status = { .code = failure->code };

		TEXT_COPY(status.message, failure->message);
		publish(shared, &status, sizeof(status));
	}
	shared_fetch_path(shared, "lock", path);
	unlink(path);
	close_at(&shared->fd);
}
