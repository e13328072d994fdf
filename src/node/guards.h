/* SPDX-License-Identifier: Apache-2.0 */
/* What `guard = auto` decides. Applying the guards is in fences.h. */
#pragma once

#include "fence/guard.h"
#include "node/session.h"

/* 1, with the reason in *err, if `auto` leaves the logins' cgroup `dir` alone; else 0 or -1. */
int guards_auto_is_skipped(const struct session *session, const char *dir,
			   const struct guard *guard, struct error *err);

/*
 * Whether the lease of a process in the cgroup `present` belongs under cgroup_parent instead. On v1
 * a board that is held beneath a login is open to that login, and to all that share its cgroup. A
 * process may leave it if that takes it out from under no limit.
 */
bool guards_lease_leaves_login(const struct session *session, const char *present);
