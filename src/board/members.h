/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which processes may be a lease's although they are in none of its cgroups. systemd moves a
 * process for `su -l` or `systemd-run --scope`, and nothing records where it came from. But such a
 * process either was moved into the lease by us, or has started since the lease did.
 */
#pragma once

#include "node/session.h"

/*
 * Notes in a lease that has started that the process is being moved into it. The lease keeps
 * " PID:START_TIME" for each such process that is older than itself and still alive.
 */
int members_add(struct lease *lease, const struct process *process, struct error *err);
/* `seen_at` is the date of /proc/PID, in wall-clock milliseconds. */
bool members_may_include(const struct session *session, const struct lease *lease, pid_t pid,
			 int64_t seen_at);
