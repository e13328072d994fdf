/* SPDX-License-Identifier: Apache-2.0 */
/* Do not include cgroup.h here: libcgroup 3 has its own CGROUP_V1 and CGROUP_V2. */
#include "cgroup/v1.h"

#include "util/text.h"

#include <libcgroup.h>
#include <pthread.h>
#include <string.h>

#define CONTROLLER "devices"
#define AUTO_GROUP CLEANUP(cgroup_free)

static char *mount_point; /* NULL if libcgroup found none */

static void discard_message(UNUSED void *data, UNUSED int level, UNUSED const char *format,
			    UNUSED va_list arguments)
{
}

static void read_mount_table(void)
{
	/* The default logger prints on standard output, where our results go. */
	cgroup_set_logger(discard_message, CGROUP_LOG_ERROR, NULL);
	if (cgroup_init() == 0)
		cgroup_get_subsys_mount_point(CONTROLLER, &mount_point);
}

int v1_start(UNUSED struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_mount_table);
	return 0;
}

bool v1_reaches(const char *path)
{
	v1_start(NULL);
	return mount_point && text_starts_with(path, mount_point) &&
	       path[strlen(mount_point)] == '/';
}

/* libcgroup acts on each controller that the group has, so it gets only ours. */
static struct cgroup *group_at(const char *path)
{
	AUTO_GROUP struct cgroup *group = cgroup_new_cgroup(path + strlen(mount_point) + 1);

	return group && cgroup_add_controller(group, CONTROLLER) ? TAKE(group) : NULL;
}

int v1_create(const char *path)
{
	AUTO_GROUP struct cgroup *group = group_at(path);

	return group && cgroup_create_cgroup(group, true) == 0 ? 0 : -1;
}

int v1_enter(const char *path)
{
	AUTO_GROUP struct cgroup *group = group_at(path);

	/* With 0, the kernel knows that the thread moves itself, and need not wait for others. */
	return group && cgroup_attach_task_pid(group, 0) == 0 ? 0 : -1;
}

int v1_remove(const char *path)
{
	AUTO_GROUP struct cgroup *group = group_at(path);

	/* Without this flag, libcgroup would first move any process out of the fence. */
	if (!group || cgroup_delete_cgroup_ext(group, CGFLAG_DELETE_EMPTY_ONLY) != 0)
		return -1;
	/* libcgroup 3.1 also reports success for a cgroup that was in use and is still there. */
	if (access(path, F_OK) == 0)
		errno = EBUSY;
	return errno == ENOENT ? 0 : -1;
}
