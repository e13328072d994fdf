/* SPDX-License-Identifier: Apache-2.0 */
/*
 * `enter`, and `run`. The child of `run` takes the lease for itself and becomes the program, so
 * that the program is never outside its fence. The parent stays outside, to release it.
 */
#include "cgroup/cgroup.h"
#include "cli/commands.h"
#include "cli/countdown.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "util/account.h"
#include "util/clock.h"
#include "util/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <syslog.h>

#define EXIT_SIGNALLED 128
#define GRACE_MS 5000
#define LOOK_EVERY_MS 10

/* What the child tells the parent once pre-start has ended. */
struct report {
	bool leased;
	int64_t deadline_ms; /* 0 without a time limit */
	char cgroup[1024];   /* tells its lease from a later one of the same name */
};

struct run {
	struct call *call;
	const char *container;
	pid_t child;
	int busy_status; /* --busy-exit-code, or -1 */
	bool reported, overdue;
	struct report report;
	struct countdown countdown;
	int64_t kill_ms; /* when an overdue program is killed, or 0 */
};

static char *users_shell(const struct call *call)
{
	static char fallback[] = "/bin/sh";
	const char *user = call_flag(call, "user");
	char *shell = user ? NULL : getenv("SHELL");

	if (shell && *shell)
		return shell;

	const struct passwd *entry = user ? getpwnam(user) : getpwuid(getuid());

	return entry && *entry->pw_shell ? entry->pw_shell : fallback;
}

/* Returns only on failure. */
static int execute(struct call *call, const struct fpgalease_request *request)
{
	AUTO_FREE char *shell = call->arguments.program ? NULL : strdup(users_shell(call));
	enum fpgalease_code code = fpgalease_exec(
		call->handle, request, call->arguments.program ?: (char *[]){ shell, NULL });

	call_check(call, code);
	if (code != FPGALEASE_NOT_EXECUTABLE && code != FPGALEASE_NOT_FOUND)
		return -1;
	call_report_failure(call);
	call->exit_status = fpgalease_exit_status(code);
	return 0;
}

int act_enter(struct call *call)
{
	countdown_in_background(call);
	return execute(call, call->request);
}

static void pass_on_verbose(const struct call *call, struct fpgalease_request *request)
{
	if (call_flag(call, "verbose"))
		fpgalease_request_add(request, "verbose", "true");
}

static void add_number(struct fpgalease_request *request, const char *key, uint64_t number)
{
	char text[24];

	TEXT_FORMAT(text, "%" PRIu64, number);
	fpgalease_request_add(request, key, text);
}

static int take_lease(struct call *call, struct report *report)
{
	AUTO_RESULT struct fpgalease_result *lease = NULL;

	add_number(call->request, "pid", getpid());
	add_number(call->request, "runner", getppid());
	fpgalease_request_add(call->request, "new", "true");
	if (call_check(call, fpgalease_pre_start(call->handle, call->request, &lease)) < 0)
		return -1;
	report->leased = true;
	if ((call_flag(call, "ip") || call_flag(call, "image")) && !call_flag(call, "request") &&
	    !call_flag(call, "board"))
		message_log(NULL, LOG_WARNING,
			    "no board is asked for, so nothing is loaded; add --request TYPE=1");
	TEXT_COPY(report->cgroup, fpgalease_result_text(lease, "cgroup"));
	report->deadline_ms = countdown_end_of(lease);
	return 0;
}

