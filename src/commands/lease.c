/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The operations that lead to, or work on, one running lease. Each has a plan, which only says what
 * it wants of the lease; lease_advance() does the rest.
 */
#include "commands/describe.h"
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "lease/container_lock.h"
#include "lease/default_id.h"
#include "lease/holdings.h"
#include "lease/target.h"
#include "lease/time_limit.h"
#include "node/leases.h"
#include "order/caller.h"

struct plan {
	struct task task; /* the flags that the task starts with */
	int (*prepare)(struct task *task);
	/* Fills in defaults once the store is open. If NULL, the order must name its lease. */
	int (*complete_order)(struct session *session, struct order *order);
	bool needs_enabled_node; /* even if the order asks for no board */
	bool passes_through;     /* it succeeds on a node that is not fencing, and does nothing */
};

static int leave_untouched(struct task *task, json_object **ret)
{
	const struct order *order = task->order;
	struct lease lease = { .state = task->only_reserves && !task->renews_fences ? LEASE_RESERVED
										    : LEASE_RUNNING,
			       .attempt = order->attempt == NO_ATTEMPT ? 1 : order->attempt };

	TEXT_COPY(lease.container, order->container);
	TEXT_COPY(lease.user, order->user);
	TEXT_COPY(lease.tags, order->tags);
	return describe_lease(task->session, &lease, NULL, ret);
}

/* A node that is disabled grants no boards, but fences for as long as any board is leased. */
static int open_node(struct session *session, const struct plan *plan, const struct order *order)
{
	if ((order_wants_boards(order) || plan->needs_enabled_node) &&
	    session_require_enabled(session) < 0)
		return -1;
	if (!session->config->enabled && !session_store_exists(session))
		return 0;
	/* A reservation's boards cannot be swapped, so their health should be known now. */
	if (bootstrap_if_due(session, plan->task.only_reserves ? CHECK_HEALTH_BRIEFLY
							       : CHECK_HEALTH_LATER) < 0)
		return -1;
	return node_is_fencing(session);
}

static int carry_out(struct session *session, const struct plan *plan, struct order *order,
		     json_object **ret)
{
	CLEANUP(task_done) struct task task = plan->task;
	int fencing = open_node(session, plan, order);

	task.session = session;
	task.order = order;
	if (fencing < 0)
		return -1;
	if (!fencing)
		return plan->passes_through && order->container ? leave_untouched(&task, ret)
								: session_require_enabled(session);
	if (plan->complete_order && plan->complete_order(session, order) < 0)
		return -1;
	if (plan->prepare(&task) == 0 && lease_advance(&task) == 0 &&
	    describe_lease(session, &task.lease, &task.env, ret) == 0 && target_join(&task) == 0)
		return 0;
	/*
	 * Only the description failed, and the executor's processes have the boards already. Ending
	 * the lease now would keep the boards from a repeat of the call until those processes end.
	 */
	if (task.done.committed && task.target.kind != TARGET_NONE && !task.target.joining &&
	    task.target.cgroup.origin == CGROUP_OF_EXECUTOR)
		return -1;
	lease_undo(&task);
	return -1;
}

static int serve(struct session *session, const struct plan *plan,
		 const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(order_done) struct order order;

	if (order_parse(request, &order, session->err) < 0 ||
	    (!plan->complete_order && request_require(request, "container", session->err) < 0) ||
	    caller_check_order(session, &order) < 0)
		return -1;
	return carry_out(session, plan, &order, ret);
}

static int prepare_request(struct task *task)
{
	const struct order *order = task->order;

	/* The program would start with no board, though its user has said which kind it needs. */
	if (*order->where && !order->asks.count && !order->boards.count)
		return error_raise(task->session->err, REASON_ARGUMENT, "add --request TYPE",
				   "--where chooses among boards, and none was asked for");
	if (task_find_or_draft(task) < 0)
		return -1;
	return task->lease.serial ? holdings_match_order(task) : holdings_from_order(task);
}

int op_reserve(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	static const struct plan plan = { { .only_reserves = true },
					  prepare_request,
					  .passes_through = true };

	return serve(session, &plan, request, ret);
}

static int prepare_pre_start(struct task *task)
{
	if (prepare_request(task) < 0)
		return -1;
	return task->order->fence_later ? 0 : target_choose(task, false);
}

int op_pre_start(struct session *session, const struct fpgalease_request *request,
		 json_object **ret)
{
	static const struct plan plan = { .prepare = prepare_pre_start, .passes_through = true };

	return serve(session, &plan, request, ret);
}

