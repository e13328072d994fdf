/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The operations that lead to, or work on, one running lease. Each only says what it wants of the
 * lease; lease_advance() does the rest.
 */
#include "commands/describe.h"
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "lease/caller.h"
#include "lease/holdings.h"
#include "lease/target.h"

static int state_request(struct task *task)
{
	if (task_find_or_draft(task) < 0)
		return -1;
	return task->lease.serial ? holdings_match_order(task) : holdings_from_order(task);
}

static int plan_pre_start(struct task *task)
{
	if (state_request(task) < 0)
		return -1;
	return task->order->fence_later ? 0 : target_choose(task, false);
}

static int plan_enter(struct task *task)
{
	return task_find_running(task) < 0 ? -1 : target_choose(task, true);
}

static int plan_load(struct task *task)
{
	return task_find_running(task) < 0 ? -1 : holdings_load(task);
}

static int plan_reset(struct task *task)
{
	return task_find_running(task) < 0 ? -1 : holdings_reset(task);
}

/* For a container that asks for nothing, on a disabled node where no board is leased. */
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
static int carry_out(struct task *task, int (*plan)(struct task *task), json_object **ret)
{
	struct session *session = task->session;

	if ((order_wants_boards(task->order) || plan == plan_load || plan == plan_reset) &&
	    session_require_enabled(session) < 0)
		return -1;
	if (!session->config->enabled && !session_store_exists(session))
		return leave_untouched(task, ret);
	/* A reservation's boards cannot be swapped, so their health should be known now. */
	if (bootstrap_if_due(session,
			     task->only_reserves ? CHECK_HEALTH_BRIEFLY : CHECK_HEALTH_LATER) < 0)
		return -1;
	if (!node_is_fencing(session))
		return leave_untouched(task, ret);
	if (plan(task) == 0 && lease_advance(task) == 0 &&
	    describe_lease(session, &task->lease, &task->env, ret) == 0 && target_join(task) == 0)
		return 0;
	/*
	 * Only the description failed, and the executor's processes have the boards already. Ending
	 * the lease now would keep the boards from a repeat of the call until those processes end.
	 */
	if (task->done.committed && task->target.kind != TARGET_NONE && !task->target.joining &&
	    task->target.cgroup.origin == CGROUP_OF_EXECUTOR)
		return -1;
	lease_undo(task);
	return -1;
}

static int serve(struct task wishes, const struct fpgalease_request *request,
		 int (*plan)(struct task *task), json_object **ret)
{
	CLEANUP(order_done) struct order order;
	CLEANUP(task_done) struct task task = wishes;
	struct session *session = task.session;

	task.order = &order;
	if (order_parse(request, &order, session->err) < 0 ||
	    caller_check_order(session, &order) < 0)
		return -1;
	if (plan == plan_load && !*order.ip && !*order.image)
		return error_raise(session->err, REASON_ARGUMENT, NULL,
				   "load needs --ip or --image");
	if (plan == plan_enter && !order.process.pid)
		order.process.pid = getpid();
	return carry_out(&task, plan, ret);
}

int op_reserve(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve((struct task){ session, .only_reserves = true }, request, state_request, ret);
}

int op_pre_start(struct session *session, const struct fpgalease_request *request,
		 json_object **ret)
{
	return serve((struct task){ session }, request, plan_pre_start, ret);
}

int op_enter(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve((struct task){ session }, request, plan_enter, ret);
}

int op_reacquire(struct session *session, const struct fpgalease_request *request,
		 json_object **ret)
{
	return serve((struct task){ session, .only_reserves = true, .renews_fences = true },
		     request, task_find_alive, ret);
}

int op_load(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve((struct task){ session }, request, plan_load, ret);
}

int op_reset(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve((struct task){ session }, request, plan_reset, ret);
}
