/* SPDX-License-Identifier: Apache-2.0 */
/* Settles which lease a call is about. */
#include "lease/task.h"

#include "lease/container_lock.h"
#include "lease/end.h"
#include "node/leases.h"
#include "order/caller.h"

/* Returns 1 if the container has a live lease, which is then task->lease. */
static int find(struct task *task)
{
	const struct order *order = task->order;
	int none = container_lock(task->session, order->container, order->attempt,
				  LOCK_AFTER_OTHERS, &task->lease);

	return none < 0 ? -1 : !none && lease_is_live(&task->lease);
}

static int begin_work(struct task *task)
{
	task->session->own.token = task->lease.token;
	task->jobs = (struct job_list){ .session = task->session, .lease = &task->lease };
	if (task->order->start_timeout_ms >= 0)
		task->lease.start_timeout = task->order->start_timeout_ms;
	return tags_merge(task->lease.tags, task->order->tags, task->session->err);
}

static int draft(struct task *task)
{
	const struct order *order = task->order;
	struct lease *lease = &task->lease;
	int attempt_on_record = lease->token ? lease->attempt : 1;

	lease_done(lease);
	*lease = (struct lease){
		.token = lease_new_token(),
		.attempt = order->attempt == NO_ATTEMPT ? attempt_on_record : order->attempt,
		.owner = caller_uid(task->session),
		.by_reserve = task->only_reserves,
		.named = task->only_reserves || order->boards.count > 0,
		.held = task->holds,
		.asked_time_ms = order->time_ms,
		.unfenced = order->fence_later,
		.runner = order->runner,
		.program = order->runner.pid ? order->process : (struct process){ 0 },
		.start_timeout = task->session->config->start_timeout_ms,
	};
	TEXT_COPY(lease->container, order->container);
	TEXT_COPY(lease->user, order->user);
	if (task->session->caller->account)
		TEXT_COPY(lease->owner_name, task->session->caller->account->name);
	TEXT_COPY(lease->image, order->image);
	task->ends_on_failure = true;
	return begin_work(task);
}

static int require_time_left(struct task *task)
{
	if (!task->lease.started_at || !lease_is_overdue(&task->lease))
		return 0;
	return error_raise(task->session->err, REASON_NO_LEASE, "release it, and start a new one",
			   "the lease of %s is past its time limit%s%s", task->lease.container,
			   *task->lease.released_by ? ", having been " : "",
			   task->lease.released_by);
}

int task_find_or_draft(struct task *task)
{
	struct session *session = task->session;
	const struct order *order = task->order;
	struct lease *lease = &task->lease;
	int live = find(task);

	if (live <= 0)
		return live < 0 ? -1 : draft(task);

	bool superseded = order->attempt > lease->attempt;

	if (superseded || lease_is_dead(lease)) {
		const char *why = superseded ? "superseded by a higher attempt"
					     : "reclaimed: its processes are gone or never started";

		return lease_end(session, lease, superseded ? END_SUPERSEDED : END_ABANDONED, why) <
				       0
			       ? -1
			       : draft(task);
	}
	if (order->only_new || task->holds != lease->held ||
	    (lease->held && lease->owner != caller_uid(session)))
		return error_raise(session->err, REASON_CONFLICT, "choose another id",
				   "the lease %s exists already", order->container);
	return require_time_left(task) < 0 ? -1 : begin_work(task);
}

/* Like find(), but a lease that is dead is ended first. */
static int find_alive(struct task *task)
{
	struct lease *lease = &task->lease;
	int live = find(task);

	if (live <= 0 || lease->state == LEASE_RELEASING || !lease_is_dead(lease))
		return live;
	return lease_end(task->session, lease, END_ABANDONED, "its processes are gone") < 0 ? -1
											    : 0;
}

static int require_running(struct task *task, bool live)
{
	if (live && task->lease.state == LEASE_RUNNING)
		return 0;
	if (task->lease.held && task->lease.end_reason)
		return lease_refuse_as_ended(&task->lease, task->session->err);
	return error_raise(task->session->err, REASON_NO_LEASE,
			   "start one with acquire or pre-start",
			   "there is no running lease %s%s%s", task->order->container,
			   live ? ": it is " : "", live ? lease_state_name(task->lease.state) : "");
}

int task_find_running(struct task *task)
{
	int live = find_alive(task);

	return live < 0 || require_running(task, live) < 0 || require_time_left(task) < 0
		       ? -1
		       : begin_work(task);
}

int task_find_alive(struct task *task)
{
	const struct lease *lease = &task->lease;
	int live = find_alive(task);
	bool reserved = live > 0 && lease->state == LEASE_RESERVED && lease->by_reserve;

	return live < 0 || (!reserved && require_running(task, live) < 0) ? -1 : begin_work(task);
}

void task_done(struct task *task)
{
	lease_done(&task->lease);
	token_list_done(&task->target.also_of);
	jobs_done(&task->jobs);
	opener_list_done(&task->search.openers);
	text_list_done(&task->search.tried);
	text_list_done(&task->env);
}
