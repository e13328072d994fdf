/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "lease/container_lock.h"
#include "lease/end.h"
#include "lease/processes.h"
#include "node/ahead.h"
#include "node/guards.h"
#include "node/leases.h"
#include "node/recover.h"
#include "order/order.h"

static bool has_processes(const struct lease *lease)
{
	EACH (cgroup, lease->cgroups)
		if (cgroup_state(&cgroup->ref) >= CGROUP_POPULATED)
			return true;
	return false;
}

static int refuse_if_running(struct session *session, const struct lease_list *leases)
{
	EACH (lease, *leases)
		if (lease->state != LEASE_WAITING &&
		    (lease->held || has_processes(lease) || lease_is_attended(session, lease)))
			return error_raise(session->err, REASON_IN_USE,
					   "end it first, or use --force",
					   "the lease %s is still in use", lease->container);
	return 0;
}

/* Returns 1 if it stays releasing. */
static int end_container(struct session *session, const char *container, int64_t token)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	int result = container_lock(session, container, NO_ATTEMPT, LOCK_CANCELLING, &lease);

	if (result >= 0)
		result = session_read_lease(session, token, &lease);
	if (result == 0 && lease_is_live(&lease))
		result = lease_end(session, &lease, END_TEARDOWN, "teardown");
	else if (result > 0)
		result = 0;
	container_unlock(session);
	return result;
}

/* Plugins remove what they made, so the next call must look for the boards anew. */
static int dismantle(struct session *session)
{
	const struct config *config = session->config;
	AUTO_FREE struct vendor_call *calls = calloc(config->type_count + 1, sizeof(*calls));
	char parent[CGROUP_PATH_SIZE];
	bool held = false;

	if (!calls)
		return error_oom(session->err);
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	session->node.config_hash = session->node.config_read_us = 0;
	store_save_node(session->store, &session->node);
	if (session_end(session, processes_record_leftovers(session, &(struct lease){ 0 }) < 0
					 ? -1
					 : guards_remove(session)) < 0)
		return -1;
	EACH (board, session->boards)
		held |= board->lease != 0;
	for (size_t i = 0; i < config->type_count; i++)
		calls[i] = (struct vendor_call){ VENDOR_TEARDOWN, &config->types[i] };
	vendor_run(session->vendor, calls, held ? 0 : config->type_count);
	vendor_rest(session->vendor);
	for (size_t i = 0; i < config->type_count; i++) {
		if (vendor_failed(&calls[i]))
			session_log(session, LOG_WARNING, "%s", calls[i].error.message);
		vendor_call_done(&calls[i]);
	}
	vendor_clear_strays(session->vendor);
	rmdir(vendor_cgroup(session->vendor));
	if (cgroup_locate(&session->hierarchy, config->cgroup_parent, parent, session->err) == 0)
		rmdir(parent);
	return 0;
}

static int tear_down(struct session *session, bool force, int *released)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (bootstrap_before_release(session) < 0 || recover_strays(session) < 0 ||
	    session_read_live_leases(session, &leases) < 0 ||
	    (!force && refuse_if_running(session, &leases) < 0))
		return -1;
	/* Waiters first, or they would take the boards as they come free. */
	EACH (lease, leases)
		if (lease->state == LEASE_WAITING &&
		    end_container(session, lease->container, lease->token) < 0)
			return -1;
	EACH (lease, leases) {
		if (lease->state == LEASE_WAITING)
			continue;

		int left = end_container(session, lease->container, lease->token);

		if (left < 0)
			return -1;
		if (left)
			session_log(session, LOG_WARNING,
				    "the lease %s is fenced off, but its boards stay releasing "
				    "until its processes have ended",
				    lease->container);
		*released += !left;
	}
	session->may_load_ahead = false;
	return ahead_forbid(session) < 0 ? -1 : dismantle(session);
}

int op_teardown(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	struct builder builder;
	bool force = false;
	int released = 0;

	if (request_switch(request, "force", &force, session->err) < 0 ||
	    (session_store_exists(session) && tear_down(session, force, &released) < 0))
		return -1;
	put_int(&builder, builder_begin(&builder), "released", released);
	return builder_finish(&builder, ret, session->err);
}
