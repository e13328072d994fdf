/* SPDX-License-Identifier: Apache-2.0 */
/* The operations that lead to, or work on, one running lease. */
#include "commands/describe.h"
#include "commands/operations.h"
#include "lease/caller.h"
#include "lease/start.h"
#include "node/lifecycle.h"

/* For a container that asks for nothing, on a disabled node where no board is leased. */
static int leave_untouched(struct start *start)
{
	start->lease.state = start->goal == GOAL_RESERVE ? LEASE_RESERVED : LEASE_RUNNING;
	start->lease.token = -1;
	start->lease.attempt = start->order->attempt == NO_ATTEMPT ? 1 : start->order->attempt;
	TEXT_COPY(start->lease.container, start->order->container);
	TEXT_COPY(start->lease.user, start->order->user);
	return describe_lease(start->session, &start->lease, NULL, &start->result);
}

/* A node that is disabled grants no boards, but fences for as long as any board is leased. */
static int start_or_refuse(struct start *start)
{
	struct session *session = start->session;

	if ((order_wants_boards(start->order) || start->goal == GOAL_LOAD) &&
	    require_enabled(session) < 0)
		return -1;
	if (!session->config->enabled && !session_store_exists(session))
		return leave_untouched(start);
	if (bootstrap_if_due(session) < 0)
		return -1;
	return node_is_fencing(session) ? start_run(start) : leave_untouched(start);
}

static int serve(struct session *session, const struct fpgalease_request *request, enum goal goal,
		 json_object **ret)
{
	CLEANUP(order_done) struct order order;
	CLEANUP(start_done) struct start start = { session, &order, goal };

	if (order_parse(request, &order, session->err) < 0 ||
	    caller_check_order(session, &order) < 0)
		return -1;
	if (goal == GOAL_LOAD && !*order.ip && !*order.image)
		return error_set(session->err, FPGALEASE_USAGE, "load needs --ip or --image");
	session->will_survey = true;
	if (goal == GOAL_ENTER && !order.process.pid)
		order.process.pid = getpid();
	if (start_or_refuse(&start) < 0)
		return -1;
	*ret = TAKE(start.result);
	return 0;
}

int op_reserve(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve(session, request, GOAL_RESERVE, ret);
}

int op_pre_start(struct session *session, const struct fpgalease_request *request,
		 json_object **ret)
{
	return serve(session, request, GOAL_START, ret);
}

int op_enter(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve(session, request, GOAL_ENTER, ret);
}

int op_reacquire(struct session *session, const struct fpgalease_request *request,
		 json_object **ret)
{
	return serve(session, request, GOAL_REACQUIRE, ret);
}

int op_load(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	return serve(session, request, GOAL_LOAD, ret);
}
