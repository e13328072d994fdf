/* SPDX-License-Identifier: Apache-2.0 */
#include "node/idle.h"

#include "util/clock.h"
#include "util/file.h"

#include <limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ATTRIBUTE "trusted.fpgalease.idle"

struct idle_note {
	int64_t since_ms;
	uint64_t usage;
};

/*
 * A number that changes when a process comes and goes between two looks. On v2 it is the processor
 * time used. v1 counts nothing, but dates a new child cgroup and the usual way to move a process
 * in.
 */
static uint64_t read_usage(const char *cgroup)
{
	static const char *const dated[] = { ".", "cgroup.procs", "tasks" };
	char path[PATH_MAX], text[64];
	uint64_t usage = 0;
	struct stat st;

	TEXT_FORMAT(path, "%s/cpu.stat", cgroup);
	if (file_read_small(path, text, sizeof(text)) > 0 && text_starts_with(text, "usage_usec"))
		return text_hash(text);
	for (size_t i = 0; i < COUNT_OF(dated); i++)
		if (TEXT_FORMAT(path, "%s/%s", cgroup, dated[i]) && stat(path, &st) == 0)
			usage += (uint64_t)st.st_mtim.tv_sec * 1000000000 + st.st_mtim.tv_nsec;
	return usage;
}

int64_t idle_time_ms(const struct cgroup_ref *cgroup, enum cgroup_state state)
{
	struct idle_note note = { 0 };

	if (state == CGROUP_POPULATED) {
		removexattr(cgroup->path, ATTRIBUTE);
		return 0;
	}
	if (getxattr(cgroup->path, ATTRIBUTE, &note, sizeof(note)) == sizeof(note) &&
	    note.usage == read_usage(cgroup->path))
		return clock_boot_ms() - note.since_ms;
	/* Twice, because the kernel dates a directory anew when it gets its first attribute. */
	if (setxattr(cgroup->path, ATTRIBUTE, &note, sizeof(note), 0) < 0)
		return INT64_MAX;
	note = (struct idle_note){ clock_boot_ms(), read_usage(cgroup->path) };
	return setxattr(cgroup->path, ATTRIBUTE, &note, sizeof(note), 0) < 0 ? INT64_MAX : 0;
}
