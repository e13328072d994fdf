/* SPDX-License-Identifier: Apache-2.0 */
/* Makes fences equal to what the store says. All but the last function need a transaction. */
#pragma once

#include "fence/fence.h"
#include "node/session.h"

void device_list_done(struct device_list *list);
void fence_done(struct fence *fence);

/* Every managed node's number, sorted. */
int fences_list_managed(struct session *session, struct device_list *ret);
/* The fence that opens the boards of these leases and no others. Release it with fence_done(). */
int fence_plan(struct session *session, const struct token_list *leases,
	       const struct lease_cgroup *cgroup, struct fence *ret);
/* The one that the cgroup should have: it opens the boards of all its running leases. */
int fence_expected(struct session *session, const struct lease_cgroup *cgroup, struct fence *ret);

/* Applies the expected fence. In a write transaction, so that an older one cannot overwrite it. */
int fence_sync(struct session *session, const struct lease_cgroup *cgroup);
/* The same for each of the lease's cgroups that is still there. */
int fences_sync_lease(struct session *session, const struct lease *lease);
/*
 * The guards, and every live lease. `before` is what was managed until now. A fence that fails goes
 * to session->fence_failure and does not stop the others; the result is then 1.
 */
int fences_sync_all(struct session *session, const struct device_list *before);
/*
 * The same where the store has not changed, in case somebody has removed a fence. This one takes a
 * transaction for each lease, so that other calls are served in between.
 */
int fences_renew_one_by_one(struct session *session);
