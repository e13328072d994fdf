/* SPDX-License-Identifier: Apache-2.0 */
/* `post-complete`, with which an executor ends a lease, and `release`, with which a person does. */
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "lease/container_lock.h"
#include "lease/default_id.h"
#include "lease/end.h"
#include "lease/notice.h"
#include "lease/time_limit.h"
#include "node/leases.h"
#include "order/caller.h"
#include "util/clock.h"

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
	if (bootstrap_before_release(session) < 0)
		return -1;

	int none =
		container_lock(session, order->container, order->attempt, LOCK_CANCELLING, &lease);

	if (none < 0)
		return -1;

	if (outcome->exit.known && *lease.released_by)
		session_log(session, LOG_WARNING, "the lease %s was %s", lease.container,
			    lease.released_by);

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
	return lease_end(session, &lease,
			 *lease.released_by && lease_is_overdue(&lease) ? END_RELEASED
									: outcome->reason,
			 NULL);
}

static int describe_end(struct session *session, const char *container, const char *state,
			json_object **ret)
{
	struct builder builder;
	json_object *root = builder_begin(&builder);

	put_text(&builder, root, "container", container);
	put_text(&builder, root, "state", state);
	return builder_finish(&builder, ret, session->err);
}

int op_post_complete(struct session *session, const struct fpgalease_request *request,
		     json_object **ret)
{
	CLEANUP(order_done) struct order order;
	struct outcome outcome;

	if (order_parse(request, &order, session->err) < 0 ||
	    request_require(request, "container", session->err) < 0 ||
	    read_outcome(request, &outcome, session->err) < 0)
		return -1;

	int left = complete(session, &order, &outcome);

	return left < 0 ? -1
			: describe_end(session, order.container, left ? "releasing" : "released",
				       ret);
}

static int release(struct session *session, struct lease *lease, const char *reason,
		   int64_t grace_ms, json_object **ret)
{
	const struct account *caller = session->caller->account;

	/* The reason of an earlier grace stays, unless root gives another. */
	if (lease->state != LEASE_RELEASING && (!caller || !*lease->released_by))
		TEXT_FORMAT(lease->released_by, "released by %s%s%s",
			    caller ? caller->name : "root", reason ? ": " : "", reason ?: "");
	if (grace_ms && lease->state == LEASE_RUNNING) {
		if (time_limit_give_grace(session, lease, grace_ms) < 0)
			return -1;
		return describe_end(session, lease->container, "running", ret);
	}
	if (lease->state == LEASE_RUNNING && (reason || caller_uid(session) != lease->owner))
		notice_tell_holder(session, lease, "the lease %s is %s", lease->container,
				   lease->released_by);

	int left = lease_end(session, lease, END_RELEASED, lease->released_by);

	return left < 0 ? -1
			: describe_end(session, lease->container, left ? "releasing" : "released",
				       ret);
}

int op_release(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(order_done) struct order order;
	CLEANUP(lease_done) struct lease lease = { 0 };
	const char *reason = NULL;
	int64_t grace_ms = 0;

	if (order_parse(request, &order, session->err) < 0 ||
	    request_label(request, "reason", &reason, session->err) < 0 ||
	    request_duration(request, "grace", &grace_ms, session->err) < 0 ||
	    bootstrap_before_release(session) < 0 || default_id_find(session, &order) < 0 ||
	    container_read_lease(session, order.container, &lease) < 0)
		return -1;

	/* A request that is still waiting or loading is cancelled, and ends its own lease. */
	bool was_live = lease.token && lease_is_live(&lease);
	int none = container_lock(
		session, order.container, NO_ATTEMPT,
		grace_ms && lease.started_at ? LOCK_AFTER_OTHERS : LOCK_CANCELLING, &lease);

	if (none < 0)
		return -1;
	if (!none && lease_is_live(&lease))
		return release(session, &lease, reason, grace_ms, ret);
	if (was_live)
		return describe_end(session, order.container, "released", ret);
	if (!none && lease.end_reason)
		return lease_refuse_as_ended(&lease, session->err);
	return error_raise(session->err, REASON_NO_LEASE, "see fpgalease status",
			   "there is no lease %s", order.container);
}
