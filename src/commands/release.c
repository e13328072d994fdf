/* SPDX-License-Identifier: Apache-2.0 */
/* post-complete and teardown. */
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "lease/caller.h"
#include "lease/container_lock.h"
#include "lease/end.h"
#include "node/guards.h"
#include "node/leases.h"
#include "node/recover.h"
#include "util/clock.h"

/* A file that has gone wrong meanwhile must not strand the boards. */
static int open_for_release(struct session *session)
{
	if (bootstrap_if_due(session, CHECK_HEALTH_LATER) == 0)
		return 0;
	if (!session->store || !text_equal(session->node.boot_id, session->boot_id))
		return -1;
	session_log(session, LOG_WARNING, "%s", session->err->message);
	return 0;
}

/* So that a start of an earlier attempt, arriving after this, is known to be stale. */
static int record_attempt(struct session *session, const struct order *order)
{
	struct lease lease = { .token = lease_new_token(),
			       .state = LEASE_RELEASED,
			       .attempt = order->attempt,
			       .owner = caller_uid(session),
			       .created_at = clock_wall_ms(),
			       .finished_at = clock_wall_ms() };

	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	TEXT_COPY(lease.container, order->container);
	store_forget_finished(session->store, &lease);
	lease_save(session, &lease);
	return session_end(session, 0);
}

/* What the caller knows of the lease's end. Only `run` knows how a program ended. */
struct outcome {
	enum end_reason reason;
	struct program_exit exit;
};

static int read_outcome(const struct fpgalease_request *request, struct outcome *ret,
			struct error *err)
{
	int64_t status = -1;
	bool overdue = false;

	if (request_number(request, "exit-status", 0, UINT8_MAX, &status, err) < 0 ||
	    request_switch(request, "overdue", &overdue, err) < 0)
		return -1;
	*ret = (struct outcome){ END_COMPLETED };
	if (status >= 0)
		*ret = (struct outcome){ overdue ? END_TIME_LIMIT : END_EXITED, { true, status } };
	return 0;
}

/*
 * Once the program of `run` has ended, another call may end the lease before `run` does, and
 * without knowing how the program ended. This adds that to the record.
 */
static int correct_end(struct session *session, struct lease *lease, const struct outcome *outcome)
{
	if (!outcome->exit.known || !lease->end_reason || lease->exit.known)
		return 0;
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	if (lease->end_reason == END_ABANDONED)
		lease->end_reason = outcome->reason;
	lease->exit = outcome->exit;
	lease_save(session, lease);
	if (!lease_is_live(lease))
		store_correct_end(session->store, lease, end_reason_word(lease->end_reason));
	return session_end(session, 0);
}

static int complete(struct session *session, const struct order *order,
		    const struct outcome *outcome)
{
	CLEANUP(lease_done) struct lease lease = { 0 };

	if (!session->config->enabled && !session_store_exists(session))
		return 0;
	if (open_for_release(session) < 0)
		return -1;

	int none =
		container_lock(session, order->container, order->attempt, LOCK_CANCELLING, &lease);

	if (none < 0)
		return -1;

	bool higher = order->attempt != NO_ATTEMPT && (none || order->attempt > lease.attempt);

	if (none || !lease_is_live(&lease))
		return higher ? record_attempt(session, order)
			      : correct_end(session, &lease, outcome);
	if (order->cgroup && !lease_find_cgroup(&lease, order->cgroup))
		return error_raise(session->err, REASON_SUPERSEDED, "nothing was changed",
				   "container %s has a later lease, without the cgroup %s",
				   order->container, order->cgroup);
	if (higher)
		lease.attempt = order->attempt;
	if (correct_end(session, &lease, outcome) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
	if (outcome->exit.known)
		lease.exit = outcome->exit;
	return lease_end(session, &lease, outcome->reason, NULL);
}

int op_post_complete(struct session *session, const struct fpgalease_request *request,
		     json_object **ret)
{
	CLEANUP(order_done) struct order order;
	struct outcome outcome;
	struct builder builder;

	if (order_parse(request, &order, session->err) < 0 ||
	    read_outcome(request, &outcome, session->err) < 0)
		return -1;

	int left = complete(session, &order, &outcome);

	if (left < 0)
		return -1;

	json_object *root = builder_begin(&builder);

	put_text(&builder, root, "container", order.container);
	put_text(&builder, root, "state", left ? "releasing" : "released");
	return builder_finish(&builder, ret, session->err);
}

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
		    (has_processes(lease) || lease_is_attended(session, lease)))
			return error_raise(session->err, REASON_IN_USE,
					   "end it first, or use --force",
					   "container %s is still running", lease->container);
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
	if (session_end(session, guards_remove(session)) < 0)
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

	if (open_for_release(session) < 0 || recover_strays(session) < 0 ||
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
				    "container %s is fenced off, but its boards stay releasing "
				    "until its "
				    "executor has ended its processes",
				    lease->container);
		*released += !left;
	}
	return dismantle(session);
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