static int complete_acquire(struct session *session, struct order *order)
{
	const struct config *config = session->config;

	if (order->asks.count || order->boards.count)
		return default_id_make(session, order);
	if (config->type_count != 1)
		return error_raise(session->err, REASON_ARGUMENT,
				   "name one with --request TYPE; fpgalease status lists them",
				   "this node has %zu types of board", config->type_count);
	return order_add_asks(order, config->types[0].name, session->err) < 0
		       ? -1
		       : default_id_make(session, order);
}

/*
 * A detached request outlives its caller only if that was still there when it had got the lease's
 * lock. So a release that follows the caller's end finds the request, and no repeat that was only
 * waiting for the lock can bring the lease back.
 */
static int prepare_acquire(struct task *task)
{
	bool *outlives_caller = task->session->caller->outlives_caller;

	if (prepare_request(task) < 0 || session_check_cancel(task->session) < 0)
		return -1;
	if (outlives_caller)
		*outlives_caller = true;
	return 0;
}

int op_acquire(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	static const struct plan plan = {
		{ .holds = true }, prepare_acquire, complete_acquire, .needs_enabled_node = true
	};

	return serve(session, &plan, request, ret);
}

static int complete_enter(struct session *session, struct order *order)
{
	if (!order->process.pid && !process_find(getpid(), &order->process))
		return error_raise(session->err, REASON_PROCESS_GONE, "mount /proc",
				   "cannot find this process in /proc");
	return default_id_find(session, order);
}

static int prepare_enter(struct task *task)
{
	return task_find_running(task) < 0 ? -1 : target_choose(task, true);
}

int op_enter(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	static const struct plan plan = { .prepare = prepare_enter,
					  complete_enter,
					  .passes_through = true };

	return serve(session, &plan, request, ret);
}

static int prepare_join(struct task *task)
{
	const struct lease *lease = &task->lease;

	if (task_find_running(task) < 0)
		return -1;
	if (task->order->only_shared && (!lease->held || *lease->user))
		return error_raise(task->session->err, REASON_PRIVILEGE,
				   "have root make one with fpgalease acquire",
				   "a container can join only a held lease that has no user, and "
				   "%s is not one",
				   lease->container);
	/* With fence=later, a runtime asks what its container will get before it has a cgroup. */
	return task->order->process.pid || task->order->cgroup ? target_choose(task, true) : 0;
}

int op_join(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	static const struct plan plan = { { .target.shared = true }, prepare_join };

	if (!request_text(request, "pid") && !request_text(request, "cgroup") &&
	    !request_text(request, "fence"))
		return error_raise(session->err, REASON_ARGUMENT, "give one",
				   "join needs --pid or --cgroup");
	return serve(session, &plan, request, ret);
}

int op_reacquire(struct session *session, const struct fpgalease_request *request,
		 json_object **ret)
{
	static const struct plan plan = { { .only_reserves = true, .renews_fences = true },
					  task_find_alive,
					  .passes_through = true };

	return serve(session, &plan, request, ret);
}

static int prepare_load(struct task *task)
{
	return task_find_running(task) < 0 ? -1 : holdings_load(task);
}

int op_load(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	static const struct plan plan = { .prepare = prepare_load,
					  default_id_find,
					  .needs_enabled_node = true };

	if (!request_text(request, "ip") && !request_text(request, "image"))
		return error_raise(session->err, REASON_ARGUMENT, NULL,
				   "load needs --ip or --image");
	return serve(session, &plan, request, ret);
}

static int prepare_reset(struct task *task)
{
	return task_find_running(task) < 0 ? -1 : holdings_reset(task);
}

int op_reset(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	static const struct plan plan = { .prepare = prepare_reset,
					  default_id_find,
					  .needs_enabled_node = true };

	return serve(session, &plan, request, ret);
}

static int prepare_extend(struct task *task)
{
	return task_find_running(task) < 0
		       ? -1
		       : time_limit_extend(task->session, &task->lease, task->order->extend_by_ms);
}

int op_extend(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	static const struct plan plan = { .prepare = prepare_extend, default_id_find };

	return request_require(request, "by", session->err) < 0
		       ? -1
		       : serve(session, &plan, request, ret);
}

/* Only reads, so that `run` and `enter` can follow their lease's time limit. */
int op_find(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(order_done) struct order order;
	CLEANUP(lease_done) struct lease lease = { 0 };

	if (order_parse(request, &order, session->err) < 0 || node_open(session) < 0 ||
	    default_id_find(session, &order) < 0)
		return -1;

	int none = container_read_lease(session, order.container, &lease);

	if (none < 0)
		return -1;
	if (none || !lease_is_live(&lease))
		return error_raise(session->err, REASON_NO_LEASE, NULL, "there is no lease %s",
				   order.container);
	return describe_lease(session, &lease, NULL, ret);
}
