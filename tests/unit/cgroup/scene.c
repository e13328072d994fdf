/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/cgroup/scene.h"

#include "unit/cgroup/filter.h"
#include "util/file.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

struct error err;
struct hierarchy hierarchy;
static char top[CGROUP_PATH_SIZE];
static struct text_list paths;
static pid_t runner;

bool view_is_v1(void)
{
	return text_equal(getenv("TEST_VIEW"), "v1");
}

static void set_up(void)
{
	ck_assert_msg(getenv("TEST_VIEW"), "run this in tests/sandbox");
	assert_ok(hierarchy_find(CGROUP_AUTO, &hierarchy, &err));
	TEXT_FORMAT(top, "%s/unit-%d-%d", hierarchy.mount, runner, getpid());
	ck_assert_int_eq(mkdir(top, 0755), 0);
}

static void tear_down(void)
{
	struct cgroup_ref ref;

	assert_ok(cgroup_join(hierarchy.mount, 0, &err));
	assert_ok(cgroup_identify(top, &ref, &err));
	assert_ok(cgroup_destroy(&ref, 60000, &err));
	text_list_done(&paths);
}

void scene_use(TCase *tests)
{
	runner = getpid();
	tcase_add_checked_fixture(tests, set_up, tear_down);
}

const char *path_of(const char *name)
{
	char path[CGROUP_PATH_SIZE];

	TEXT_FORMAT(path, "%s%s%s", top, *name ? "/" : "", name);
	ck_assert(text_list_add(&paths, path));
	return paths.items[paths.count - 1];
}

const char *make(const char *name)
{
	const char *path = path_of(name);

	assert_ok(cgroup_create(path, &err));
	return path;
}

void put(const char *cgroup, const char *file, const char *text)
{
	char path[CGROUP_PATH_SIZE];

	TEXT_FORMAT(path, "%s/%s", cgroup, file);
	ck_assert_msg(file_write_text(path, text) == 0, "%s to %s: %s", text, path,
		      strerror(errno));
}

void executor_denies(const char *cgroup, struct device device)
{
	char rule[32];

	TEXT_FORMAT(rule, "c %u:%u rwm", device.major, device.minor);
	if (view_is_v1())
		put(cgroup, "devices.deny", rule);
	else
		ck_assert_int_eq(
			filter_attach(cgroup, BPF_F_ALLOW_MULTI, device.major, device.minor), 0);
}

void executor_allows_only(const char *cgroup, const char *rules)
{
	AUTO_FREE char *copy = strdup(rules);

	put(cgroup, "devices.deny", "a");
	for (char *rest = copy; rest;)
		put(cgroup, "devices.allow", strsep(&rest, ","));
}

static int make_node(char path[64], const char *series, struct device device)
{
	text_format(path, 64, "/run/unit-node-%s-%d", series, getpid());
	umask(0);
	return mknod(path, (device.kind == 'b' ? S_IFBLK : S_IFCHR) | 0666,
		     makedev(device.major, device.minor));
}

static bool opens(const char *node, int flags)
{
	AUTO_CLOSE int fd = open(node, flags | O_CLOEXEC);

	if (fd < 0 && errno != ENXIO && errno != EPERM)
		_exit(100);
	return fd >= 0 || errno == ENXIO;
}

/* Forks a child that enters the cgroup. Like fork(), but both return only once it is inside. */
static pid_t fork_into(const char *cgroup)
{
	int ends[2];
	char nothing;

	ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);

	AUTO_CLOSE int reader = ends[0], writer = ends[1];
	pid_t pid = fork();

	if (pid == 0 && cgroup_join(cgroup, 0, &err) < 0)
		_exit(101);
	if (pid == 0)
		return 0;
	ck_assert_int_gt(pid, 0);
	close_at(&writer);
	ck_assert_int_eq(read(reader, &nothing, 1), 0);
	return pid;
}

const char *try_device_as(uid_t user, const char *cgroup, struct device device)
{
	static const char *const letters[] = { "", "r", "w", "rw", "m", "rm", "wm", "rwm" };
	char node[64], twin[64];
	int status;

	ck_assert_int_eq(make_node(node, "try", device), 0);

	pid_t pid = fork_into(cgroup);

	if (pid == 0) {
		if (setuid(user) < 0)
			_exit(102);

		bool made = make_node(twin, "twin", device) == 0 && unlink(twin) == 0;

		_exit(opens(node, O_RDONLY) | opens(node, O_WRONLY) << 1 | made << 2);
	}
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	unlink(node);
	ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) < 8, "status %#x", status);
	return letters[WEXITSTATUS(status) & 7];
}

const char *try_device(const char *cgroup, struct device device)
{
	return try_device_as(0, cgroup, device);
}

pid_t start_sleeper(const char *cgroup)
{
	pid_t pid = fork_into(cgroup);

	if (pid == 0)
		for (;;)
			pause();
	return pid;
}

pid_t start_watcher(const char *cgroup, struct device open, struct device closed)
{
	char nodes[2][64], held[2][64];

	ck_assert(make_node(nodes[0], "open", open) == 0 &&
		  make_node(nodes[1], "closed", closed) == 0);

	AUTO_CLOSE int first = openat(AT_FDCWD, nodes[0], O_PATH | O_CLOEXEC);
	AUTO_CLOSE int second = openat(AT_FDCWD, nodes[1], O_PATH | O_CLOEXEC);

	TEXT_FORMAT(held[0], "/proc/self/fd/%d", first);
	TEXT_FORMAT(held[1], "/proc/self/fd/%d", second);
	unlink(nodes[0]);
	unlink(nodes[1]);

	pid_t pid = fork_into(cgroup);

	while (pid == 0)
		if (!opens(held[0], O_RDWR) || opens(held[1], O_RDONLY))
			_exit(1);
	return pid;
}

void assert_watcher_saw_no_gap(pid_t watcher)
{
	int status;

	kill(watcher, SIGKILL);
	ck_assert_int_eq(waitpid(watcher, &status, 0), watcher);
	ck_assert_msg(WIFSIGNALED(status), "the watcher saw a gap: status %#x", status);
}
