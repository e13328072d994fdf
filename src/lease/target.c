/* SPDX-License-Identifier: Apache-2.0 */
/* The cgroup that a call puts the fence on. */
#include "lease/release.h"
#include "lease/start.h"
#include "node/fences.h"
#include "node/guards.h"
#include "node/idle.h"
#include "node/lifecycle.h"

#include <inttypes.h>
#include <string.h>

#define MAX_CGROUPS 1024 /* of one lease */

static void aim_at_known(struct start *start, const struct lease_cgroup *known)
{
	start->target = *known;
	start->targeting = TARGET_KNOWN;
}

static int aim_at(struct start *start, const char *path, enum cgroup_origin origin)
{
	const struct lease_cgroup *known = lease_find_cgroup(&start->lease, path);

	if (known && known->ref.inode && cgroup_state(&known->ref) != CGROUP_GONE) {
		aim_at_known(start, known);
		return 0;
	}
	start->target = (struct lease_cgroup){ .origin = origin, .lease = start->lease.token };
	start->targeting = TARGET_NEW;
	return cgroup_identify(path, &start->target.ref, start->session->err);
}

/* The token keeps a name from meeting the cgroup of an earlier lease, or of another instance. */
static int aim_beneath(struct start *start, const char *parent, enum cgroup_origin origin)
{
	char path[CGROUP_PATH_SIZE];

	if (!TEXT_FORMAT(path, "%s/fpgalease-%.200s-%08" PRIx32, parent, start->lease.container,
			 (uint32_t)start->lease.token))
		return error_set(start->session->err, FPGALEASE_FENCE,
				 "a cgroup beneath %s would have too long a path; start the "
				 "container higher up",
				 parent);
	return aim_at(start, path, origin);
}

static int aim_at_process(struct start *start)
{
	struct session *session = start->session;
	char present[CGROUP_PATH_SIZE];

	if (cgroup_of_process(&session->hierarchy, start->order->process.pid, present,
			      session->err) < 0)
		return -1;
	EACH (cgroup, start->lease.cgroups) {
		if (cgroup_is_within(present, cgroup->ref.path) && cgroup->ref.inode &&
		    (cgroup->origin != CGROUP_OF_EXECUTOR || start->goal == GOAL_ENTER) &&
		    cgroup_state(&cgroup->ref) == CGROUP_POPULATED) {
			aim_at_known(start, cgroup);
			return 0;
		}
	}
	start->joining = true;
	if (guards_lease_leaves_login(session, present) &&
	    cgroup_locate(&session->hierarchy, session->config->cgroup_parent, present,
			  session->err) < 0)
		return -1;
	return aim_beneath(start, present, CGROUP_FOR_PROCESS);
}

/*
 * A cgroup has one fence, so it cannot serve two containers. With `reclaim`, outside a transaction,
 * it ends those of its leases that are dead.
 */
static int check_vacant(struct start *start, bool reclaim)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	struct session *session = start->session;
	const struct cgroup_ref *ref = &start->target.ref;

	if (reclaim && session_begin(session, STORE_READ) < 0)
		return -1;

	int result = store_load_leases_in(session->store, ref->path, &leases, session->err);

	if ((reclaim ? session_end(session, result) : result) < 0)
		return -1;
	EACH (other, leases) {
		const struct lease_cgroup *theirs = lease_find_cgroup(other, ref->path);

		if (other->token == start->lease.token || !theirs ||
		    theirs->ref.inode != ref->inode ||
		    (reclaim &&
		     release_reclaim(session, other->container, other->token, RECLAIM_DEAD)))
			continue;
		if (other->state != LEASE_RELEASING || theirs->origin != CGROUP_OF_EXECUTOR)
			return error_set(
				session->err, FPGALEASE_REFUSED,
				"the cgroup %s is fenced for container %s; give each container "
				"a cgroup of its own",
				ref->path, other->container);
	}
	return 0;
}

int target_choose(struct start *start)
{
	struct session *session = start->session;
	const struct order *order = start->order;
	char path[CGROUP_PATH_SIZE];

	if (order->fence_later || (start->goal != GOAL_START && start->goal != GOAL_ENTER))
		return 0;
	if (order->process.pid)
		return aim_at_process(start);
	if (order->cgroup) {
		if (cgroup_resolve(order->cgroup, path, session->err) < 0 ||
		    aim_at(start, path, CGROUP_OF_EXECUTOR) < 0)
			return -1;
		return check_vacant(start, true);
	}
	for (size_t i = start->lease.cgroups.count; i-- > 0;) {
		const struct lease_cgroup *latest = &start->lease.cgroups.items[i];

		if (latest->ref.inode && cgroup_state(&latest->ref) != CGROUP_GONE) {
			aim_at_known(start, latest);
			return 0;
		}
	}
	if (cgroup_locate(&session->hierarchy, session->config->cgroup_parent, path, session->err) <
	    0)
		return -1;
	return aim_beneath(start, path, CGROUP_FOR_EXECUTOR);
}

static bool is_ours_and_new(const struct start *start)
{
	return start->targeting == TARGET_NEW && start->target.origin != CGROUP_OF_EXECUTOR;
}

