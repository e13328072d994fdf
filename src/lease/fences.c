/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/fences.h"

#include "cgroup/guard.h"
#include "lease/lifecycle.h"

#include <string.h>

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

static bool is_guarded(struct session *session, const char *cgroup)
{
	char guard[CGROUP_PATH_SIZE];
	struct error ignored;

	EACH (written, session->config->guard)
		if (session->hierarchy.version == CGROUP_V2 &&
		    cgroup_locate(&session->hierarchy, *written, guard, &ignored) == 0 &&
		    cgroup_is_within(cgroup, guard))
			return true;
	return false;
}

int fences_plan(struct session *session, int64_t token, const struct lease_cgroup *cgroup,
		struct fence *ret)
{
	*ret = (struct fence){ .foreign = cgroup->origin == CGROUP_OF_EXECUTOR,
			       .guarded = is_guarded(session, cgroup->ref.path) };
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

/* ---- Guards ---- */

struct guard_plan {
	struct guard_rule *items;
	size_t count;
	struct cgroup_ref **holders; /* by board */
	size_t board_count;
};

static void guard_plan_done(struct guard_plan *plan)
{
	for (size_t i = 0; plan->holders && i < plan->board_count; i++)
		free(plan->holders[i]);
	free(plan->holders);
	free(plan->items);
}

static int find_holders(struct session *session, const struct board *board,
			const struct lease *pending, struct cgroup_ref **ret, size_t *count)
{
	CLEANUP(lease_done) struct lease stored = { 0 };
	const struct lease *lease = pending && pending->token == board->lease ? pending : &stored;

	if (!board->lease || board->phase != LEASE_RUNNING)
		return 0;
	if (lease == &stored && store_load_lease(session->store, board->container, board->lease,
						 &stored, session->err) < 0)
		return -1;
	EACH (cgroup, lease->cgroups) {
		if (!cgroup->ref.inode)
			continue;

		struct cgroup_ref *holder = APPEND(*ret, *count);

		if (!holder)
			return error_oom(session->err);
		*holder = cgroup->ref;
	}
	return 0;
}

static int add_rule(struct session *session, struct guard_plan *plan, struct guard_rule rule)
{
	EACH (earlier, *plan) {
		if (device_equal(&earlier->device, &rule.device)) {
			earlier->holder_count = 0;
			earlier->open_to_root &= rule.open_to_root;
			return 0;
		}
	}

	struct guard_rule *added = APPEND(plan->items, plan->count);

	if (!added)
		return error_oom(session->err);
	*added = rule;
	return 0;
}

static int plan_guard(struct session *session, const struct lease *pending, struct guard_plan *plan)
{
	plan->board_count = session->boards.count;
	plan->holders = calloc(plan->board_count + 1, sizeof(struct cgroup_ref *));
	if (!plan->holders)
		return error_oom(session->err);
	for (size_t i = 0; i < plan->board_count; i++) {
		const struct board *board = &session->boards.items[i];
		size_t holder_count = 0;

		if (find_holders(session, board, pending, &plan->holders[i], &holder_count) < 0)
			return -1;
		for (size_t j = 0; j < board->hardware.node_count; j++) {
			const struct node *node = &board->hardware.nodes[j];
			struct guard_rule rule = { node->device, plan->holders[i],
						   board_opens(board, node) ? holder_count : 0,
						   board->drained && !board->lease };

			if (node->role != FPGALEASE_NODE_SHARED &&
			    add_rule(session, plan, rule) < 0)
				return -1;
		}
	}
	return 0;
}

static bool has_line(const char *lines, const char *line)
{
	size_t length = strlen(line);

	for (const char *at = lines; *at; at = strchr(at, '\n') + 1)
		if (strncmp(at, line, length) == 0 && at[length] == '\n')
			return true;
	return false;
}

/* Removes the guards on record that `keep` lacks, and records `keep`. */
static int drop_guards(struct session *session, const struct guard *guard, const char *keep)
{
	char lines[sizeof(session->node.guards)];

	if (text_equal(keep, session->node.guards))
		return 0;
	TEXT_COPY(lines, session->node.guards);
	for (char *rest = lines, *dir; (dir = strsep(&rest, "\n"));)
		if (*dir && !has_line(keep, dir) && access(dir, F_OK) == 0 &&
		    guard_remove(dir, guard, session->err) < 0)
			return -1;
	TEXT_COPY(session->node.guards, keep);
	store_save_node(session->store, &session->node);
	return 0;
}

static int set_guards(struct session *session, const struct lease *pending,
		      const struct device_list *retired, bool remove)
{
	CLEANUP(guard_plan_done) struct guard_plan plan = { 0 };
	char lines[sizeof(session->node.guards)] = "", dir[CGROUP_PATH_SIZE];
	bool complete;

	if (session->config->guard.count == 0 && !*session->node.guards)
		return 0;
	if (plan_guard(session, pending, &plan) < 0)
		return -1;

	struct guard guard = { plan.items, plan.count,
			       retired ? *retired : (struct device_list){ 0 },
			       vendor_cgroup(session->vendor) };

	EACH (written, session->config->guard) {
		if (cgroup_locate(&session->hierarchy, *written, dir, session->err) < 0)
			return -1;
		if (access(dir, F_OK) < 0)
			continue;
		if (remove ? !has_line(session->node.guards, dir) &&
				     guard_remove(dir, &guard, session->err) < 0
			   : cgroup_create(guard.vendor_cgroup, session->err) < 0 ||
				     guard_apply(dir, &guard, &complete, session->err) < 0)
			return -1;
		if (!remove && strlen(lines) + strlen(dir) + 2 <= sizeof(lines))
			TEXT_APPEND(lines, "%s\n", dir);
	}
	return drop_guards(session, &guard, lines);
}

int fences_guard(struct session *session, const struct lease *pending)
{
	return set_guards(session, pending, NULL, false);
}

int fences_remove_guards(struct session *session)
{
	return set_guards(session, NULL, NULL, true);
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
	if (set_guards(session, NULL, &retired, false) < 0)
		failed = note_failure(session);
	EACH (lease, leases)
		if (lease->state >= LEASE_RUNNING && apply_all(session, lease, &retired) < 0)
			failed = note_failure(session);
	return failed;
}
