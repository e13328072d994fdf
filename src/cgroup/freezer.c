/* SPDX-License-Identifier: Apache-2.0 */
#include "cgroup/freezer.h"

#include "cgroup/hierarchy.h"
#include "util/file.h"
#include "util/process.h"

#include <signal.h>
#include <string.h>

/* Whether a file of the process's cgroup holds `text`. For v2, `controller` is "". */
static bool cgroup_says(pid_t pid, const char *controller, const char *file, const char *text)
{
	char name[PATH_MAX], path[CGROUP_PATH_SIZE], said[128];
	struct hierarchy hierarchy;
	struct error ignored;

	return process_cgroup(pid, controller, name) == 0 &&
	       (*controller ? hierarchy_find_v1(controller, &hierarchy)
			    : hierarchy_find(CGROUP_V2, &hierarchy, &ignored) == 0) &&
	       hierarchy_place(&hierarchy, name, path, &ignored) == 0 &&
	       TEXT_APPEND(path, "/%s", file) && file_read_small(path, said, sizeof(said)) > 0 &&
	       strstr(said, text);
}

static bool is_frozen_on_v1(pid_t pid)
{
	return cgroup_says(pid, "freezer", "freezer.state", "FROZEN");
}

bool freezer_has_frozen(pid_t pid)
{
	return is_frozen_on_v1(pid) || cgroup_says(pid, "", "cgroup.events", "frozen 1");
}

void freezer_kill(pid_t pid)
{
	char number[16];
	struct hierarchy freezer;

	/* On v1 it dies only once it has left the frozen cgroup. It runs no further there. */
	if (kill(pid, SIGKILL) == 0 && is_frozen_on_v1(pid) &&
	    hierarchy_find_v1("freezer", &freezer) && TEXT_APPEND(freezer.mount, "/cgroup.procs") &&
	    TEXT_FORMAT(number, "%d", pid))
		file_write_text(freezer.mount, number);
}
