/* SPDX-License-Identifier: Apache-2.0 */
#include "node/fences.h"

#include "node/boards.h"
#include "node/guards.h"

#define PAUSE_US 200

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

static bool is_held_by(const struct board *board, const struct token_list *leases)
{
	EACH (token, *leases)
		if (board->lease == *token)
			return true;
	return false;
}

/*
 * The nodes that those leases may not open. A node that two boards share is among them, unless the
 * leases hold both boards.
 */
static int list_closed(struct session *session, const struct token_list *leases,
		       struct device_list *ret)
{
	EACH (board, session->boards) {
		bool held = is_held_by(board, leases);

		for (size_t i = 0; i < board->hardware.node_count; i++) {
			const struct node *node = &board->hardware.nodes[i];

			if (node->role == FPGALEASE_NODE_SHARED ||
			    (held && board_opens(board, node)))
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
	return list_closed(session, &(struct token_list){ 0 }, ret);
}

int fence_plan(struct session *session, const struct token_list *leases,
	       const struct lease_cgroup *cgroup, struct fence *ret)
{
	*ret = (struct fence){ .foreign = cgroup->origin == CGROUP_OF_EXECUTOR,
			       .guarded = session->hierarchy.version == CGROUP_V2 &&
					  guards_cover(session, cgroup->ref.path) };
	if (list_closed(session, leases, &ret->closed) < 0)
		return -1;
	EACH (board, session->boards) {
		for (size_t i = 0; i < board->hardware.node_count && is_held_by(board, leases);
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

int fence_expected(struct session *session, const struct lease_cgroup *cgroup, struct fence *ret)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	CLEANUP(token_list_done) struct token_list running = { 0 };

	if (store_load_leases_in(session->store, &cgroup->ref, &leases, session->err) < 0)
		return -1;
	EACH (lease, leases) {
		if (lease->state != LEASE_RUNNING)
			continue;

		int64_t *token = APPEND(running.items, running.count);

		if (!token)
			return error_oom(session->err);
		*token = lease->token;
	}
	return fence_plan(session, &running, cgroup, ret);
}

/* `retired` are numbers that were a board's until now, and are opened again. */
static int sync_cgroup(struct session *session, const struct lease_cgroup *cgroup,
		       struct device_list retired)
{
	CLEANUP(fence_done) struct fence fence = { 0 };

	if (fence_expected(session, cgroup, &fence) < 0)
		return -1;
	fence.retired = retired;
	return fence_apply(cgroup->ref.path, &fence, session->err);
}

static int sync_lease(struct session *session, const struct lease *lease,
		      struct device_list retired)
{
	EACH (cgroup, lease->cgroups) {
		enum cgroup_state state = cgroup_state(&cgroup->ref);

		if (state == CGROUP_UNKNOWN)
			return error_raise(session->err, REASON_CGROUP,
					   "call from the namespaces in which it was started",
					   "cannot reach the cgroup %s of the lease %s from here",
					   cgroup->ref.path, lease->container);
		if (state != CGROUP_GONE && sync_cgroup(session, cgroup, retired) < 0 &&
		    cgroup_state(&cgroup->ref) != CGROUP_GONE)
			return error_prefix(session->err, "the lease %s", lease->container);
	}
	return 0;
}

int fence_sync(struct session *session, const struct lease_cgroup *cgroup)
{
	return sync_cgroup(session, cgroup, (struct device_list){ 0 });
}

int fences_sync_lease(struct session *session, const struct lease *lease)
{
	return sync_lease(session, lease, (struct device_list){ 0 });
}

static int note_failure(struct session *session)
{
	session_log(session, LOG_WARNING, "%s", session->err->message);
	if (!session->fence_failure.code)
		session->fence_failure = *session->err;
	return 1;
}

int fences_sync_all(struct session *session, const struct device_list *before)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };
	CLEANUP(device_list_done) struct device_list managed = { 0 };
	CLEANUP(device_list_done) struct device_list retired = { 0 };
	CLEANUP(lease_done) struct lease leftovers = { 0 };
	int failed = 0;

	if (fences_list_managed(session, &managed) < 0 ||
	    store_load_leftovers(session->store, &leftovers, session->err) < 0 ||
	    store_load_leases(session->store, LEASE_RUNNING, LEASE_RELEASING, &leases,
			      session->err) < 0)
		return -1;
	EACH (device, *before)
		if (!has(&managed, device) && !add(&retired, device))
			return error_oom(session->err);
	if (guards_sync(session, &retired) < 0)
		failed = note_failure(session);
	EACH (lease, leases)
		if (sync_lease(session, lease, retired) < 0)
			failed = note_failure(session);
	if (sync_lease(session, &leftovers, retired) < 0)
		failed = note_failure(session);
	return failed;
}

static int renew_lease(struct session *session, int64_t token)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	int gone = store_load_lease(session->store, token, &lease, session->err);

	if (gone == 0 && fences_sync_lease(session, &lease) < 0)
		note_failure(session);
	return gone < 0 ? -1 : 0;
}

int fences_renew_one_by_one(struct session *session)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	if (guards_sync(session, NULL) < 0)
		note_failure(session);
	if (session_end(session, 0) < 0 || session_read_live_leases(session, &leases) < 0)
		return -1;
	EACH (lease, leases) {
		if (lease->state < LEASE_RUNNING)
			continue;
		/* Pause, or this call would retake the lock before a waiting call wakes up. */
		usleep(PAUSE_US);
		if (session_begin(session, STORE_WRITE) < 0 ||
		    session_end(session, renew_lease(session, lease->token)) < 0)
			return -1;
	}
	return 0;
}