static int be_child(const struct run *run, int to_parent, const sigset_t *mask)
{
	struct call *call = run->call;
	AUTO_REQUEST struct fpgalease_request *request = fpgalease_request_new();
	struct report report;

	memset(&report, 0, sizeof(report));
	signals_cancel(call->handle);
	sigprocmask(SIG_SETMASK, mask, NULL);
	/* If the parent dies, nobody would release the lease, so stop waiting or programming. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);

	int status = request ? take_lease(call, &report) : error_oom(&call->err);

	prctl(PR_SET_PDEATHSIG, 0);
	if (file_write_all(to_parent, &report, sizeof(report)) < 0 && status == 0)
		status = error_raise(&call->err, REASON_INTERRUPTED, NULL,
				     "not starting the program: its parent was killed");
	signals_restore();
	if (signals_caught()) {
		call->exit_status = EXIT_SIGNALLED + signals_caught();
		return 0;
	}
	if (status < 0 && call->err.code == FPGALEASE_BUSY && run->busy_status >= 0) {
		call_report_failure(call);
		call->exit_status = run->busy_status;
		return 0;
	}
	if (status < 0)
		return -1;
	fpgalease_request_add(request, "container", run->container);
	pass_on_verbose(call, request);
	if (call_flag(call, "user"))
		fpgalease_request_add(request, "user", call_flag(call, "user"));
	return execute(call, request);
}

/*
 * Whether a signal needs no forwarding, because the child got it too or sent it. A terminal signals
 * its whole foreground group, but on hanging up only the session's leader.
 */
static bool child_got_it_too(const struct run *run, const struct signalfd_siginfo *info)
{
	int number = info->ssi_signo;
	bool to_group = number == SIGINT || number == SIGQUIT || number == SIGWINCH ||
			(number == SIGHUP && getsid(0) != getpid());

	if (info->ssi_code == SI_KERNEL)
		return to_group && getpgid(run->child) == getpgrp();
	return (pid_t)info->ssi_pid == run->child;
}

/* Warns of the time limit, and then ends the program. Returns the timeout for the next poll(). */
static int enforce_time_limit(struct run *run)
{
	char message[ID_SIZE + 128];

	if (!run->overdue && !countdown_check(&run->countdown))
		return countdown_timeout(&run->countdown);
	if (!run->overdue) {
		kill(run->child, SIGTERM);
		kill(run->child, SIGCONT);
		run->overdue = true;
		run->kill_ms = clock_boot_ms() + GRACE_MS;
		TEXT_FORMAT(message,
			    "the lease of %s has reached its time limit; ending its program",
			    run->container);
		message_log(NULL, LOG_WARNING, message);
	}

	int64_t left_ms = run->kill_ms - clock_boot_ms();

	if (left_ms <= 0)
		kill(run->child, SIGKILL);
	return left_ms > 0 ? (int)left_ms : -1;
}

static void read_report(struct run *run, int from_child)
{
	if (run->reported)
		return;
	run->reported = read(from_child, &run->report, sizeof(run->report)) == sizeof(run->report);
	TEXT_COPY(run->countdown.lease, run->container);
	countdown_set(&run->countdown, run->report.deadline_ms);
}

/* Returns the child's wait status. */
static int supervise(struct run *run, int signals, int from_child)
{
	struct pollfd watched[] = { { from_child, POLLIN }, { signals, POLLIN } };
	struct signalfd_siginfo info;
	int status = 0;

	for (;;) {
		if (poll(watched, COUNT_OF(watched), enforce_time_limit(run)) <= 0)
			continue;
		if (watched[0].revents) {
			read_report(run, from_child);
			watched[0].fd = -1;
		}
		if (!watched[1].revents || read(signals, &info, sizeof(info)) != sizeof(info))
			continue;
		/* Whoever moves the time limit sends this. */
		if (info.ssi_signo == SIGURG) {
			countdown_refresh(&run->countdown);
		} else if (info.ssi_signo != SIGCHLD) {
			if (!child_got_it_too(run, &info))
				kill(run->child, info.ssi_signo);
		} else if (waitpid(run->child, &status, WNOHANG) == run->child) {
			read_report(run, from_child);
			return status;
		}
	}
}

/*
 * The program may have left processes that are still writing its output, as after `> >(gzip)`.
 * They get a little time before the release kills them, unless a signal asks `run` to end.
 */
static void await_leftovers(const struct run *run, int signals)
{
	int64_t deadline_ms = clock_boot_ms() + GRACE_MS;
	struct signalfd_siginfo info;
	struct cgroup_ref cgroup;
	struct error ignored;

	if (!*run->report.cgroup || cgroup_identify(run->report.cgroup, &cgroup, &ignored) < 0)
		return;
	while (cgroup_state(&cgroup) == CGROUP_POPULATED && clock_boot_ms() < deadline_ms)
		if (poll(&(struct pollfd){ signals, POLLIN }, 1, LOOK_EVERY_MS) > 0 &&
		    read(signals, &info, sizeof(info)) == sizeof(info) &&
		    info.ssi_signo != SIGCHLD && info.ssi_signo != SIGWINCH &&
		    info.ssi_signo != SIGURG)
			return;
}

static int release(const struct run *run)
{
	struct call *call = run->call;
	AUTO_REQUEST struct fpgalease_request *request = fpgalease_request_new();

	if (!request)
		return error_oom(&call->err);
	fpgalease_request_add(request, "container", run->container);
	pass_on_verbose(call, request);
	/*
	 * The child died before reporting, so this id may be another caller's lease. `reacquire`
	 * releases it only if it is dead.
	 */
	if (!run->reported && call_flag(call, "container")) {
		sigset_t ending;

		signals_that_end(&ending);
		signals_cancel(call->handle);
		sigprocmask(SIG_UNBLOCK, &ending, NULL);
		fpgalease_reacquire(call->handle, request, NULL);
		signals_restore();
		return 0;
	}
	if (*run->report.cgroup)
		fpgalease_request_add(request, "cgroup", run->report.cgroup);
	if (run->report.leased)
		add_number(request, "exit-status", call->exit_status);
	if (run->overdue)
		fpgalease_request_add(request, "overdue", "true");

	enum fpgalease_code code = fpgalease_post_complete(call->handle, request, NULL);

	/* A stale answer means that a later lease has taken over the id, which ended ours. */
	return code == FPGALEASE_STALE ? 0 : call_check(call, code);
}

/* systemd takes a status of 128 + N for a failure, but not the death by one of these signals. */
static void die_as_a_service(int number)
{
	const char *main_pid = getenv("SYSTEMD_EXEC_PID");
	uint64_t pid;
	sigset_t only;

	if (!main_pid || !text_to_unsigned(main_pid, INT32_MAX, &pid) || (pid_t)pid != getpid() ||
	    (number != SIGTERM && number != SIGINT && number != SIGHUP && number != SIGPIPE))
		return;
	sigemptyset(&only);
	sigaddset(&only, number);
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	kill(getpid(), number);
}

static int be_parent(struct run *run, int signals, int from_child)
{
	struct call *call = run->call;
	int status = supervise(run, signals, from_child);
	bool may_hold = !run->reported || run->report.leased;

	call->exit_status =
		WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
	await_leftovers(run, signals);
	if (may_hold && release(run) < 0) {
		message_failure(run->container, call->err.message);
		call->exit_status = call->exit_status ?: EXIT_RUN_FAILED;
	} else if (!run->overdue && (WIFSIGNALED(status) || !run->report.leased)) {
		die_as_a_service(call->exit_status - EXIT_SIGNALLED);
	}
	return 0;
}

/* Checked before the lease is taken, so that a mistyped name costs no wait and no programming. */
static int check_user(struct call *call)
{
	const char *user = call_flag(call, "user");
	struct account account;
	int unknown = user ? account_find_ids(user, &account, &call->err) : 0;

	return unknown > 0 ? error_raise(&call->err, REASON_ARGUMENT, "check --user",
					 "this node has no user %s to run as", user)
			   : unknown;
}

static int read_busy_status(struct run *run)
{
	const char *text = call_flag(run->call, "busy-exit-code");
	uint64_t status = 0;

	if (text && !text_to_unsigned(text, UINT8_MAX, &status))
		return error_raise(&run->call->err, REASON_ARGUMENT,
				   "give a whole number from 0 to 255",
				   "--busy-exit-code \"%.80s\" is not valid", text);
	run->busy_status = text ? (int)status : -1;
	return 0;
}

int act_run(struct call *call)
{
	struct run run = { .call = call,
			   .container = call_flag(call, "container"),
			   .countdown.call = call };
	char made_id[32];
	sigset_t forwarded, before;
	int ends[2];

	if (check_user(call) < 0 || read_busy_status(&run) < 0)
		return -1;
	if (!run.container) {
		uint64_t noise;

		if (getrandom(&noise, sizeof(noise), 0) < 0)
			return error_raise(&call->err, REASON_RESOURCES, "give --lease",
					   "cannot make a random id for the lease: %m");
		TEXT_FORMAT(made_id, "run-%012" PRIx64, noise & 0xffffffffffff);
		fpgalease_request_add(call->request, "container", made_id);
		run.container = made_id;
	}
	signals_that_end(&forwarded);
	sigaddset(&forwarded, SIGWINCH);
	sigaddset(&forwarded, SIGCHLD);
	sigaddset(&forwarded, SIGURG);
	sigprocmask(SIG_BLOCK, &forwarded, &before);

	AUTO_CLOSE int signals = signalfd(-1, &forwarded, SFD_CLOEXEC);

	if (signals < 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_raise(&call->err, REASON_RESOURCES, "check the limit on open files",
				   "cannot watch a process: %m");

	AUTO_CLOSE int from_child = ends[0];
	AUTO_CLOSE int to_parent = ends[1];

	run.child = fork();
	if (run.child < 0)
		return error_raise(&call->err, REASON_RESOURCES,
				   "check the limits on processes and memory",
				   "cannot start a process: %m");
	close_at(run.child ? &to_parent : &from_child);
	return run.child ? be_parent(&run, signals, from_child)
			 : be_child(&run, to_parent, &before);
}
