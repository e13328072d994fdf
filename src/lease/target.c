/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/target.h"

#include "lease/holdings.h"
#include "lease/reclaim.h"
#include "lease/steps.h"
#include "node/fences.h"
#include "node/guards.h"
#include "node/idle.h"
#include "node/leases.h"
#include "node/reconcile.h"
#include "util/clock.h"

#include <inttypes.h>
#include <string.h>

#define MAX_CGROUPS 1024 /* of one lease */

static bool still_exists(const struct lease_cgroup *cgroup)
{
	return cgroup->ref.inode && cgroup_state(&cgroup->ref) != CGROUP_GONE;
}

static int use_known(struct target *target, const struct lease_cgroup *known)
{
	target->cgroup = *known;
	target->kind = TARGET_KNOWN;
	return 0;
}

static int use_path(struct task *task, const char *path, enum cgroup_origin origin)
{
	const struct lease_cgroup *known = lease_find_cgroup(&task->lease, path);

	if (known && still_exists(known))
		return use_known(&task->target, known);
	task->target.cgroup = (struct lease_cgroup){ .origin = origin };
	task->target.kind = TARGET_NEW;
	return cgroup_identify(path, &task->target.cgroup.ref, task->session->err);
}

/* The token keeps the name apart from those of earlier leases, and of other configuration files. */
static int use_new_child(struct task *task, const char *parent, enum cgroup_origin origin)
{
	char path[CGROUP_PATH_SIZE];
	uint32_t tokens = (uint32_t)task->lease.token;

	EACH (token, task->target.also_of)
		tokens ^= (uint32_t)*token;
	if (!TEXT_FORMAT(path, "%s/fpgalease-%.200s-%08" PRIx32, parent, task->lease.container,
			 tokens))
		return error_raise(task->session->err, REASON_CGROUP, "start the job higher up",
				   "a cgroup beneath %s would have too long a path", parent);
	return use_path(task, path, origin);
}

/*
 * Locks another lease that is about to get the new cgroup too. A call at work on that lease would
 * not notice the change.
 */
static int lock_other_lease(struct task *task, const struct lease *other)
{
	struct session *session = task->session;
	int64_t *token = APPEND(task->target.also_of.items, task->target.also_of.count);

	if (!token)
		return error_oom(session->err);
	*token = other->token;
	for (int tries = 0; !lock_try(session->locks, LOCK_CONTAINER, other->container, false);
	     tries++) {
		if (tries == 200)
			return error_raise(session->err, REASON_IN_USE, "try again",
					   "another call is at work on the lease %s",
					   other->container);
		clock_sleep_ms(10);
	}
	return 0;
}

/*
 * A cgroup can open no more than its parent can. So a process whose cgroup we made for it moves to
 * a sibling, if that cgroup is left over from an ended lease, or if the process joins one more
 * lease of the same owner. Returns 1 in those cases.
 */
static int may_move_to_sibling(struct task *task, const char *present)
{
	CLEANUP(lease_list_done) struct lease_list others = { 0 };
	CLEANUP(lease_done) struct lease leftovers = { 0 };
	struct session *session = task->session;
	struct cgroup_ref ref;

	if (cgroup_identify(present, &ref, session->err) < 0 ||
	    session_begin(session, STORE_READ) < 0 ||
	    session_end(session, store_load_leftovers(session->store, &leftovers, session->err) < 0
					 ? -1
					 : store_load_leases_in(session->store, &ref, &others,
								session->err)) < 0)
		return -1;
	if (others.count == 0)
		return lease_find_cgroup(&leftovers, present) != NULL;
	EACH (other, others)
		if (!task->target.shared || other->owner != task->lease.owner ||
		    lease_find_cgroup(other, present)->origin != CGROUP_FOR_PROCESS)
			return 0;
	EACH (other, others)
		if (lock_other_lease(task, other) < 0)
			return -1;
	return 1;
}

static int choose_for_process(struct task *task, bool entering)
{
	struct session *session = task->session;
	char present[CGROUP_PATH_SIZE];

	if (cgroup_of_process(&session->hierarchy, task->order->process.pid, present,
			      session->err) < 0)
		return -1;
	EACH (cgroup, task->lease.cgroups)
		if (cgroup_is_within(present, cgroup->ref.path) && cgroup->ref.inode &&
		    (cgroup->origin != CGROUP_OF_EXECUTOR || entering) &&
		    cgroup_state(&cgroup->ref) == CGROUP_POPULATED)
			return use_known(&task->target, cgroup);
	task->target.joining = true;

	int to_sibling = may_move_to_sibling(task, present);

	if (to_sibling < 0)
		return -1;
	if (to_sibling)
		*strrchr(present, '/') = '\0';
	else if (guards_lease_leaves_login(session, present) &&
		 cgroup_locate(&session->hierarchy, session->config->cgroup_parent, present,
			       session->err) < 0)
		return -1;
	return use_new_child(task, present, CGROUP_FOR_PROCESS);
}

