/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/notice.h"

#include "util/file.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define MAX_TERMINALS 64

struct notice {
	char line[1024];
	struct stat told[MAX_TERMINALS];
	size_t count;
};

/* Never a serial port, which may be the console of a board. */
static bool is_login_terminal(const struct stat *st)
{
	return S_ISCHR(st->st_mode) &&
	       (major(st->st_rdev) == UNIX98_PTY_SLAVE_MAJOR ||
		(major(st->st_rdev) == TTY_MAJOR && minor(st->st_rdev) < 64));
}

/* `owner`, unless it is NULL, must own the terminal. */
static void write_to(struct notice *notice, const char *path, const uid_t *owner)
{
	/* A tenant chooses what the path leads to, so nothing is really opened before the check. */
	AUTO_CLOSE int found = open(path, O_PATH | O_CLOEXEC);
	struct stat st;
	char checked[40];

	if (found < 0 || notice->count == MAX_TERMINALS || fstat(found, &st) < 0 ||
	    !is_login_terminal(&st) || (owner && st.st_uid != *owner))
		return;
	for (size_t i = 0; i < notice->count; i++)
		if (notice->told[i].st_dev == st.st_dev && notice->told[i].st_rdev == st.st_rdev)
			return;
	notice->told[notice->count++] = st;
	TEXT_FORMAT(checked, "/proc/self/fd/%d", found);

	AUTO_CLOSE int terminal = open(checked, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	if (terminal >= 0 && write(terminal, notice->line, strlen(notice->line)) < 0)
		return; /* its output is stopped or full */
}

static void write_to_processes(struct notice *notice, const char *cgroup)
{
	char path[PATH_MAX], pid[16];

	TEXT_FORMAT(path, "%s/cgroup.procs", cgroup);

	AUTO_FCLOSE FILE *processes = fopen(path, "re");

	while (processes && fscanf(processes, "%15s", pid) == 1)
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
			if (TEXT_FORMAT(path, "/proc/%s/fd/%d", pid, fd))
				write_to(notice, path, NULL);
}

static void write_to_logins(struct notice *notice, uid_t uid)
{
	AUTO_CLOSEDIR DIR *terminals = opendir("/dev/pts");
	char path[PATH_MAX];

	for (struct dirent *entry; terminals && (entry = readdir(terminals));)
		if (TEXT_FORMAT(path, "/dev/pts/%s", entry->d_name))
			write_to(notice, path, &uid);
}

void notice_tell_holder(const struct session *session, const struct lease *lease,
			const char *format, ...)
{
	struct notice notice = { 0 };
	struct account user;
	struct error ignored;
	char text[900];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text);
	session_log(session, LOG_INFO, "%s", text);
	TEXT_FORMAT(notice.line, "\r\nfpgalease: %s\r\n", text);
	EACH (cgroup, lease->cgroups)
		if (cgroup_state(&cgroup->ref) == CGROUP_POPULATED)
			write_to_processes(&notice, cgroup->ref.path);
	if (!*lease->user || account_find_ids(lease->user, &user, &ignored) != 0)
		user.uid = (uid_t)lease->owner;
	if (user.uid != 0)
		write_to_logins(&notice, user.uid);
}
