/* SPDX-License-Identifier: Apache-2.0 */
/*
 * access(2) on a device node checks the cgroup's device rules but calls no driver. So a child
 * process enters the cgroup and calls it on nodes that we make for the purpose. The nodes are in a
 * tmpfs that is not mounted anywhere, so they vanish when its descriptor is closed.
 */
#include "fence/probe.h"

#include "util/clock.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define TIMEOUT_MS 10000
#define NO_NODE 0x80 /* set in an answer if the device could not be tried */

struct probe {
	const struct device_set *devices;
	int nodes;              /* a descriptor of the tmpfs */
	unsigned char *answers; /* one for each device, in memory that the child shares */
};

/* A step runs in a child of a process that may have threads, so it may only make system calls. */
typedef void probe_step(const struct probe *probe);

struct node_name {
	char text[2 * sizeof(size_t) + 2];
};

static struct node_name node_name(char series, size_t index)
{
	struct node_name name = { { series } };

	for (char *at = name.text + 1; index; index >>= 4)
		*at++ = (char)('a' + (index & 15));
	return name;
}

static bool make_node(const struct probe *probe, char series, size_t index)
{
	const struct device *device = &probe->devices->items[index].device;

	return device_make_node(device, probe->nodes, node_name(series, index).text) == 0;
}

static void make_missing_nodes(const struct probe *probe)
{
	for (size_t i = 0; i < probe->devices->count; i++)
		if (probe->answers[i] == NO_NODE && make_node(probe, 'n', i))
			probe->answers[i] = 0;
}

/* Returns `access` if the cgroup allows it, 0 if it denies it, and NO_NODE on any other failure. */
static unsigned char ask(const struct probe *probe, const char *node, int mode,
			 unsigned char access)
{
	if (syscall(SYS_faccessat, probe->nodes, node, mode) == 0)
		return access;
	return errno == EPERM ? 0 : NO_NODE;
}

static void try_each(const struct probe *probe)
{
	for (size_t i = 0; i < probe->devices->count; i++) {
		bool made = make_node(probe, 'm', i);
		unsigned char answer = made ? ACCESS_MKNOD : errno == EPERM ? 0 : NO_NODE;
		struct node_name node = node_name(made ? 'm' : 'n', i);

		probe->answers[i] = answer | ask(probe, node.text, R_OK, ACCESS_READ) |
				    ask(probe, node.text, W_OK, ACCESS_WRITE);
	}
}

/*
 * The child sends no signal when it exits, so the caller's SIGCHLD handler and its calls of wait()
 * never see it. With `born_in`, the child starts in that cgroup.
 */
static pid_t clone_quietly(const struct cgroup_dir *born_in)
{
	struct clone_args into = { .flags = CLONE_INTO_CGROUP,
				   .cgroup = born_in ? born_in->fd : 0 };
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	pid_t pid = (pid_t)(born_in ? syscall(SYS_clone3, &into, sizeof(into))
				    : syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L));

	if (pid != 0)
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	return pid;
}

static int await_outcome(int fd)
{
	int64_t deadline = clock_boot_ms() + TIMEOUT_MS;
	struct pollfd pipe_end = { .fd = fd, .events = POLLIN };
	int outcome;

	for (int64_t left; (left = deadline - clock_boot_ms()) > 0;)
		if (poll(&pipe_end, 1, (int)left) > 0)
			return read(fd, &outcome, sizeof(outcome)) == sizeof(outcome) ? outcome
										      : ECHILD;
	return ETIMEDOUT;
}

static int run_child(const struct cgroup_dir *dir, bool born_inside, probe_step *step,
		     const struct probe *probe)
{
	const char *door = dir->version == CGROUP_V1 ? "tasks" : "cgroup.procs";
	int ends[2], outcome = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;

	AUTO_CLOSE int reader = ends[0], writer = ends[1];
	pid_t pid = clone_quietly(born_inside ? dir : NULL);

	if (pid < 0)
		return -1;
	if (pid == 0) {
		if (!born_inside && cgroup_dir_write(dir, door, "0") < 0)
			outcome = errno;
		else
			step(probe);
		syscall(SYS_exit_group, write(writer, &outcome, sizeof(outcome)) < 0);
	}
	close_at(&writer);
	outcome = await_outcome(reader);
	if (outcome == ETIMEDOUT)
		kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WALL));
	errno = outcome;
	return outcome ? -1 : 0;
}

static int run_inside(const struct cgroup_dir *dir, probe_step *step, const struct probe *probe)
{
	if (dir->version == CGROUP_V2) {
		if (cgroup_dir_event(dir, "frozen") > 0) {
			errno = EBUSY;
			return -1;
		}
		/*
		 * If the child cannot start inside the cgroup, it moves in instead. That is slower,
		 * but it also works at pids.max and where seccomp denies clone3.
		 */
		if (run_child(dir, true, step, probe) == 0)
			return 0;
		if (errno == EBUSY || errno == ETIMEDOUT)
			return -1;
	}
	return run_child(dir, false, step, probe);
}

int probe_open_scratch_directory(bool nodes_open)
{
	AUTO_CLOSE int tmpfs = (int)syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC);

	if (tmpfs < 0 || syscall(SYS_fsconfig, tmpfs, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, tmpfs, FSMOUNT_CLOEXEC, nodes_open ? 0 : MOUNT_ATTR_NODEV);
}

/*
 * Makes a node for each device. If the caller's own fence denies that, a child makes the missing
 * nodes from the top cgroup of the hierarchy, where it is usually allowed.
 */
static void make_nodes(const struct cgroup_dir *dir, const struct probe *probe)
{
	AUTO_CGROUP_DIR struct cgroup_dir top = CGROUP_DIR_NONE;
	bool all = true;

	for (size_t i = 0; i < probe->devices->count; i++) {
		probe->answers[i] = make_node(probe, 'n', i) ? 0 : NO_NODE;
		all = all && probe->answers[i] == 0;
	}
	if (all || cgroup_dir_copy(dir, &top) < 0)
		return;
	while (cgroup_dir_ascend(&top))
		continue;
	run_inside(&top, make_missing_nodes, probe);
}

static int collect(const struct cgroup_dir *dir, const struct probe *probe,
		   struct device_set *allowed)
{
	make_nodes(dir, probe);
	if (run_inside(dir, try_each, probe) < 0)
		return -1;
	for (size_t i = 0; i < probe->devices->count; i++) {
		const struct device_access *asked = &probe->devices->items[i];
		unsigned int access = probe->answers[i] & asked->access;

		if (probe->answers[i] & NO_NODE) {
			errno = EPERM;
			return -1;
		}
		if (access && device_set_add(allowed, &asked->device, access) < 0)
			return -1;
	}
	return 0;
}

int probe_access(const struct cgroup_dir *dir, const struct device_set *devices,
		 struct device_set *allowed)
{
	if (!devices->count)
		return 0;

	AUTO_CLOSE int nodes = probe_open_scratch_directory(false);
	struct probe probe = { .devices = devices, .nodes = nodes };

	if (nodes < 0)
		return -1;
	probe.answers = mmap(NULL, devices->count, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (probe.answers == MAP_FAILED)
		return -1;

	int result = collect(dir, &probe, allowed);

	munmap(probe.answers, devices->count);
	return result;
}