/* In a transaction. An executor that gives two containers one cgroup has made a mistake. */
static int check_vacant(struct task *task)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	struct session *session = task->session;
	const struct cgroup_ref *ref = &task->target.cgroup.ref;

	if (task->target.cgroup.origin != CGROUP_OF_EXECUTOR || task->target.shared)
		return 0;
	if (store_load_leases_in(session->store, ref, &leases, session->err) < 0)
		return -1;
	EACH (other, leases) {
		const struct lease_cgroup *theirs = lease_find_cgroup(other, ref->path);

		if (other->token == task->lease.token || other->held || !theirs ||
		    theirs->ref.inode != ref->inode)
			continue;
		if (other->state != LEASE_RELEASING || theirs->origin != CGROUP_OF_EXECUTOR)
			return error_raise(session->err, REASON_CONFLICT,
					   "give each job a cgroup of its own",
					   "the cgroup %s is fenced for the lease %s", ref->path,
					   other->container);
	}
	return 0;
}

static int choose_executors(struct task *task)
{
	struct session *session = task->session;
	char path[CGROUP_PATH_SIZE];

	if (cgroup_resolve(task->order->cgroup, path, session->err) < 0 ||
	    use_path(task, path, CGROUP_OF_EXECUTOR) < 0 ||
	    reclaim_in_cgroup(session, &task->target.cgroup.ref) < 0 ||
	    session_begin(session, STORE_READ) < 0)
		return -1;
	return session_end(session, check_vacant(task));
}

int target_choose(struct task *task, bool entering)
{
	struct session *session = task->session;
	const struct lease_cgroup_list *cgroups = &task->lease.cgroups;
	char parent[CGROUP_PATH_SIZE];

	if (task->order->process.pid)
		return choose_for_process(task, entering);
	if (task->order->cgroup)
		return choose_executors(task);
	for (size_t i = cgroups->count; i-- > 0;)
		if (still_exists(&cgroups->items[i]))
			return use_known(&task->target, &cgroups->items[i]);
	if (cgroup_locate(&session->hierarchy, session->config->cgroup_parent, parent,
			  session->err) < 0)
		return -1;
	return use_new_child(task, parent, CGROUP_FOR_EXECUTOR);
}

static bool is_ours_to_make(const struct target *target)
{
	return target->kind == TARGET_NEW && target->cgroup.origin != CGROUP_OF_EXECUTOR;
}

/*
 * The cgroup is recorded before it is made or fenced, so that it is found after a crash. An
 * executor's cgroup is recorded here only if the lease is running already. For a lease that starts
 * now, the recovery file written at the commit serves that purpose.
 */
static int record_in_advance(struct task *task)
{
	struct target *target = &task->target;

	if (target->kind != TARGET_NEW || (!is_ours_to_make(target) && !task->lease.started_at))
		return 0;
	if (check_vacant(task) < 0)
		return -1;
	target->fenced = !is_ours_to_make(target);
	store_save_cgroup(task->session->store, task->lease.token, &target->cgroup);
	return 0;
}

static bool will_load(const struct task *task)
{
	EACH (holding, task->lease.holdings) {
		const struct board *board = session_board(task->session, holding->board);

		if (board && holding_image(task->session, holding) &&
		    !holding_needs_no_load(task, board, holding))
			return true;
	}
	return false;
}

int lease_make_cgroup(struct task *task)
{
	CLEANUP(fence_done) struct fence fence = { 0 };
	struct session *session = task->session;
	struct lease_cgroup *cgroup = &task->target.cgroup;
	char path[CGROUP_PATH_SIZE];

	task->done.cgroup_made = true;
	if (reconcile_begin(session, STORE_WRITE) < 0 ||
	    session_end(session, record_in_advance(task)) < 0)
		return -1;
	TEXT_COPY(path, cgroup->ref.path);
	if (is_ours_to_make(&task->target) &&
	    (cgroup_create(path, session->err) < 0 ||
	     cgroup_identify(path, &cgroup->ref, session->err) < 0))
		return -1;
	/* A cgroup that cannot be fenced should be refused before the seconds that a load takes. */
	if (task->target.kind != TARGET_NEW || !will_load(task))
		return 0;
	if (fence_plan(session, &(struct token_list){ &task->lease.token, 1 }, cgroup, &fence) < 0)
		return -1;
	return fence_check(path, &fence, session->err);
}