int target_record(struct start *start)
{
	/* A lease that starts in this call has its second record to tell of the executor's. */
	if (start->targeting == TARGET_NEW && !is_ours_and_new(start) && start->lease.started_at) {
		if (check_vacant(start, false) < 0)
			return -1;
		start->fenced = true;
	}
	if (is_ours_and_new(start) || start->fenced)
		store_save_cgroup(start->session->store, &start->target);
	return 0;
}

static bool will_program(const struct start *start)
{
	EACH (slot, start->slots) {
		const struct board *board = session_board(start->session, slot->board);

		if (slot->supply && board && !placement_would_skip(start, board, slot))
			return true;
	}
	return false;
}

int target_prepare(struct start *start)
{
	CLEANUP(fence_done) struct fence fence = { 0 };
	struct session *session = start->session;
	char path[CGROUP_PATH_SIZE];

	if (start->targeting != TARGET_NEW)
		return 0;
	TEXT_COPY(path, start->target.ref.path);
	if (is_ours_and_new(start) && (cgroup_create(path, session->err) < 0 ||
				       cgroup_identify(path, &start->target.ref, session->err) < 0))
		return -1;
	/* Applying the fence makes the same refusals, so asking first pays only before a load. */
	if (!will_program(start))
		return 0;
	if (fences_plan(session, start->lease.token, &start->target, &fence) < 0)
		return -1;
	return fence_check(path, &fence, session->err);
}

/* Makes the target the lease's latest cgroup, and forgets those that are gone. */
static int add_to_lease(struct start *start)
{
	struct session *session = start->session;
	struct lease_cgroup_list *cgroups = &start->lease.cgroups;
	size_t kept = 0;

	start->target.position = 0;
	EACH (cgroup, *cgroups) {
		if (cgroup->position >= start->target.position)
			start->target.position = cgroup->position + 1;
		if (text_equal(cgroup->ref.path, start->target.ref.path) ||
		    cgroup_state(&cgroup->ref) == CGROUP_GONE)
			store_delete_cgroup(session->store, cgroup);
		else
			cgroups->items[kept++] = *cgroup;
	}
	cgroups->count = kept;
	if (kept >= MAX_CGROUPS)
		return error_set(session->err, FPGALEASE_REFUSED,
				 "container %s has %d cgroups already; start a new container",
				 start->lease.container, MAX_CGROUPS);

	struct lease_cgroup *added = APPEND(cgroups->items, cgroups->count);

	if (!added)
		return error_oom(session->err);
	*added = start->target;
	store_save_cgroup(session->store, added);
	return 0;
}

int target_fence(struct start *start)
{
	struct session *session = start->session;

	if (start->targeting != TARGET_NONE) {
		if (cgroup_state(&start->target.ref) == CGROUP_GONE)
			return error_set(
				session->err, FPGALEASE_FENCE,
				"the cgroup %s was removed before it could be fenced; start "
				"the container again",
				start->target.ref.path);
		if ((start->target.origin == CGROUP_OF_EXECUTOR &&
		     check_vacant(start, false) < 0) ||
		    add_to_lease(start) < 0)
			return -1;
		start->lease.unfenced = false;
	}
	if (start->slots.count && lease_record_holder(session, &start->lease) < 0)
		return -1;
	if (fences_guard(session, &start->lease) < 0)
		return -1;
	if (start->goal == GOAL_REACQUIRE)
		return fences_apply(session, &start->lease, NULL);
	if (start->targeting == TARGET_NONE)
		return 0;
	start->fenced = true;
	if (fences_apply(session, &start->lease, &start->target) < 0)
		return -1;
	/* So that a cgroup which is never used counts as idle from now on. */
	if (start->target.origin != CGROUP_FOR_PROCESS)
		idle_time_ms(&start->target.ref, cgroup_state(&start->target.ref));
	return 0;
}

int target_join(struct start *start)
{
	const struct process *process = &start->order->process;
	bool self = process->pid == getpid();

	if (!start->joining)
		return 0;
	if (!self && !process_is_alive(process))
		return error_set(
			start->session->err, FPGALEASE_FENCE,
			"process %d ended before it could be fenced; start the container again",
			process->pid);
	return cgroup_join(start->target.ref.path, self ? 0 : process->pid, start->session->err);
}

void target_undo(struct start *start)
{
	CLEANUP(fence_done) struct fence shut = { 0 };
	struct session *session = start->session;

	if (is_ours_and_new(start))
		cgroup_remove(&start->target.ref);
	if (is_ours_and_new(start) || start->targeting != TARGET_NEW || !start->fenced)
		return;

	/* Under the write lock if it can be had, so that no renewal opens the fence again. */
	bool locked = session_begin(session, STORE_WRITE) == 0;

	if (fences_plan(session, 0, &start->target, &shut) == 0)
		fence_apply(start->target.ref.path, &shut, session->err);
	if (!locked)
		return;

	struct lease_cgroup_list *cgroups = &start->lease.cgroups;
	struct lease_cgroup *added = lease_find_cgroup(&start->lease, start->target.ref.path);

	if (added)
		*added = cgroups->items[--cgroups->count];
	if (added && start->slots.count)
		lease_record_holder(session, &start->lease);
	store_delete_cgroup(session->store, &start->target);
	session_end(session, 0);
}
