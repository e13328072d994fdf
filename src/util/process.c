/* SPDX-License-Identifier: Apache-2.0 */
#include "util/process.h"

#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/sysmacros.h>

#define STATE_TO_START_TIME 19 /* how many fields apart they are in /proc/PID/stat */

/* Returns the letter of its state, or 0 if it has ended. */
static char read_stat(pid_t pid, struct process *ret, pid_t *parent)
{
	char path[40], stat[1024];

	TEXT_FORMAT(path, "/proc/%d/stat", pid);
	if (file_read_small(path, stat, sizeof(stat)) < 0)
		return 0;

	/* The process chooses its name, which may hold spaces and brackets. */
	const char *field = strrchr(stat, ')');

	if (!field || !field[1] || field[2] == 'Z' || field[2] == 'X')
		return 0;

	char state = field[2];

	*parent = (pid_t)strtol(field + strlen(") S"), NULL, 10);
	for (int i = 0; i <= STATE_TO_START_TIME && field; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;
	*ret = (struct process){ pid, strtoull(field, NULL, 10) };
	return state;
}

bool process_find(pid_t pid, struct process *ret)
{
	pid_t parent;

	return read_stat(pid, ret, &parent);
}

bool process_is_stopped(pid_t pid)
{
	struct process process;
	pid_t parent;

	return read_stat(pid, &process, &parent) == 'T';
}

bool process_is_alive(const struct process *process)
{
	struct process now;

	return process_find(process->pid, &now) && now.start_time == process->start_time;
}

bool process_belongs_to(const struct process *process, uid_t uid)
{
	char path[40], status[1024], line[64];

	TEXT_FORMAT(path, "/proc/%d/status", process->pid);
	TEXT_FORMAT(line, "\nUid:\t%u\t%u\t%u\t", uid, uid, uid);
	return file_read_small(path, status, sizeof(status)) > 0 && strstr(status, line) &&
	       process_is_alive(process);
}

bool process_has_open(pid_t pid, int fd)
{
	char path[40];
	struct stat ours;

	TEXT_FORMAT(path, "/proc/%d/fd", pid);

	AUTO_CLOSEDIR DIR *dir = fstat(fd, &ours) == 0 ? opendir(path) : NULL;

	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		struct statx st;

		/* Another of its files may be on a server that does not answer. */
		if (statx(dirfd(dir), entry->d_name, AT_STATX_DONT_SYNC, STATX_INO, &st) == 0 &&
		    st.stx_ino == ours.st_ino &&
		    makedev(st.stx_dev_major, st.stx_dev_minor) == ours.st_dev)
			return true;
	}
	return false;
}

void process_continue_descendants(pid_t pid)
{
	char path[64], children[4096];

	TEXT_FORMAT(path, "/proc/%d/task/%d/children", pid, pid);
	if (file_read_small(path, children, sizeof(children)) < 0)
		return;
	for (char *at = children; strchr(at, ' '); at = strchr(at, ' ') + 1) {
		pid_t child = (pid_t)strtol(at, NULL, 10);

		process_continue_descendants(child);
		kill(child, SIGCONT);
	}
}

bool process_list_lineage(struct process_list *ret)
{
	struct process process;

	for (pid_t pid = getpid(); pid > 0 && read_stat(pid, &process, &pid);) {
		struct process *added = APPEND(ret->items, ret->count);

		if (!added)
			return false;
		*added = process;
	}
	return ret->count > 0;
}

int process_cgroup_parse(FILE *file, const char *controller, char ret[PATH_MAX])
{
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	/* Tenants name cgroups, so read whole lines, or the end of a name could pass for a line. */
	while (getline(&line, &size, file) >= 0) {
		char *rest = line;

		line[strcspn(line, "\n")] = '\0';
		strsep(&rest, ":");

		const char *controllers = strsep(&rest, ":");

		if (!rest || *rest != '/' || !text_has_word(controllers, controller))
			continue;
		if (text_copy(ret, PATH_MAX, rest))
			return 0;
		errno = ENAMETOOLONG;
		return -1;
	}
	if (feof(file))
		errno = ENODATA;
	return -1;
}

int process_cgroup(pid_t pid, const char *controller, char ret[PATH_MAX])
{
	char path[40] = "/proc/self/cgroup";

	if (pid)
		TEXT_FORMAT(path, "/proc/%d/cgroup", pid);

	AUTO_FCLOSE FILE *file = fopen(path, "re");

	if (!file && errno == ENOENT)
		errno = ESRCH;
	return file ? process_cgroup_parse(file, controller, ret) : -1;
}
