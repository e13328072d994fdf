/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Ending leases that nobody else will end. There is no daemon, so whichever call needs their boards
 * does it. A lease that another call is working on is left alone. Trouble with one lease is only
 * logged, since it is no reason to fail somebody else's call.
 */
#pragma once

#include "lease/task.h"

/* Those that are dead or past their time limit. It also warns those that are near it. */
int reclaim_all(struct session *session);
/* Returns whether the lease is gone. */
bool reclaim_overdue(struct session *session, const struct lease *lease);
/* Those that are releasing, and whose last process has gone since. */
int reclaim_releasing(struct session *session);
/* The dead ones that have this cgroup. */
int reclaim_in_cgroup(struct session *session, const struct cgroup_ref *cgroup);
/*
 * The dead ones on the boards that the task asks for. Returns 1 if some are gone, and sets
 * *elsewhere if another call is ending one of them.
 */
int reclaim_in_way_of(struct task *task, bool *elsewhere);
