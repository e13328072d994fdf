/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/runtime.h"

#include "oci/name.h"
#include "oci/report.h"
#include "util/trust.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* podman gives its runtime no PATH for some verbs, and all must reach the same program. */
#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define DEPTH_VARIABLE "FPGALEASE_RUNTIME_DEPTH"
#define MAX_DEPTH 4

static bool is_this_program(const struct stat *st)
{
	struct stat self;

	return stat("/proc/self/exe", &self) == 0 && self.st_dev == st->st_dev &&
	       self.st_ino == st->st_ino;
}

/* Passes over this program, which may be installed under the runtime's name. */
static bool is_runtime(const char *path, bool *met_self)
{
	struct stat st;

	if (stat(path, &st) < 0 || !S_ISREG(st.st_mode) || !(st.st_mode & 0111))
		return false;
	if (!is_this_program(&st))
		return true;
	*met_self = true;
	return false;
}

static bool search(const char *directories, const char *name, char path[PATH_MAX], bool *met_self)
{
	for (const char *at = directories; at && *at; at += *at == ':') {
		int length = strcspn(at, ":");

		if (*at == '/' && text_format(path, PATH_MAX, "%.*s/%s", length, at, name) &&
		    is_runtime(path, met_self))
			return true;
		at += length;
	}
	return false;
}

static bool locate(const char *name, char path[PATH_MAX], bool *met_self)
{
	if (strchr(name, '/'))
		return text_copy(path, PATH_MAX, name) && is_runtime(path, met_self);
	return search(getenv("PATH"), name, path, met_self) ||
	       search(SYSTEM_PATH, name, path, met_self);
}

static uint64_t depth(void)
{
	uint64_t found = 0;

	text_to_unsigned(getenv(DEPTH_VARIABLE) ?: "0", UINT32_MAX, &found);
	return found;
}

static int wraps_itself(struct error *err)
{
	return error_raise(err, REASON_SETTING, "set runtime in [oci] to runc or crun",
			   "the runtime to wrap leads back to fpgalease-runtime");
}

int runtime_find(const char *configured, char path[PATH_MAX], struct error *err)
{
	bool met_self = false;

	/*
	 * The inode check misses a copy of this program or a script that calls it, so count the
	 * nesting too.
	 */
	if (depth() >= MAX_DEPTH)
		return wraps_itself(err);
	if (configured ? locate(configured, path, &met_self)
		       : locate("runc", path, &met_self) || locate("crun", path, &met_self))
		return trust_check(path, "runtime", err);
	if (met_self)
		return wraps_itself(err);
	return error_raise(err, REASON_SETTING, "install it, or set runtime in [oci] to its path",
			   "cannot find %s to wrap", configured ? configured : "runc or crun");
}

int runtime_guess(const char *root, const char *id, char path[PATH_MAX], struct error *err)
{
	char directory[PATH_MAX], status[PATH_MAX];

	name_state_root(root, "crun", directory);

	bool of_crun = id && TEXT_FORMAT(status, "%s/%s/status", directory, id) &&
		       access(status, F_OK) == 0;

	return runtime_find(of_crun ? "crun" : NULL, path, err);
}

static int set_number(const char *variable, uint64_t value)
{
	char text[24];

	TEXT_FORMAT(text, "%ju", (uintmax_t)value);
	return setenv(variable, text, 1);
}

int runtime_exec(const char *path, char **argv, struct error *err)
{
	argv[0] = (char *)path;
	if (set_number(DEPTH_VARIABLE, depth() + 1) < 0)
		return error_oom(err);
	execv(path, argv);
	return error_raise(err, REASON_SETTING, "check runtime in [oci]", "cannot run %s: %m",
			   path);
}

/*
 * The signals to pass on: all but the stop signals, which must stop us too so that a shell sees its
 * job stop.
 */
static void passed_signals(sigset_t *set)
{
	sigfillset(set);
	sigdelset(set, SIGTSTP);
	sigdelset(set, SIGTTIN);
	sigdelset(set, SIGTTOU);
}

static int become_runtime(const char *path, char **argv, pid_t parent, const sigset_t *mask)
{
	struct error err;
	uint64_t listener;

	/* An engine that kills this process means to kill the real runtime. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		return EXIT_FAILURE;
	sigprocmask(SIG_SETMASK, mask, NULL);
	/* Sockets from systemd are taken only by the process that they are addressed to. */
	if (text_to_unsigned(getenv("LISTEN_PID") ?: "", INT32_MAX, &listener) &&
	    (pid_t)listener == parent && set_number("LISTEN_PID", getpid()) < 0)
		error_oom(&err);
	else
		runtime_exec(path, argv, &err);
	return report_failure(NULL, &err);
}

int runtime_start(const char *path, char **argv, struct child *ret, struct error *err)
{
	pid_t parent = getpid();
	sigset_t passed, before;

	passed_signals(&passed);
	sigprocmask(SIG_BLOCK, &passed, &before);
	*ret = (struct child){ .pid = fork() };
	if (ret->pid < 0)
		return error_raise(err, REASON_RESOURCES, "raise the limit on processes",
				   "cannot start %s: %m", path);
	if (ret->pid == 0)
		_exit(become_runtime(path, argv, parent, &before));
	return 0;
}

static bool reap(struct child *child)
{
	int status;

	if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		child->pid = 0;
	}
	return !child->pid;
}

bool runtime_wait(struct child *child, int timeout_ms)
{
	struct timespec limit = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };
	sigset_t passed;
	siginfo_t info;

	passed_signals(&passed);
	while (!reap(child)) {
		int number = sigtimedwait(&passed, &info, timeout_ms < 0 ? NULL : &limit);

		if (number < 0 && errno == EAGAIN)
			return false;
		/* What a terminal sends has reached the whole process group already. */
		if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL)
			kill(child->pid, number);
	}
	return true;
}

int runtime_run(const char *path, char **argv, struct error *err)
{
	struct child child;

	if (runtime_start(path, argv, &child, err) < 0)
		return -1;
	runtime_wait(&child, -1);
	return child.status;
}
