/* SPDX-License-Identifier: Apache-2.0 */
/* The parent's side of a job: starts the child, relays what it says, and kills it if it hangs. */
#include "image/job_child.h"

#include "paths.h"
#include "util/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define TICK_MS 50
#define TIDY_UP_MS 500 /* how long a cancelled child gets to remove its unfinished files */
#define DYING_MS 200

struct child {
	pid_t pid;
	int channel;
	struct job_message message; /* the latest */
	int fd;                     /* that came with it, or -1 */
};

static int cannot_start(struct error *err)
{
	return error_raise(err, REASON_RESOURCES, "free memory, processes or descriptors",
			   "cannot start a process to look for images: %m");
}

/*
 * A child that hangs on a mount may outlive the parent, so it must keep none of the parent's locks
 * and pipes. Its signals stay blocked: the parent decides when it ends.
 */
static bool detach(int channel, pid_t parent)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent || dup2(channel, JOB_CHANNEL_FD) < 0)
		return false;
	fcntl(JOB_CHANNEL_FD, F_SETFD, 0);
	closefrom(JOB_CHANNEL_FD + 1);
	for (int fd = 0; fd < JOB_CHANNEL_FD; fd++) {
		close(fd);
		if ((fd ? dup(0) : open("/", O_PATH)) != fd)
			return false;
	}
	return true;
}

static _Noreturn void be_child(const struct job *job, int channel, pid_t parent)
{
	struct job_message message = { MESSAGE_DONE };

	if (!detach(channel, parent))
		_exit(EXIT_FAILURE);
	if (job->kind == JOB_PEEK) {
		struct image_query query = job_query(job, job->catalog.types);
		struct search search = { job->catalog.config, &query, &job_observer };

		message.done.returned =
			search_run(&search, &message.done.result.image, &message.done.error);
		job_finish(job, &message);
	}
	execl(FETCH_PATH, FETCH_PATH, VERSION, NULL);
	message.done.returned = error_raise(&message.done.error, REASON_BUG, "reinstall fpgalease",
					    "cannot run " FETCH_PATH ": %m");
	/* Closing a socket with unread data would make the parent lose this message. */
	job_receive(JOB_CHANNEL_FD, NULL, &(struct job){ 0 });
	job_finish(job, &message);
}

static int start(const struct job *job, struct child *child, struct error *err)
{
	pid_t parent = getpid();
	sigset_t all, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return cannot_start(err);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	*child = (struct child){ fork(), ends[0], .fd = -1 };
	if (child->pid == 0)
		be_child(job, ends[1], parent);
	sigprocmask(SIG_SETMASK, &before, NULL);
	close_at(&ends[1]);
	if (child->pid > 0)
		return 0;
	close_at(&child->channel);
	return cannot_start(err);
}

/* Returns its wait status. A child that SIGKILL cannot end, as on some hung mounts, is left. */
static int end(struct child *child)
{
	int status = 0;

	if (waitpid(child->pid, &status, WNOHANG) == 0) {
		AUTO_CLOSE int pidfd = syscall(SYS_pidfd_open, child->pid, 0);

		kill(child->pid, SIGKILL);
		TEMP_FAILURE_RETRY(poll(&(struct pollfd){ pidfd, POLLIN }, 1, DYING_MS));
		waitpid(child->pid, &status, WNOHANG);
	}
	close_at(&child->channel);
	return status;
}

static void run_plugin(const struct job *job, const struct child *child)
{
	const struct job_message *request = &child->message;
	const struct catalog_type *type = &job->catalog.types[request->download.type];
	struct job_message answer = { MESSAGE_DONE };

	answer.done.returned = type->download(type->download_data, request->download.ip,
					      request->download.path, &answer.done.error);
	if (!job_message_send(child->channel, &answer, -1))
		shutdown(child->channel, SHUT_WR);
}

static int add_entry(const struct job *job, const struct job_message *message, struct error *err)
{
	AUTO_FREE char *source = strdup(message->listed.source);
	struct catalog_entry *entry =
		source ? APPEND(job->entries->items, job->entries->count) : NULL;

	if (!entry)
		return error_oom(err);
	*entry = message->listed.entry;
	entry->source = TAKE(source);
	entry->rank = job->entries->count - 1;
	return 0;
}

