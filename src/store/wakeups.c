/* SPDX-License-Identifier: Apache-2.0 */
#include "store/wakeups.h"

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

static void path_of(const char *state_dir, int64_t token, char path[PATH_MAX])
{
	text_format(path, PATH_MAX, "%s/waiters/%" PRId64, state_dir, token);
}

static int open_pipe(const char *state_dir, int64_t token, int access)
{
	char path[PATH_MAX];

	path_of(state_dir, token, path);
	return open(path, access | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
}

static bool has_unread(int pipe)
{
	int count = 0;

	return ioctl(pipe, FIONREAD, &count) == 0 && count > 0;
}

int wakeup_listen(const char *state_dir, int64_t token, struct error *err)
{
	char path[PATH_MAX];
	int listener = -1;

	TEXT_FORMAT(path, "%s/waiters", state_dir);
	if (file_make_directories(path, 0700) == 0) {
		path_of(state_dir, token, path);
		if (mkfifo(path, 0600) == 0)
			listener = open_pipe(state_dir, token, O_RDWR);
	}
	if (listener < 0)
		return error_raise(err, REASON_FILE,
				   "check that its disk has room and can be written",
				   "cannot make %s: %m", path);
	return listener;
}

void wakeup_acknowledge(int listener)
{
	char bytes[64];

	while (listener >= 0 && read(listener, bytes, sizeof(bytes)) > 0)
		continue;
}

void wakeup_remove(const char *state_dir, int64_t token)
{
	char path[PATH_MAX];

	path_of(state_dir, token, path);
	unlink(path);
}

void wakeup_send(const char *state_dir, int64_t token)
{
	/* Opened for reading too, so that a waiter that exits just now causes no SIGPIPE. */
	AUTO_CLOSE int pipe = open_pipe(state_dir, token, O_RDWR);

	/* The pipe's date must stay that of the oldest unread byte. */
	if (pipe >= 0 && !has_unread(pipe) && write(pipe, "", 1) < 0)
		return; /* the waiter looks again after a while in any case */
}

enum waiter_state wakeup_state(const char *state_dir, int64_t token)
{
	AUTO_CLOSE int pipe = open_pipe(state_dir, token, O_WRONLY);
	struct stat st;

	if (pipe < 0)
		return errno == ENXIO || errno == ENOENT ? WAITER_GONE : WAITER_LISTENING;
	if (!has_unread(pipe) || fstat(pipe, &st) < 0)
		return WAITER_LISTENING;

	int64_t sent_at = (int64_t)st.st_mtim.tv_sec * 1000 + st.st_mtim.tv_nsec / 1000000;

	return llabs(clock_wall_ms() - sent_at) > WAITER_STOPPED_AFTER_MS ? WAITER_STOPPED
									  : WAITER_LISTENING;
}

static void each_pipe(const char *state_dir, void (*visit)(const char *state_dir, int64_t token))
{
	char path[PATH_MAX];
	uint64_t token;

	TEXT_FORMAT(path, "%s/waiters", state_dir);

	AUTO_CLOSEDIR DIR *dir = opendir(path);

	for (struct dirent *entry; dir && (entry = readdir(dir));)
		if (text_to_unsigned(entry->d_name, INT64_MAX, &token))
			visit(state_dir, (int64_t)token);
}

void wakeup_send_all(const char *state_dir)
{
	each_pipe(state_dir, wakeup_send);
}

static void remove_if_unused(const char *state_dir, int64_t token)
{
	if (wakeup_state(state_dir, token) == WAITER_GONE)
		wakeup_remove(state_dir, token);
}

void wakeup_remove_unused(const char *state_dir)
{
	each_pipe(state_dir, remove_if_unused);
}
