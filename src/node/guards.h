/* SPDX-License-Identifier: Apache-2.0 */
/* Makes the guards equal to what the store and the file say. */
#pragma once

#include "fence/guard.h"
#include "node/session.h"

/*
 * In a write transaction. A guard that the file no longer has is removed. `retired` are numbers
 * that were a board's until now, or NULL.
 */
int guards_sync(struct session *session, const struct device_list *retired);
int guards_remove(struct session *session);
/*
 * For when the store cannot be written: closes the boards that discovery finds beneath each cgroup
 * that should have a guard and has none. Nothing is recorded.
 */
int guards_apply_without_store(struct session *session);
/* The directories that are guarded now. Returns false when out of memory. */
bool guards_list(const struct session *session, struct text_list *ret);
/* Whether a guard in the file covers that cgroup. */
bool guards_cover(const struct session *session, const char *cgroup);
/* Whether the store says that a guard was put on that very directory. */
bool guard_is_on_record(const struct session *session, const char *dir);
/* 1, with the reason in *err, if `auto` leaves its cgroup `dir` alone; else 0 or -1. */
int guards_auto_is_skipped(const struct session *session, const char *dir,
			   const struct guard *guard, struct error *err);

/*
 * Whether the lease of a process in the cgroup `present` belongs under cgroup_parent instead. On v1
 * a board that is held beneath a login is open to that login, and to all that share its cgroup. A
 * process may leave it if that takes it out from under no limit.
 */
bool guards_lease_leaves_login(const struct session *session, const char *present);
