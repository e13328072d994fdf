/* SPDX-License-Identifier: Apache-2.0 */
/* Turns who holds which board into fences and guards. All of it happens in a transaction. */
#pragma once

#include "fence/fence.h"
#include "node/session.h"

void device_list_done(struct device_list *list);
void fence_done(struct fence *fence);

/* Every managed node's number, sorted. */
int fences_list_managed(struct session *session, struct device_list *ret);
/* The fence that opens the boards of that token, and with 0 none. Release it with fence_done(). */
int fences_plan(struct session *session, int64_t token, const struct lease_cgroup *cgroup,
		struct fence *ret);

/*
 * Applies the guards. `pending` is a lease whose cgroups the store does not have yet, or NULL.
 * A guard that the file no longer has is removed.
 */
int fences_guard(struct session *session, const struct lease *pending);
int fences_renew_guards(struct session *session, const struct device_list *retired);
int fences_remove_guards(struct session *session);
/* Whether a guard in the file covers that cgroup. */
bool fences_guard_covers(const struct session *session, const char *cgroup);
/* Whether the store has it that a guard was put on that very directory. */
bool fences_guard_is_on_record(const struct session *session, const char *dir);

/* Fences one of the lease's cgroups, or with NULL all that are there: shut, once it is releasing.
 */
int fences_apply(struct session *session, const struct lease *lease,
		 const struct lease_cgroup *only);
/*
 * The guards, and every live lease. `before` is what was managed until now. A fence that fails
 * goes to session->fence_failure and does not stop the others; the result is then 1.
 */
int fences_renew_all(struct session *session, const struct device_list *before);
