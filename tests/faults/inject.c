/* SPDX-License-Identifier: Apache-2.0 */
/*
 * inject list - 0 COMMAND…
 * inject kill|kill-worker|fail|stop STEP N COMMAND…
 *
 * Stops the command and its children before each system call that changes something. A step is the
 * call's name, with "worker:" before it for a child's. At the Nth such step it kills the command,
 * or kills the process that made the call, or fails the call, or sends SIGSTOP to both processes,
 * and then prints "injected" and their pids. `list` names each step on standard error instead. It
 * exits as a shell reports the command's end.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* clang-format off */
#define CALL(name, error) { #name, SYS_##name, error }
static const struct call {
	const char *name;
	int number, error;
} calls[] = {
	CALL(write, ENOSPC), CALL(writev, ENOSPC), CALL(pwrite64, ENOSPC), CALL(openat, ENOSPC),
	CALL(ftruncate, EIO), CALL(fallocate, ENOSPC), CALL(fsync, EIO), CALL(fdatasync, EIO),
	CALL(copy_file_range, ENOSPC), CALL(sendfile, ENOSPC), CALL(renameat2, ENOSPC),
	CALL(linkat, ENOSPC), CALL(symlinkat, ENOSPC), CALL(unlinkat, EIO), CALL(mkdirat, ENOSPC),
	CALL(mknodat, ENOSPC), CALL(fchmod, EIO), CALL(fchmodat, EIO), CALL(fchown, EIO),
	CALL(utimensat, EIO), CALL(bpf, ENOMEM), CALL(clone, EAGAIN), CALL(sendto, ENOBUFS),
	CALL(fsetxattr, ENOSPC), CALL(fremovexattr, EIO), CALL(fchownat, EIO), CALL(ioctl, EIO),
	CALL(memfd_create, ENOMEM), CALL(fsopen, ENOMEM), CALL(fsconfig, ENOMEM),
	CALL(fsmount, ENOMEM), CALL(mount, ENOMEM), CALL(umount2, ENOMEM), CALL(unshare, ENOMEM),
	CALL(clone3, EAGAIN), CALL(sendmsg, ENOBUFS), CALL(flock, ENOLCK),
	/* These cannot fail for root. */
	CALL(kill, 0), CALL(pidfd_send_signal, 0),
#ifdef SYS_renameat
	CALL(renameat, ENOSPC),
#endif
#ifdef SYS_mkdir
	CALL(mkdir, ENOSPC), CALL(rmdir, EIO), CALL(rename, ENOSPC), CALL(unlink, EIO),
	CALL(link, ENOSPC), CALL(symlink, ENOSPC), CALL(chmod, EIO), CALL(chown, EIO),
	CALL(vfork, EAGAIN),
#endif
};
/* clang-format on */

#define CALL_COUNT (sizeof(calls) / sizeof(calls[0]))
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define STOP BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)

/* Lets through an open that makes nothing, and what the command prints. */
static int install_filter(void)
{
	const struct sock_filter head[] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 4),
		LOAD(args[2]),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_CREAT | O_TRUNC | (O_TMPFILE & ~O_DIRECTORY),
			 0, 1),
		STOP,
		ALLOW,
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 0, 4),
		LOAD(args[0]),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, STDERR_FILENO, 0, 1),
		STOP,
		ALLOW,
	};
	struct sock_filter code[sizeof(head) / sizeof(head[0]) + CALL_COUNT + 2];
	size_t size = sizeof(head) / sizeof(head[0]);

	memcpy(code, head, sizeof(head));
	for (size_t i = 0; i < CALL_COUNT; i++)
		code[size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
							    calls[i].number, CALL_COUNT - i, 0);
	code[size++] = (struct sock_filter)ALLOW;
	code[size++] = (struct sock_filter)STOP;
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
		       &(struct sock_fprog){ size, code });
}

/* The child shares our descriptors until it executes, which is how the listener gets here. */
static pid_t start(char **command, int *listener)
{
	*listener = dup(STDERR_FILENO);
	close(*listener);

	pid_t pid = syscall(SYS_clone, CLONE_FILES | CLONE_VFORK | SIGCHLD, 0, 0, 0, 0);

	if (pid != 0)
		return pid;
	if (install_filter() == *listener)
		execv(command[0], command);
	perror(command[0]);
	_exit(126);
}

struct plan {
	const char *mode, *step;
	long left;
	pid_t command;
};

static void attend(int listener, struct plan *plan)
{
	struct seccomp_notif stop = { 0 };
	const struct call *call = calls;
	char step[64];

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &stop) < 0)
		return;
	while (call->number != stop.data.nr)
		call++;
	snprintf(step, sizeof(step), "%s%s",
		 (pid_t)stop.pid == plan->command ? "" : "worker:", call->name);

	struct seccomp_notif_resp answer = { stop.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

	if (strcmp(plan->mode, "list") == 0)
		fprintf(stderr, "step %s\n", step);
	if (strcmp(step, plan->step) == 0 && --plan->left == 0) {
		if (strcmp(plan->mode, "stop") == 0) {
			kill(plan->command, SIGSTOP);
			kill((pid_t)stop.pid, SIGSTOP);
		} else if (strcmp(plan->mode, "fail") != 0) {
			kill(strcmp(plan->mode, "kill") == 0 ? plan->command : (pid_t)stop.pid,
			     SIGKILL);
		} else if (call->error) {
			answer = (struct seccomp_notif_resp){ stop.id, .error = -call->error };
		}
		fprintf(stderr, "injected %d %u\n", plan->command, stop.pid);
	}
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

int main(int argc, char **argv)
{
	int listener, status = 0;

	if (argc < 5)
		return 125;

	struct plan plan = { argv[1], argv[2], strtol(argv[3], NULL, 10),
			     start(argv + 4, &listener) };
	struct pollfd watched[] = { { listener, POLLIN },
				    { syscall(SYS_pidfd_open, plan.command, 0), POLLIN } };

	/* Children that outlive the command are served to their end. */
	while ((watched[0].fd >= 0 || watched[1].fd >= 0) && poll(watched, 2, -1) > 0) {
		if (watched[0].revents & POLLIN)
			attend(listener, &plan);
		else if (watched[0].revents)
			watched[0].fd = -1;
		if (watched[1].revents && waitpid(plan.command, &status, 0) > 0)
			watched[1].fd = -1;
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
