/* SPDX-License-Identifier: Apache-2.0 */
#include "image/flight.h"

#include "util/clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define WAIT_STEP_MS 10
#define STEPS_PER_REPORT 5

/* What the lock file holds. It is unlinked at the end, so only those who waited can read it. */
struct news {
	uint64_t done, total;
	uint64_t code;
	char message[1024];
};

void flight_path(const struct flight *flight, const char *suffix, char path[PATH_MAX])
{
	char name[NAME_MAX + 1];

	TEXT_FORMAT(name, "%s.%s", flight->name, suffix);
	cache_path(flight->config, "work", name, path);
}

/* News is a courtesy: without it, those who wait find out for themselves. */
static bool publish(const struct flight *flight, const struct news *news, size_t size)
{
	return pwrite(flight->fd, news, size, 0) == (ssize_t)size;
}

static void pass_log(void *data, int priority, const char *message)
{
	observer_log(((struct flight *)data)->outer, priority, "%s", message);
}

static void pass_progress(void *data, const char *step, const char *subject, uint64_t done,
			  uint64_t total)
{
	struct flight *flight = data;

	publish(flight, &(struct news){ .done = done, .total = total },
		offsetof(struct news, code));
	observer_progress(flight->outer, step, subject, done, total);
}

static bool pass_cancelled(void *data)
{
	return observer_cancelled(((struct flight *)data)->outer);
}

static int open_lock(const struct flight *flight)
{
	char path[PATH_MAX];

	flight_path(flight, "lock", path);
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

static bool is_over(int fd)
{
	struct stat st;

	return fstat(fd, &st) < 0 || st.st_nlink == 0;
}

/* Returns once `fd` is locked or its flight is over. */
static int wait_for(const struct flight *flight, int fd, const char *subject, struct error *err)
{
	for (unsigned int step = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; step++) {
		struct news news = { 0 };

		if (errno != EWOULDBLOCK)
			return cache_write_failed(flight->config, err);
		if (is_over(fd))
			break;
		if (observer_cancelled(flight->outer))
			return error_cancelled(err);
		if (step % STEPS_PER_REPORT == 0 && pread(fd, &news, sizeof(news), 0) > 0 &&
		    news.done != news.total)
			observer_progress(flight->outer, "fetching", subject, news.done,
					  news.total);
		clock_sleep_ms(WAIT_STEP_MS);
	}
	return 0;
}

int flight_begin(struct flight *flight, const struct config *config, const char *key,
		 const char *subject, const struct observer *observer, struct error *err)
{
	*flight = (struct flight){
		.config = config,
		.fd = -1,
		.outer = observer,
		.observer = { pass_log, pass_progress, pass_cancelled, flight },
	};
	record_file_name(key, flight->name);
	if (cache_prepare(config, err) < 0)
		return -1;
	for (;;) {
		AUTO_CLOSE int fd = open_lock(flight);
		struct news news;

		if (fd < 0)
			return cache_write_failed(config, err);
		if (wait_for(flight, fd, subject, err) < 0)
			return -1;
		if (!is_over(fd)) {
			/* Whatever is in it is from a process that died. */
			if (ftruncate(fd, 0) < 0)
				return cache_write_failed(config, err);
			flight->fd = take_fd(&fd);
			return 0;
		}
		if (pread(fd, &news, sizeof(news), 0) == sizeof(news))
			return error_set(err, news.code, "%.*s", (int)sizeof(news.message) - 1,
					 news.message);
	}
}

bool flight_try(struct flight *flight, const struct config *config, const char *name)
{
	*flight = (struct flight){ .config = config };
	TEXT_COPY(flight->name, name);
	flight->fd = open_lock(flight);
	if (flight->fd >= 0 && (flock(flight->fd, LOCK_EX | LOCK_NB) < 0 || is_over(flight->fd) ||
				ftruncate(flight->fd, 0) < 0))
		close_at(&flight->fd);
	return flight->fd >= 0;
}

void flight_end(struct flight *flight, const struct error *failure)
{
	char path[PATH_MAX];

	/* Other failures, such as being cancelled, are this caller's alone. */
	if (failure && (failure->code == FPGALEASE_IO || failure->code == FPGALEASE_BAD_IMAGE)) {
		struct news news = { .code = failure->code };

		TEXT_COPY(news.message, failure->message);
		publish(flight, &news, sizeof(news));
	}
	flight_path(flight, "lock", path);
	unlink(path);
	close_at(&flight->fd);
}
