/* SPDX-License-Identifier: Apache-2.0 */
#include "node/guards.h"

#include "fence/denials.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "paths.h"
#include "util/file.h"

#include <string.h>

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

static int find_holders(struct session *session, const struct board *board, struct cgroup_ref **ret,
			size_t *count)
{
	CLEANUP(lease_done) struct lease lease = { 0 };

	if (board->lease_state != LEASE_RUNNING)
		return 0;
	if (store_load_lease(session->store, board->lease, &lease, session->err) < 0)
		return -1;
	EACH (cgroup, lease.cgroups) {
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

static int plan_guard(struct session *session, struct guard_plan *plan)
{
	plan->board_count = session->boards.count;
	plan->holders = calloc(plan->board_count + 1, sizeof(struct cgroup_ref *));
	if (!plan->holders)
		return error_oom(session->err);
	for (size_t i = 0; i < plan->board_count; i++) {
		const struct board *board = &session->boards.items[i];
		size_t holder_count = 0;

		if (find_holders(session, board, &plan->holders[i], &holder_count) < 0)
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

static const char *guard_named(const struct session *session, size_t index)
{
	return config_guard(session->config, session->hierarchy.version, index);
}

static bool has_line(const char *lines, const char *line)
{
	size_t length = strlen(line);

	for (const char *at = lines; (at = strstr(at, line)); at++)
		if ((at == lines || at[-1] == '\n') && at[length] == '\n')
			return true;
	return false;
}

bool guard_is_on_record(const struct session *session, const char *dir)
{
	return has_line(session->node.guards, dir);
}

bool guards_list(const struct session *session, struct text_list *ret)
{
	char lines[sizeof(session->node.guards)];

	TEXT_COPY(lines, session->node.guards);
	/* A cgroup that has been made anew has lost its guard, which only root can see. */
	for (char *rest = lines, *dir; (dir = strsep(&rest, "\n"));)
		if ((session->read_only ? access(dir, F_OK) == 0 : *dir && guard_is_present(dir)) &&
		    !text_list_add(ret, dir))
			return false;
	return true;
}

bool guards_cover(const struct session *session, const char *cgroup)
{
	char dir[CGROUP_PATH_SIZE];
	const char *written;
	struct error ignored;

	for (size_t i = 0; (written = guard_named(session, i)); i++)
		if (cgroup_locate(&session->hierarchy, written, dir, &ignored) == 0 &&
		    cgroup_is_within(cgroup, dir))
			return true;
	return false;
}

bool guards_lease_leaves_login(const struct session *session, const char *present)
{
	AUTO_CGROUP_DIR struct cgroup_dir dir = CGROUP_DIR_NONE;
	char logins[CGROUP_PATH_SIZE], hierarchies[16384];
	struct error ignored;

	if (session->hierarchy.version != CGROUP_V1 ||
	    cgroup_locate(&session->hierarchy, LOGIN_CGROUP, logins, &ignored) < 0 ||
	    !cgroup_is_within(present, logins) || !guards_cover(session, present) ||
	    guards_cover(session, vendor_cgroup(session->vendor)))
		return false;
	/* Limits on CPU and memory stay only if devices has a hierarchy to itself. */
	return file_read_small("/proc/self/cgroup", hierarchies, sizeof(hierarchies)) > 0 &&
	       strstr(hierarchies, ":devices:/") && cgroup_dir_open(present, &dir) == 0 &&
	       denials_are_all_a_guards(&dir);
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

int guards_auto_is_skipped(const struct session *session, const char *dir,
			   const struct guard *guard, struct error *err)
{
	/* A cgroup has one guard, and a trial with --config must not displace the node's own. */
	if (!guard_is_on_record(session, dir) &&
	    !text_equal(session->config->path, DEFAULT_CONFIG) && guard_is_foreign(dir, guard)) {
		error_record(err, REASON_GUARD, "run fpgalease teardown with that file",
			     "the cgroup %s has the guard of another configuration file", dir);
		return 1;
	}
	return guard_is_impossible(dir, guard, err);
}

/*
 * A guard above the vendor tools' cgroup knows it by its id, so it must not be removed when the
 * last tool ends. An empty child keeps it there.
 */
static int keep_vendor_cgroup(struct session *session, bool keep)
{
	char child[CGROUP_PATH_SIZE];

	TEXT_FORMAT(child, "%s/guarded", vendor_cgroup(session->vendor));
	if (keep)
		return cgroup_create(child, session->err);
	rmdir(child);
	return 0;
}

static int apply_guard(struct session *session, const char *dir, const struct guard *guard)
{
	if (cgroup_is_within(guard->vendor_cgroup, dir) && keep_vendor_cgroup(session, true) < 0)
		return -1;
	return guard_apply(dir, guard, session->err);
}

/* A call whose file has been superseded must neither add nor remove a guard. */
static int renew_recorded(struct session *session, const struct guard *guard)
{
	char lines[sizeof(session->node.guards)];

	TEXT_COPY(lines, session->node.guards);
	for (char *rest = lines, *dir; (dir = strsep(&rest, "\n"));)
		if (*dir && access(dir, F_OK) == 0 && apply_guard(session, dir, guard) < 0)
			return -1;
	return 0;
}

static int set_guards(struct session *session, const struct device_list *retired, bool remove)
{
	CLEANUP(guard_plan_done) struct guard_plan plan = { 0 };
	char lines[sizeof(session->node.guards)] = "", dir[CGROUP_PATH_SIZE];
	const struct config *config = session->config;
	const char *written;

	if (!guard_named(session, 0) && !*session->node.guards)
		return 0;
	if (plan_guard(session, &plan) < 0)
		return -1;

	struct guard guard = { plan.items, plan.count,
			       retired ? *retired : (struct device_list){ 0 },
			       vendor_cgroup(session->vendor) };

	if (!remove && session_config_is_outdated(session))
		return renew_recorded(session, &guard);
	for (size_t i = 0; (written = guard_named(session, i)); i++) {
		struct error why;

		if (cgroup_locate(&session->hierarchy, written, dir, session->err) < 0)
			return -1;
		if (access(dir, F_OK) < 0 || has_line(lines, dir))
			continue;

		int skipped = i < config->guard.count
				      ? 0
				      : guards_auto_is_skipped(session, dir, &guard, &why);

		if (skipped < 0) {
			*session->err = why;
			return -1;
		}
		if (skipped)
			continue;
		if (remove ? !guard_is_on_record(session, dir) &&
				     guard_remove(dir, &guard, session->err) < 0
			   : apply_guard(session, dir, &guard) < 0)
			return -1;
		if (!remove && strlen(lines) + strlen(dir) + 2 <= sizeof(lines))
			TEXT_APPEND(lines, "%s\n", dir);
	}
	if (remove)
		keep_vendor_cgroup(session, false);
	return drop_guards(session, &guard, lines);
}

int guards_sync(struct session *session, const struct device_list *retired)
{
	return set_guards(session, retired, false);
}

int guards_remove(struct session *session)
{
	return set_guards(session, NULL, true);
}

int guards_apply_without_store(struct session *session)
{
	CLEANUP(guard_plan_done) struct guard_plan plan = { 0 };
	char dir[CGROUP_PATH_SIZE];
	const char *written;

	if (discovery_ensure(session) < 0)
		return -1;
	EACH (found, *session->discovery)
		for (size_t i = 0; i < found->hardware.node_count; i++)
			if (found->hardware.nodes[i].role != FPGALEASE_NODE_SHARED &&
			    add_rule(session, &plan,
				     (struct guard_rule){ found->hardware.nodes[i].device }) < 0)
				return -1;

	struct guard guard = { plan.items, plan.count,
			       .vendor_cgroup = vendor_cgroup(session->vendor) };

	/* A guard that is there may be letting holders through, which only the store knows of. */
	for (size_t i = 0; (written = guard_named(session, i)); i++)
		if (cgroup_locate(&session->hierarchy, written, dir, session->err) < 0 ||
		    (access(dir, F_OK) == 0 && !guard_is_present(dir) &&
		     apply_guard(session, dir, &guard) < 0))
			return -1;
	return 0;
}
