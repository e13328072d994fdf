/* SPDX-License-Identifier: Apache-2.0 */
#include "store/locks.h"

#include "cgroup/freezer.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"
#include "util/text.h"
#include "util/trust.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>

#define MAX_PID (1 << 22)
#define LOOK_EVERY_MS 250
#define MOST_FROZEN_LOOKS 8

/* The lock for which another call has continued this one, as by tag_of(); 0 if there is none. */
static volatile sig_atomic_t continued_for;

static void on_continue(UNUSED int number, siginfo_t *info, UNUSED void *context)
{
	continued_for = info->si_code == SI_QUEUE ? info->si_value.sival_int : 0;
}

static int tag_of(enum lock_kind kind, const char *name)
{
	return (int)((text_hash(name) + kind) % INT_MAX) + 1;
}

static void stop_again(void)
{
	continued_for = 0;
	raise(SIGSTOP);
}

int locks_prepare(const char *state_dir, struct error *err)
{
	if (trust_check(state_dir, "state_dir", err) == 0)
		return 0;
	if (errno != ENOENT && errno != ENOTDIR)
		return -1;
	if (file_make_directories(state_dir, 0755) < 0)
		return error_raise(err, REASON_FILE, "choose a writable place",
				   "cannot make state_dir %s: %m", state_dir);
	return trust_check(state_dir, "state_dir", err);
}

int locks_open(const char *state_dir, struct error *err)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/locks", state_dir);

	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0)
		return error_raise(err, REASON_FILE,
				   "check that its disk has room and can be written",
				   "cannot open %s: %m", path);
	sigaction(SIGCONT,
		  &(struct sigaction){ .sa_sigaction = on_continue,
				       .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
	return fd;
}

void locks_close(int *locks)
{
	close_at(locks);
	if (continued_for)
		stop_again();
}

void lock_name_token(int64_t token, char name[TOKEN_NAME_SIZE])
{
	text_format(name, TOKEN_NAME_SIZE, "%" PRId64, token);
}

/*
 * The kernel does not say which process has a lock of this kind. So a lock begins at the byte of
 * its name, and the number of further bytes is the holder's pid.
 */
static struct flock range_of(enum lock_kind kind, const char *name, short type, pid_t holder)
{
	return (struct flock){ .l_type = type,
			       .l_whence = SEEK_SET,
			       .l_start = (off_t)kind << 58 | (off_t)(text_hash(name) >> 6),
			       .l_len = 1 + holder };
}

bool lock_try(int locks, enum lock_kind kind, const char *name, bool shared)
{
	struct flock range = range_of(kind, name, shared ? F_RDLCK : F_WRLCK, getpid());

	return fcntl(locks, F_OFD_SETLK, &range) == 0;
}

void lock_drop(int locks, enum lock_kind kind, const char *name)
{
	struct flock range = range_of(kind, name, F_UNLCK, MAX_PID);

	fcntl(locks, F_OFD_SETLK, &range);
	if (continued_for == tag_of(kind, name))
		stop_again();
}

/* Returns -1 if the lock is free, and 0 if its holder has not given a pid. */
static pid_t find_holder(int locks, enum lock_kind kind, const char *name)
{
	struct flock range = range_of(kind, name, F_WRLCK, 0);

	if (fcntl(locks, F_OFD_GETLK, &range) < 0 || range.l_type == F_UNLCK)
		return -1;
	return range.l_len > 0 && range.l_len <= MAX_PID ? (pid_t)(range.l_len - 1) : 0;
}

bool lock_is_held(int locks, enum lock_kind kind, const char *name)
{
	return find_holder(locks, kind, name) >= 0;
}

static void look_at_holder(int locks, enum lock_kind kind, const char *name,
			   struct lock_watch *watch)
{
	pid_t holder = find_holder(locks, kind, name), was_frozen = watch->frozen;

	watch->frozen = 0;
	/* The pid of a holder in another pid namespace may be any process's in ours. */
	if (holder <= 0 || holder == getpid() || !process_has_open(holder, locks))
		return;
	process_continue_descendants(holder);
	if (process_is_stopped(holder))
		sigqueue(holder, SIGCONT, (union sigval){ tag_of(kind, name) });
	if (!freezer_has_frozen(holder))
		return;
	watch->frozen = holder;
	watch->frozen_looks = holder == was_frozen ? watch->frozen_looks + 1 : 1;
	if (watch->frozen_looks >= MOST_FROZEN_LOOKS)
		freezer_kill(holder);
}

void lock_wake_holder(int locks, enum lock_kind kind, const char *name, struct lock_watch *watch)
{
	int64_t now_ms = clock_boot_ms();

	if (watch->looked_ms && now_ms - watch->looked_ms < LOOK_EVERY_MS)
		return;
	if (watch->looked_ms)
		look_at_holder(locks, kind, name, watch);
	watch->looked_ms = now_ms;
}

static void on_tick(UNUSED int number)
{
}

/* A timer interrupts the wait, which has no time limit of its own. */
static int wait_and_watch(int locks, enum lock_kind kind, const char *name)
{
	const struct timespec period = { .tv_nsec = LOOK_EVERY_MS * 1000000L };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN };
	struct flock range = range_of(kind, name, F_WRLCK, getpid());
	struct lock_watch watch = { 0 };
	timer_t timer;
	int result;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0)
		return TEMP_FAILURE_RETRY(fcntl(locks, F_OFD_SETLKW, &range));
	timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL);
	while ((result = fcntl(locks, F_OFD_SETLKW, &range)) < 0 && errno == EINTR)
		look_at_holder(locks, kind, name, &watch);
	timer_delete(timer);
	return result;
}

int lock_wait(int locks, enum lock_kind kind, const char *name)
{
	struct sigaction action_before;
	sigset_t tick, mask_before;

	if (lock_try(locks, kind, name, false))
		return 0;
	sigemptyset(&tick);
	sigaddset(&tick, SIGRTMIN);
	sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = on_tick }, &action_before);
	sigprocmask(SIG_UNBLOCK, &tick, &mask_before);

	int result = wait_and_watch(locks, kind, name);

	sigprocmask(SIG_SETMASK, &mask_before, NULL);
	sigaction(SIGRTMIN, &action_before, NULL);
	return result;
}
