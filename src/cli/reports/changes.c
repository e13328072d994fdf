/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Each look first asks inotify for changes to the files, and then reads them, so that no change
 * falls between a look and the sleep. A write to the store's log is reported before its commit is
 * whole, but opening the store waits for the writer. This runs in the command and not in the
 * engine, so that users cannot use up root's inotify instances.
 */
#include "cli/reports/changes.h"

#include "cli/signals.h"
#include "store/store.h"
#include "util/clock.h"

#include <libgen.h>
#include <poll.h>
#include <sys/inotify.h>

/* Changes come in bursts, such as the commits of one call, which then cost a single look. */
#define SETTLE_MS 20
#define REPLACED (IN_DELETE_SELF | IN_MOVE_SELF)
#define ENTRIES (IN_CREATE | IN_DELETE | IN_MOVE)

static int cannot_watch(const char *path, struct error *err)
{
	return error_raise(err, REASON_RESOURCES,
			   "check that it can be read, and the limits in sysctl fs.inotify",
			   "cannot watch %s for changes: %m", path);
}

/* The nearest directory above the file tells of a new file, or of a link that is changed. */
static int watch_file(int watcher, const char *path, uint32_t events, struct error *err)
{
	char copy[PATH_MAX], *above = copy;
	int watch;

	TEXT_COPY(copy, path);
	do {
		above = dirname(above);
		watch = inotify_add_watch(watcher, above, ENTRIES | REPLACED);
	} while (watch < 0 && errno == ENOENT && above[1]);
	if (watch < 0)
		return cannot_watch(above, err);
	if (inotify_add_watch(watcher, path, events | REPLACED) < 0 && errno != ENOENT)
		return cannot_watch(path, err);
	return 0;
}

static int watch_files(struct call *call, int watcher, const char *config)
{
	static const char *const names[] = { STORE_FILE, STORE_FILE "-wal" };
	AUTO_RESULT struct fpgalease_result *settings = NULL;
	char path[PATH_MAX];

	/* Not IN_MODIFY, at which the file is only half written. */
	if (watch_file(watcher, config, IN_CLOSE_WRITE | IN_ATTRIB, &call->err) < 0 ||
	    call_ask(call, "settings", NULL, &settings) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		TEXT_FORMAT(path, "%s/%s", text_or(settings, "state_dir", ""), names[i]);
		if (watch_file(watcher, path, IN_MODIFY, &call->err) < 0)
			return -1;
	}
	return 0;
}

/* With a limit of 0, only an event or a signal ends the sleep. */
static void sleep_until_event(int watcher, int64_t limit_ms)
{
	struct timespec limit = { limit_ms / 1000, limit_ms % 1000 * 1000000 };
	sigset_t ending, before;
	char events[4096];

	/* Block signals until ppoll(), so that one which cancels the call is not missed. */
	signals_that_end(&ending);
	sigprocmask(SIG_BLOCK, &ending, &before);
	if (!signals_caught())
		ppoll(&(struct pollfd){ watcher, POLLIN }, 1, limit_ms ? &limit : NULL, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
	clock_sleep_ms(SETTLE_MS);
	while (read(watcher, events, sizeof(events)) > 0)
		continue;
}

int changes_await(struct call *call, const char *known, struct fpgalease_result **ret)
{
	AUTO_CLOSE int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	AUTO_RESULT struct fpgalease_result *settings = NULL;

	if (watcher < 0)
		return cannot_watch("the store", &call->err);
	if (call_ask(call, "settings", NULL, &settings) < 0)
		return -1;
	while (watch_files(call, watcher, text_or(settings, "config", "")) == 0 &&
	       call_ask(call, "status", NULL, ret) == 0) {
		if (!field_is(*ret, "revision", known))
			return 0;

		int64_t limit_ms = fpgalease_result_number(*ret, "recheck_s") * 1000;

		fpgalease_result_free(TAKE(*ret));
		sleep_until_event(watcher, limit_ms);
	}
	return -1;
}
