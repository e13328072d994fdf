/* SPDX-License-Identifier: Apache-2.0 */
#include "node/fences.h"

#include "node/lifecycle.h"

void device_list_done(struct device_list *list)
{
	free(TAKE(list->items));
	list->count = 0;
}

void fence_done(struct fence *fence)
{
	device_list_done(&fence->closed);
	device_list_done(&fence->open);
}

static int by_number(const void *left, const void *right)
{
	const struct device *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind - b->kind;
	return a->major != b->major ? (int)a->major - (int)b->major : (int)a->minor - (int)b->minor;
}

static bool add(struct device_list *list, const struct device *device)
{
	struct device *added = APPEND(list->items, list->count);

	if (added)
		*added = *device;
	return added != NULL;
}

static bool has(const struct device_list *sorted, const struct device *device)
{
	return sorted->count &&
	       bsearch(device, sorted->items, sorted->count, sizeof(*device), by_number);
}

static void sort_unique(struct device_list *list)
{
	size_t kept = 0;

	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), by_number);
	EACH (device, *list)
		if (kept == 0 || !device_equal(device, &list->items[kept - 1]))
			list->items[kept++] = *device;
	list->count = kept;
}

/* The nodes that the holder of `token` may not open. One that two boards have is open to neither.
 */
static int list_closed(struct session *session, int64_t token, struct device_list *ret)
{
	EACH (board, session->boards) {
		for (size_t i = 0; i < board->hardware.node_count; i++) {
			const struct node *node = &board->hardware.nodes[i];

			if (node->role == FPGALEASE_NODE_SHARED ||
			    (token && board->lease == token && board_opens(board, node)))
				continue;
			if (!add(ret, &node->device))
				return error_oom(session->err);
		}
	}
	sort_unique(ret);
	return 0;
}

int fences_list_managed(struct session *session, struct device_list *ret)
{
	return list_closed(session, 0, ret);
}

int fences_plan(struct session *session, int64_t token, const struct lease_cgroup *cgroup,
		struct fence *ret)
{
	*ret = (struct fence){ .foreign = cgroup->origin == CGROUP_OF_EXECUTOR,
			       .guarded = session->hierarchy.version == CGROUP_V2 &&
					  fences_guard_covers(session, cgroup->ref.path) };
	if (list_closed(session, token, &ret->closed) < 0)
		return -1;
	EACH (board, session->boards) {
		for (size_t i = 0; token && board->lease == token && i < board->hardware.node_count;
		     i++) {
			const struct node *node = &board->hardware.nodes[i];

			if (node->role != FPGALEASE_NODE_SHARED &&
			    !has(&ret->closed, &node->device) && !add(&ret->open, &node->device))
				return error_oom(session->err);
		}
	}
	sort_unique(&ret->open);
	return 0;
}

/* A lease that is releasing must not shut the fence of a later lease in the same cgroup. */
static int is_taken_over(struct session *session, const struct lease *lease,
			 const struct lease_cgroup *cgroup)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (lease->state != LEASE_RELEASING || cgroup->origin != CGROUP_OF_EXECUTOR)
		return 0;
	if (store_load_leases_in(session->store, cgroup->ref.path, &leases, session->err) < 0)
		return -1;
	EACH (other, leases)
		if (other->token != lease->token && other->state == LEASE_RUNNING)
			return 1;
	return 0;
}

static int apply_one(struct session *session, const struct lease *lease,
		     const struct lease_cgroup *cgroup, const struct device_list *retired)
{
	CLEANUP(fence_done) struct fence fence = { 0 };
	int taken_over = is_taken_over(session, lease, cgroup);

	if (taken_over)
		return taken_over < 0 ? -1 : 0;
	if (fences_plan(session, lease->state == LEASE_RELEASING ? 0 : lease->token, cgroup,
			&fence) < 0)
		return -1;
	if (retired)
		fence.retired = *retired;
	return fence_apply(cgroup->ref.path, &fence, session->err);
}

static int apply_all(struct session *session, const struct lease *lease,
		     const struct device_list *retired)
{
	EACH (cgroup, lease->cgroups) {
		enum cgroup_state state = cgroup_state(&cgroup->ref);

		if (state == CGROUP_UNKNOWN)
			return error_set(
				session->err, FPGALEASE_FENCE,
				"cannot reach the cgroup %s of container %s from here; call "
				"from the namespaces in which it was started",
				cgroup->ref.path, lease->container);
		if (state != CGROUP_GONE && apply_one(session, lease, cgroup, retired) < 0 &&
		    cgroup_state(&cgroup->ref) != CGROUP_GONE)
			return error_prefix(session->err, "container %s", lease->container);
	}
	return 0;
}

int fences_apply(struct session *session, const struct lease *lease,
		 const struct lease_cgroup *only)
{
	return only ? apply_one(session, lease, only, NULL) : apply_all(session, lease, NULL);
}

static int note_failure(struct session *session)
{
	session_log(session, LOG_WARNING, "%s", session->err->message);
	if (!session->fence_failure.code)
		session->fence_failure = *session->err;
	return 1;
}

int fences_renew_all(struct session *session, const struct device_list *before)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	CLEANUP(device_list_done) struct device_list managed = { 0 };
	CLEANUP(device_list_done) struct device_list retired = { 0 };
	int failed = 0;

	if (fences_list_managed(session, &managed) < 0 ||
	    store_load_live_leases(session->store, &leases, session->err) < 0)
		return -1;
	EACH (device, *before)
		if (!has(&managed, device) && !add(&retired, device))
			return error_oom(session->err);
	if (fences_renew_guards(session, &retired) < 0)
		failed = note_failure(session);
	EACH (lease, leases)
		if (lease->state >= LEASE_RUNNING && apply_all(session, lease, &retired) < 0)
			failed = note_failure(session);
	return failed;
}
