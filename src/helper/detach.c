/* SPDX-License-Identifier: Apache-2.0 */
#include "helper/detach.h"

#include "util/file.h"
#include "vendor/place.h"

#include <fcntl.h>
#include <libgen.h>
#include <mntent.h>
#include <signal.h>

static struct fpgalease *detached_handle;

static void on_terminate(UNUSED int number)
{
	fpgalease_cancel(detached_handle);
}

/* The engine is started with every signal blocked. */
static void obey_terminate(struct fpgalease *handle)
{
	sigset_t terminate;

	detached_handle = handle;
	sigaction(SIGTERM,
		  &(struct sigaction){ .sa_handler = on_terminate, .sa_flags = SA_RESTART }, NULL);
	sigemptyset(&terminate);
	sigaddset(&terminate, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &terminate, NULL);
}

/*
 * On cgroup v1, systemd and the runtimes find a service's processes in other hierarchies than that
 * of devices, and would kill or freeze this one with its starter.
 */
static void leave_other_hierarchies(const struct hierarchy *hierarchy)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char procs[PATH_MAX];

	if (!mounts)
		return;
	for (struct mntent *mount; (mount = getmntent(mounts));) {
		if (!text_has_word("cgroup,cgroup2", mount->mnt_type) ||
		    text_equal(mount->mnt_dir, hierarchy->mount))
			continue;
		TEXT_FORMAT(procs, "%s/cgroup.procs", mount->mnt_dir);

		AUTO_CLOSE int top = open(procs, O_WRONLY | O_CLOEXEC);

		if (top >= 0)
			file_write_all(top, "0", 1);
	}
	endmntent(mounts);
}

/* It gets the same cgroup as a worker would, which no guard closes. */
static int move_out(const struct config *config, char cgroup[CGROUP_PATH_SIZE], struct error *err)
{
	struct hierarchy hierarchy;
	char places[CGROUP_PATH_SIZE];

	if (hierarchy_find(config->cgroup_version, &hierarchy, err) < 0 ||
	    place_locate(config, &hierarchy, places, err) < 0)
		return -1;
	if (hierarchy.version == CGROUP_V1)
		leave_other_hierarchies(&hierarchy);
	place_of_worker(places, getpid(), cgroup);
	return cgroup_create(cgroup, err) < 0 ? -1 : cgroup_join(cgroup, 0, err);
}

int detach_begin(struct fpgalease *handle, char cgroup[CGROUP_PATH_SIZE])
{
	struct config *config = NULL;
	int moved[2];
	pid_t child = pipe2(moved, O_CLOEXEC) < 0 ? -1 : fork();

	*cgroup = '\0';
	if (child < 0)
		return error_raise(&handle->error, REASON_RESOURCES,
				   "check the limits on processes, open files and memory",
				   "cannot start a background process: %m");
	if (child > 0) {
		close(moved[1]);
		_exit(read(moved[0], &(char){ 0 }, 1) < 0);
	}
	setsid();
	obey_terminate(handle);
	handle->detached = true;

	int result = config_load(handle->config_path, false, &config, &handle->error) < 0
			     ? -1
			     : move_out(config, cgroup, &handle->error);

	config_free(config);
	close(moved[0]);
	close(moved[1]);
	return result;
}

void detach_end(char cgroup[CGROUP_PATH_SIZE])
{
	char places[CGROUP_PATH_SIZE], parent[CGROUP_PATH_SIZE];
	struct error ignored;

	if (!*cgroup)
		return;
	TEXT_COPY(places, cgroup);
	TEXT_COPY(parent, dirname(places));
	cgroup_join(dirname(parent), 0, &ignored);
	rmdir(cgroup);
	rmdir(places);
}
