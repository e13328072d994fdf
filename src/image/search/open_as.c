/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A child becomes the user, opens the file and sends the descriptor back. setfsuid() would save the
 * fork, but keeps the capabilities that open other processes' /proc/PID/root and /proc/PID/fd.
 */
#include "image/search/open_as.h"

#include "image/cache/file_version.h"
#include "util/clock.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#define POLL_MS 20

/* The error number, and with 0 a descriptor. */
struct parcel {
	int failure;
	struct iovec payload;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static void parcel_init(struct parcel *parcel)
{
	*parcel = (struct parcel){
		.payload = { &parcel->failure, sizeof(parcel->failure) },
		.message = { .msg_iov = &parcel->payload,
			     .msg_iovlen = 1,
			     .msg_control = parcel->control,
			     .msg_controllen = sizeof(parcel->control) },
	};
}

/* /proc/self/fd would lead past directories that the user cannot enter. */
static void close_all_above_zero(void)
{
	if (syscall(SYS_close_range, 1U, ~0U, 0U) < 0)
		for (long fd = sysconf(_SC_OPEN_MAX); fd > 0; fd--)
			close((int)fd);
}

/* The child's own /proc/self shows the caller's memory. */
static int open_in_child(const struct account *account, const char *path)
{
	struct error ignored;
	struct statfs fs;
	struct stat st;

	if (account_become(account, &ignored) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return -1;

	int fd = open_regular(path, &st);

	if (fd < 0 || fstatfs(fd, &fs) < 0)
		return -1;
	errno = ENODEV;
	return fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ? -1 : fd;
}

static _Noreturn void serve(const struct account *account, const char *path, int channel)
{
	struct parcel parcel;

	if (dup2(channel, 0) < 0)
		_exit(1);
	close_all_above_zero();
	parcel_init(&parcel);

	int fd = open_in_child(account, path);

	if (fd < 0) {
		parcel.failure = errno;
		parcel.message.msg_controllen = 0;
	} else {
		struct cmsghdr *header = (struct cmsghdr *)parcel.control;

		header->cmsg_len = CMSG_LEN(sizeof(fd));
		header->cmsg_level = SOL_SOCKET;
		header->cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	}
	_exit(sendmsg(0, &parcel.message, MSG_NOSIGNAL) < 0);
}

/* The user can stop the child, or serve it a file system that never answers. */
static int receive(int channel, int64_t timeout_ms, const struct observer *observer)
{
	int64_t limit = clock_boot_ms() + timeout_ms;
	struct parcel parcel;
	int fd;

	while (poll(&(struct pollfd){ .fd = channel, .events = POLLIN }, 1, POLL_MS) <= 0) {
		bool cancelled = observer_cancelled(observer);

		if (cancelled || clock_boot_ms() > limit) {
			errno = cancelled ? ECANCELED : ETIMEDOUT;
			return -1;
		}
	}
	parcel_init(&parcel);

	ssize_t got = recvmsg(channel, &parcel.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
	struct cmsghdr *header = got > 0 ? CMSG_FIRSTHDR(&parcel.message) : NULL;

	if (!header) {
		errno = parcel.failure ? parcel.failure : EIO;
		return -1;
	}
	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

int open_as(const struct account *account, const char *path, int64_t timeout_ms,
	    const struct observer *observer, struct stat *st)
{
	sigset_t all, before;
	int pair[2];

	if (!account || account->uid == geteuid())
		return open_regular(path, st);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;

	AUTO_CLOSE int ours = pair[0];

	/* The caller's signal handlers must not run in the child. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	pid_t child = fork();

	if (child == 0)
		serve(account, path, pair[1]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close_at(&pair[1]);
	if (child < 0)
		return -1;

	AUTO_CLOSE int fd = receive(ours, timeout_ms, observer);
	int failure = errno;

	/* It may have been stopped after answering. If the caller reaped it, the id is not ours. */
	if (waitpid(child, NULL, WNOHANG) == 0) {
		kill(child, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	}
	errno = failure;
	return fd < 0 || fstat(fd, st) < 0 ? -1 : take_fd(&fd);
}