static int add_to_other_lease(struct task *task, int64_t token)
{
	CLEANUP(lease_done) struct lease other = { 0 };
	struct session *session = task->session;
	int gone = store_load_lease(session->store, token, &other, session->err);

	if (gone || !lease_is_live(&other))
		return gone < 0 ? -1 : 0;
	store_save_cgroup(session->store, token, &task->target.cgroup);
	if (store_load_lease(session->store, token, &other, session->err) < 0)
		return -1;
	return other.holdings.count ? lease_record_holder(session, &other) : 0;
}

/* It becomes the lease's latest cgroup, and those that are gone are forgotten. */
int target_add_to_lease(struct task *task)
{
	struct session *session = task->session;
	struct lease *lease = &task->lease;
	struct lease_cgroup *target = &task->target.cgroup;
	size_t kept = 0;

	if (task->target.kind == TARGET_NONE)
		return 0;
	if (cgroup_state(&target->ref) == CGROUP_GONE)
		return error_raise(session->err, REASON_CGROUP, "start the job again",
				   "the cgroup %s was removed before it could be fenced",
				   target->ref.path);
	if (check_vacant(task) < 0)
		return -1;
	target->position = 0;
	EACH (cgroup, lease->cgroups) {
		if (cgroup->position >= target->position)
			target->position = cgroup->position + 1;
		if (text_equal(cgroup->ref.path, target->ref.path) ||
		    cgroup_state(&cgroup->ref) == CGROUP_GONE)
			store_delete_cgroup(session->store, lease->token, cgroup->ref.path);
		else
			lease->cgroups.items[kept++] = *cgroup;
	}
	lease->cgroups.count = kept;
	if (kept >= MAX_CGROUPS)
		return error_raise(session->err, REASON_UNSUPPORTED, "take a new lease",
				   "the lease %s has %d cgroups already", lease->container,
				   MAX_CGROUPS);

	struct lease_cgroup *added = APPEND(lease->cgroups.items, lease->cgroups.count);

	if (!added)
		return error_oom(session->err);
	*added = *target;
	lease->unfenced = false;
	store_save_cgroup(session->store, lease->token, added);
	EACH (token, task->target.also_of)
		if (add_to_other_lease(task, *token) < 0)
			return -1;
	return 0;
}

int target_fence(struct task *task)
{
	const struct lease_cgroup *cgroup = &task->target.cgroup;

	if (task->target.kind == TARGET_NONE)
		return 0;
	task->target.fenced = true;
	if (fence_sync(task->session, cgroup) < 0)
		return -1;
	/* So that a cgroup which is never used counts as idle from now on. */
	if (cgroup->origin != CGROUP_FOR_PROCESS)
		idle_time_ms(&cgroup->ref, cgroup_state(&cgroup->ref));
	return 0;
}

int target_join(struct task *task)
{
	const struct process *process = &task->order->process;
	bool self = process->pid == getpid();

	if (!task->target.joining)
		return 0;
	if (!self && !process_is_alive(process))
		return error_raise(task->session->err, REASON_PROCESS_GONE, "start the job again",
				   "process %d ended before it could be fenced", process->pid);
	return cgroup_join(task->target.cgroup.ref.path, self ? 0 : process->pid,
			   task->session->err);
}

/* Takes an executor's cgroup out of the lease, and closes the lease's boards to it. */
static void take_back_fence(struct task *task)
{
	CLEANUP(fence_done) struct fence shut = { 0 };
	struct session *session = task->session;
	struct lease *lease = &task->lease;
	const struct lease_cgroup *cgroup = &task->target.cgroup;
	struct lease_cgroup *added = lease_find_cgroup(lease, cgroup->ref.path);

	if (added)
		*added = lease->cgroups.items[--lease->cgroups.count];
	if (session_begin(session, STORE_WRITE) == 0) {
		store_delete_cgroup(session->store, lease->token, cgroup->ref.path);
		if (added && lease->holdings.count)
			lease_record_holder(session, lease);

		bool synced = fence_sync(session, cgroup) == 0;

		session_end(session, 0);
		if (synced)
			return;
	}
	/* Where the store cannot say what the fence should be, it closes every board. */
	if (fence_plan(session, &(struct token_list){ 0 }, cgroup, &shut) == 0)
		fence_apply(cgroup->ref.path, &shut, session->err);
}

void target_undo(struct task *task)
{
	if (is_ours_to_make(&task->target))
		cgroup_remove(&task->target.cgroup.ref);
	else if (task->target.kind == TARGET_NEW && task->target.fenced)
		take_back_fence(task);
}
