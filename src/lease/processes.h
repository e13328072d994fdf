/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What becomes of a lease's processes when it ends.
 *
 *   In a cgroup                           They are       The boards change hands once
 *   that a running lease shares           left alone     none has a board open
 *   of an executor's                      left alone     the cgroup is empty
 *   of ours: the caller and its parents   left alone     none has a board open
 *   of ours: all others                   killed         they have died
 *   that is not the lease's any more      left alone     none has a board open
 *
 * A cgroup of ours in which a board is open does not count as shared once the lease is past its
 * time limit, or when somebody other than its owner ends it.
 */
#pragma once

#include "node/session.h"

/*
 * Returns 1 if a process is left that may have a board open. `in_passing` is as for
 * lease_end_in_passing(). If the fences are not closed, it fails where a process would be left.
 */
int processes_end(struct session *session, const struct lease *lease, bool in_passing,
		  bool fences_closed);
/* Whether processes_end() in passing would have nobody to kill, and would return 1. */
bool processes_will_stay(struct session *session, const struct lease *lease);
/*
 * In a write transaction, for a lease that has ended: records its cgroups that are left over, and
 * removes earlier ones that have become empty. See LEFTOVERS.
 */
int processes_record_leftovers(struct session *session, const struct lease *lease);
