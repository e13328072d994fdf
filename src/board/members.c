/* SPDX-License-Identifier: Apache-2.0 */
#include "board/members.h"

#include "util/clock.h"

#include <inttypes.h>
#include <string.h>

#define CLOCK_MARGIN_MS 1000

/* Reads one entry of a lease's `joined`, and moves *rest past it. */
static bool next_joined(const char **rest, struct process *ret)
{
	char *end;

	ret->pid = (pid_t)strtol(*rest, &end, 10);
	if (*end != ':')
		return false;
	ret->start_time = strtoull(end + 1, &end, 10);
	*rest = end;
	return true;
}

static bool has_joined(const struct lease *lease, const struct process *process)
{
	struct process joined;

	for (const char *rest = lease->joined; next_joined(&rest, &joined);)
		if (joined.pid == process->pid && joined.start_time == process->start_time)
			return true;
	return false;
}

/* A process's start is known only to a clock tick, so one of the same tick counts as later. */
static bool started_since(const struct process *process, int64_t since_ms)
{
	return since_ms && process->start_time >= (uint64_t)since_ms * sysconf(_SC_CLK_TCK) / 1000;
}

int members_add(struct lease *lease, const struct process *process, struct error *err)
{
	char alive[sizeof(lease->joined)] = "";
	struct process other;

	if (started_since(process, lease->started_ms) || has_joined(lease, process))
		return 0;
	for (const char *rest = lease->joined; next_joined(&rest, &other);)
		if (process_is_alive(&other))
			TEXT_APPEND(alive, " %d:%" PRIu64, other.pid, other.start_time);
	if (!TEXT_APPEND(alive, " %d:%" PRIu64, process->pid, process->start_time))
		return error_raise(err, REASON_UNSUPPORTED, "start a new process with enter",
				   "too many processes that are older than the lease %s have "
				   "joined it",
				   lease->container);
	TEXT_COPY(lease->joined, alive);
	return 0;
}

/* A lease that an earlier release started has no such time, but its boards have one. */
static int64_t start_of(const struct session *session, const struct lease *lease)
{
	EACH (board, session->boards)
		if (!lease->started_ms && board->lease == lease->token)
			return board->since_ms;
	return lease->started_ms;
}

/*
 * A vendor's daemon that is restarted during a lease must not keep the board from the next one.
 * systemd gives it a new cgroup, and the kernel numbers cgroups in the order of their making.
 */
static bool is_later_service(const struct lease *lease, const char *path)
{
	const char *suffix = strrchr(path, '.');
	struct cgroup_ref service;
	struct error gone;
	bool later = !lease->cgroups.count;

	if (!suffix || !text_equal(suffix, ".service") ||
	    cgroup_identify(path, &service, &gone) < 0)
		return false;
	EACH (cgroup, lease->cgroups)
		later |= service.inode > cgroup->ref.inode;
	return later;
}

/*
 * The kernel dates /proc/PID when somebody first looks at it, so the process is at least that old.
 * This spares reading about each of a large host's thousands of kernel threads and daemons. The
 * date is by the wall clock, so it proves nothing if that has been set since the lease started.
 */
static bool was_seen_before(const struct lease *lease, int64_t seen_at)
{
	int64_t clock_set_by =
		(clock_wall_ms() - lease->started_at) - (clock_boot_ms() - lease->started_ms);

	return llabs(clock_set_by) < CLOCK_MARGIN_MS / 2 &&
	       seen_at < lease->started_at - CLOCK_MARGIN_MS;
}

bool members_may_include(const struct session *session, const struct lease *lease, pid_t pid,
			 int64_t seen_at)
{
	char path[CGROUP_PATH_SIZE], entry[16];
	struct process process;
	struct error unknown;

	TEXT_FORMAT(entry, " %d:", pid);
	if ((was_seen_before(lease, seen_at) && !strstr(lease->joined, entry)) ||
	    !process_find(pid, &process))
		return false;
	if (has_joined(lease, &process))
		return true;
	if (!started_since(&process, start_of(session, lease)))
		return false;
	if (cgroup_of_process(&session->hierarchy, pid, path, &unknown) < 0)
		return true;
	if (session->vendor && cgroup_is_within(path, vendor_cgroup(session->vendor)))
		return false;
	return !is_later_service(lease, path);
}
