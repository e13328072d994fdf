/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The process that fetches has an flock on work/NAME.lock, and sets the file's mtime as its sign
 * of life. The fetch is over once the file is unlinked, by that process or by one that takes over.
 */
#include "image/cache/shared_fetch.h"

#include "util/clock.h"

#include <fcntl.h>
#include <sys/file.h>

#define WAIT_STEP_MS 10
#define STEPS_PER_REPORT 5
/* A clock that was set, or a pause of both processes, makes a live fetch look silent briefly. */
#define STEPS_BEFORE_TAKEOVER 25

/* The contents of the lock file. */
struct status {
	uint64_t done, total;
	struct error failure; /* written only if the fetch has failed */
};

static struct shared_fetch *latest;

void shared_fetch_path(const struct shared_fetch *shared, const char *suffix, char path[PATH_MAX])
{
	char name[NAME_MAX + 1];

	TEXT_FORMAT(name, "%s.%s", shared->name, suffix);
	cache_path(shared->config, "work", name, path);
}

static int open_lock(const struct shared_fetch *shared)
{
	char path[PATH_MAX];

	shared_fetch_path(shared, "lock", path);
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

static void unlink_lock(const struct shared_fetch *shared)
{
	char path[PATH_MAX];

	shared_fetch_path(shared, "lock", path);
	unlink(path);
}

static bool is_over(int fd)
{
	struct stat st;

	return fstat(fd, &st) < 0 || st.st_nlink == 0;
}

static bool is_silent(const struct config *config, int fd)
{
	struct stat st;

	return fstat(fd, &st) == 0 &&
	       llabs(clock_wall_ms() - st.st_mtim.tv_sec * 1000LL - st.st_mtim.tv_nsec / 1000000) >
		       silence_limit_ms(config);
}

/* Callers ignore a failure: those who wait then find out for themselves. */
static bool publish(const struct shared_fetch *shared, const struct status *status, size_t size)
{
	return pwrite(shared->fd, status, size, 0) == (ssize_t)size;
}

void shared_fetch_publish_progress(uint64_t done, uint64_t total)
{
	for (const struct shared_fetch *shared = latest; shared; shared = shared->enclosing)
		publish(shared, &(struct status){ done, total }, offsetof(struct status, failure));
}

void shared_fetch_keep_alive(void)
{
	for (const struct shared_fetch *shared = latest; shared; shared = shared->enclosing) {
		if (is_over(shared->fd))
			_exit(EXIT_TAKEN_OVER);
		futimens(shared->fd, NULL);
	}
}

/* Returns once `fd` is locked or its fetch is over. */
static int wait_for(const struct shared_fetch *shared, int fd, const char *subject,
		    struct error *err)
{
	unsigned int silent_steps = 0;

	for (unsigned int step = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; step++) {
		struct status status = { 0 };

		if (errno != EWOULDBLOCK)
			return cache_write_failed(shared->config, err);
		if (is_over(fd))
			break;
		silent_steps = is_silent(shared->config, fd) ? silent_steps + 1 : 0;
		if (silent_steps == STEPS_BEFORE_TAKEOVER) {
			unlink_lock(shared);
			observer_log(shared->observer, LOG_NOTICE,
				     "taking over the fetch of %s from a process that has stopped",
				     subject);
			break;
		}
		if (observer_cancelled(shared->observer))
			return error_cancelled(err);
		if (step % STEPS_PER_REPORT == 0 && pread(fd, &status, sizeof(status), 0) > 0 &&
		    status.done != status.total)
			observer_progress(shared->observer, "fetching", subject, status.done,
					  status.total);
		clock_sleep_ms(WAIT_STEP_MS);
	}
	return 0;
}

/* `fd` is locked. Whatever its file holds was left by a process that died. */
static bool adopt(struct shared_fetch *shared, int *fd)
{
	if (ftruncate(*fd, 0) < 0)
		return false;
	shared->fd = take_fd(fd);
	shared->enclosing = latest;
	latest = shared;
	return true;
}

int shared_fetch_begin(struct shared_fetch *shared, const struct config *config, const char *key,
		       const char *subject, const struct observer *observer, struct error *err)
{
	*shared = (struct shared_fetch){ config, observer };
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
		if (!is_over(fd))
			return adopt(shared, &fd) ? 0 : cache_write_failed(config, err);
		if (pread(fd, &status, sizeof(status), 0) == sizeof(status)) {
			*err = status.failure;
			return -1;
		}
	}
}

bool shared_fetch_try(struct shared_fetch *shared, const struct config *config, const char *name)
{
	*shared = (struct shared_fetch){ config };
	TEXT_COPY(shared->name, name);

	AUTO_CLOSE int fd = open_lock(shared);

	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && !is_over(fd) && adopt(shared, &fd);
}

void shared_fetch_end(struct shared_fetch *shared, const struct error *failure)
{
	shared_fetch_keep_alive();
	/* Other failures, such as being cancelled, concern this caller alone. */
	if (failure && (failure->code == FPGALEASE_IO || failure->code == FPGALEASE_BAD_IMAGE))
		publish(shared, &(struct status){ .failure = *failure }, sizeof(struct status));
	unlink_lock(shared);
	close_at(&shared->fd);
	latest = shared->enclosing;
}
