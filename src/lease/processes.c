/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/processes.h"

#include "board/openers.h"
#include "node/leases.h"
#include "order/caller.h"

#define DYING_MS 10000
#define DYING_IN_PASSING_MS 1000

/* In a transaction. Returns 1 if another lease that has this cgroup is running. */
static int is_shared(struct session *session, const struct lease *lease,
		     const struct lease_cgroup *cgroup)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (store_load_leases_in(session->store, &cgroup->ref, &leases, session->err) < 0)
		return -1;
	EACH (other, leases)
		if (other->token != lease->token && other->state == LEASE_RUNNING &&
		    (cgroup->origin != CGROUP_OF_EXECUTOR || other->held || lease->held))
			return 1;
	return 0;
}

/* Whether the cgroup's processes go on, and keep the boards only while they have them open. */
static bool goes_on(struct session *session, const struct lease *lease,
		    const struct lease_cgroup *cgroup, bool in_passing)
{
	if (in_passing && cgroup_awaits_caller(&cgroup->ref) && !lease_is_overdue(lease))
		return true;
	/* Another lease must not be a way to keep a board past the limit, or against root's will.
	 */
	if (cgroup->origin != CGROUP_OF_EXECUTOR &&
	    (lease_is_overdue(lease) || (!in_passing && caller_uid(session) != lease->owner)) &&
	    openers_are_in(session, lease->token, cgroup->ref.path))
		return false;
	return session_begin(session, STORE_READ) == 0 &&
	       session_end(session, is_shared(session, lease, cgroup)) > 0;
}

/* Kills what is to be killed, and says whether what is left keeps the boards from others. */
static bool keeps_boards(struct session *session, const struct lease *lease,
			 const struct lease_cgroup *cgroup, bool in_passing)
{
	struct error why;

	if (cgroup_state(&cgroup->ref) == CGROUP_POPULATED &&
	    goes_on(session, lease, cgroup, in_passing))
		return openers_are_in(session, lease->token, cgroup->ref.path);
	if (cgroup->origin == CGROUP_OF_EXECUTOR)
		return lease_has_boards(session, lease->token) &&
		       cgroup_state(&cgroup->ref) >= CGROUP_POPULATED;

	int result =
		cgroup_destroy(&cgroup->ref, in_passing ? DYING_IN_PASSING_MS : DYING_MS, &why);

	if (result < 0)
		session_log(session, LOG_WARNING, "%s", why.message);
	return result < 0 ||
	       (result > 0 && openers_are_in(session, lease->token, cgroup->ref.path));
}

int processes_end(struct session *session, const struct lease *lease, bool in_passing,
		  bool fences_closed)
{
	struct error why_open = *session->err;
	bool left = false, any_cgroup = false;

	EACH (cgroup, lease->cgroups) {
		left |= keeps_boards(session, lease, cgroup, in_passing);
		any_cgroup |= cgroup_state(&cgroup->ref) != CGROUP_GONE;
	}
	*session->err = why_open;
	return any_cgroup && !fences_closed && lease_has_boards(session, lease->token) ? -1 : left;
}

bool processes_will_stay(struct session *session, const struct lease *lease)
{
	bool stay = false;

	EACH (cgroup, lease->cgroups) {
		enum cgroup_state state = cgroup_state(&cgroup->ref);

		if (state == CGROUP_POPULATED && goes_on(session, lease, cgroup, true))
			stay |= openers_are_in(session, lease->token, cgroup->ref.path);
		else if (state == CGROUP_POPULATED && cgroup->origin != CGROUP_OF_EXECUTOR)
			return false;
		else
			stay |= state >= CGROUP_POPULATED;
	}
	return stay;
}

int processes_record_leftovers(struct session *session, const struct lease *lease)
{
	CLEANUP(lease_done) struct lease leftovers = { 0 };

	if (store_load_leftovers(session->store, &leftovers, session->err) < 0)
		return -1;
	EACH (cgroup, leftovers.cgroups)
		if (cgroup_remove(&cgroup->ref))
			store_delete_cgroup(session->store, LEFTOVERS, cgroup->ref.path);
	EACH (cgroup, lease->cgroups)
		if (cgroup->origin != CGROUP_OF_EXECUTOR &&
		    cgroup_state(&cgroup->ref) != CGROUP_GONE)
			store_save_cgroup(session->store, LEFTOVERS, cgroup);
	return 0;
}
