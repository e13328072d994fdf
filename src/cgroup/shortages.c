/* SPDX-License-Identifier: Apache-2.0 */
/* How often the caller's v1 cgroups have run out of processes or memory. */
#include "cgroup/hierarchy.h"
#include "util/file.h"
#include "util/process.h"

#include <string.h>

/* Reads the number after `label` in a file of our own cgroup, or gives 0. */
static uint64_t read_counter(const char *controller, const char *file, const char *label)
{
	char name[PATH_MAX], path[PATH_MAX], text[256];
	struct hierarchy hierarchy;
	struct error ignored;

	if (process_cgroup(0, controller, name) < 0 || !hierarchy_find_v1(controller, &hierarchy) ||
	    hierarchy_place(&hierarchy, name, path, &ignored) < 0 ||
	    !TEXT_APPEND(path, "/%s", file) || file_read_small(path, text, sizeof(text)) < 0)
		return 0;

	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

uint64_t cgroup_count_shortages(void)
{
	return read_counter("pids", "pids.events", "max ") +
	       read_counter("memory", "memory.oom_control", "oom_kill ");
}