static int relay(const struct job *job, const struct child *child, struct error *err)
{
	const struct job_message *message = &child->message;
	const struct observer *observer = job->catalog.observer;

	if (message->kind == MESSAGE_LOG)
		observer_log(observer, message->log.priority, "%s", message->log.text);
	else if (message->kind == MESSAGE_PROGRESS)
		observer_progress(observer, "fetching", message->progress.subject,
				  message->progress.done, message->progress.total);
	else if (message->kind == MESSAGE_WARNING)
		job->warn(job->warn_data, &message->warning);
	else if (message->kind == MESSAGE_DOWNLOAD)
		run_plugin(job, child);
	else if (message->kind == MESSAGE_ENTRY)
		return add_entry(job, message, err);
	return 0;
}

/* The child cannot say where it hangs, so this names each path that the job may have touched. */
static int hung(const struct job *job, struct error *err)
{
	const struct config *config = job->catalog.config;
	char paths[512];

	TEXT_COPY(paths, job->repository ? job->repository : job->file);
	if (!*paths || job->kind == JOB_ADD)
		EACH (repository, config->ip_repository)
			if (repository_is_directory(*repository))
				TEXT_APPEND(paths, "%s%s", *paths ? " or " : "", *repository);
	errno = ETIMEDOUT;
	return error_raise(err, REASON_REPOSITORY,
			   "check its mount and file server, or raise ip_stall_timeout",
			   "%s has not answered for %g s", *paths ? paths : config->state_dir,
			   config->ip_stall_timeout_ms / 1000.0);
}

static int cancel(const struct child *child, struct error *err)
{
	shutdown(child->channel, SHUT_WR);
	poll(&(struct pollfd){ child->channel, POLLRDHUP }, 1, TIDY_UP_MS);
	return error_cancelled(err);
}

/* Returns 0 once the child has sent MESSAGE_DONE, and 1 if it has gone without. */
static int attend(const struct job *job, struct child *child, struct error *err)
{
	/* Counted in ticks, not read from a clock, so that time spent stopped is left out. */
	int64_t silent_ms = 0;

	while (silent_ms <= silence_limit_ms(job->catalog.config)) {
		int ready = poll(&(struct pollfd){ child->channel, POLLIN }, 1, TICK_MS);

		if (ready > 0) {
			if (!job_message_receive(child->channel, &child->message, &child->fd))
				return 1;
			if (child->message.kind == MESSAGE_DONE)
				return 0;
			if (relay(job, child, err) < 0)
				return -1;
		}
		if (observer_cancelled(job->catalog.observer))
			return cancel(child, err);
		silent_ms = ready > 0 ? 0 : silent_ms + TICK_MS;
	}
	return hung(job, err);
}

static int died(int status, struct error *err)
{
	if (WIFSIGNALED(status))
		return error_raise(err, REASON_RESOURCES, "check the node's memory, and try again",
				   "the process that fetches images was killed (signal %d)",
				   WTERMSIG(status));
	return error_raise(err, REASON_BUG, "check that it belongs to fpgalease " VERSION,
			   FETCH_PATH " ended without an answer (exit status %d)",
			   WEXITSTATUS(status));
}

int job_run(const struct job *job, union job_result *ret, struct error *err)
{
	struct child child;
	int result, status;

	do {
		if (start(job, &child, err) < 0)
			return -1;
		if (job->kind != JOB_PEEK && !job_send(child.channel, job))
			shutdown(child.channel, SHUT_WR);
		result = attend(job, &child, err);
		status = end(&child);
	} while (result == 1 && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_TAKEN_OVER);
	if (result != 0)
		return result < 0 ? -1 : died(status, err);
	if (child.fd >= 0)
		child.message.done.result.image.pin = child.fd;
	if (ret)
		*ret = child.message.done.result;
	if (child.message.done.returned >= 0)
		return child.message.done.returned;
	*err = child.message.done.error;
	errno = err->errno_value;
	return -1;
}
