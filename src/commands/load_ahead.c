/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The background process of load_ahead, which a call starts when a board has changed hands. It
 * works on one free board at a time and on each at most once, so it always comes to an end.
 */
#include "board/jobs.h"
#include "board/openers.h"
#include "commands/load_plan.h"
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "node/ahead.h"
#include "node/discovery.h"
#include "node/history.h"
#include "node/reconcile.h"
#include "util/builder.h"

/* Stands for a lease's id in the history. */
#define NAME "(load-ahead)"

struct loader {
	struct session *session;
	struct process process;
	struct text_list visited; /* boards */
};

/* Returns 1 if there is a plan. *image is NULL if the plan has none, or it cannot be fetched. */
static int plan_and_fetch(struct loader *loader, struct load_plan *plan,
			  struct needed_image **image)
{
	struct session *session = loader->session;
	struct lease lease = { .container = NAME };

	images_drop(session);
	discovery_forget(session);
	if (reconcile_begin(session, STORE_WRITE) < 0)
		return -1;

	int found = session_end(session, load_plan_make(session, &loader->visited, plan));

	*image = NULL;
	if (found <= 0 || !*plan->image.ip)
		return found;
	*image = images_peek(session, plan->type, plan->image.wanted, NULL);
	if (*image && images_fetch(session, *image, &lease) < 0)
		*image = NULL;
	return 1;
}

/*
 * In a write transaction, so that no request comes between the look and the lock. Returns 1 if the
 * plan still stands, and the board is then locked.
 */
static int take_board(struct loader *loader, const struct load_plan *plan,
		      const struct needed_image *image)
{
	struct session *session = loader->session;
	struct load_ahead *ahead = &session->node.ahead;
	struct load_plan now;

	if (image)
		store_correct_requested(session->store, plan->type->name, plan->image.ip,
					image->image.sha256);

	int found = load_plan_make(session, &loader->visited, &now);

	if (found <= 0 || !text_equal(now.board, plan->board) ||
	    !text_equal(now.image.wanted, plan->image.wanted) ||
	    config_file_has_changed(session->config))
		return found < 0 ? -1 : 0;
	if (!text_list_add(&loader->visited, plan->board))
		return error_oom(session->err);
	if (!lock_try(session->locks, LOCK_BOARD, plan->board, false))
		return 0;
	*ahead = (struct load_ahead){ loader->process };
	TEXT_COPY(ahead->board, plan->board);
	TEXT_COPY(ahead->ip, plan->image.ip);
	TEXT_COPY(ahead->sha256, image ? image->image.sha256 : "");
	store_save_node(session->store, &session->node);
	return 1;
}

/* Returns 1, with the cause in session->err, if the work has failed. */
static int work_on_board(struct session *session, const struct load_plan *plan,
			 const struct needed_image *image)
{
	struct lease lease = { .container = NAME };
	CLEANUP(jobs_done) struct job_list jobs = { .session = session, &lease, true };
	CLEANUP(opener_list_done) struct opener_list openers = { 0 };
	struct board_goal goal = board_goal_of(session, &lease, plan->type, image);

	if (openers_scan(session, 0, &openers) < 0)
		return -1;

	const struct board *board = session_board(session, plan->board);

	/* If it has been granted by now, the scan has not looked at it. */
	if (!board || board->lease || openers_check(&openers, board, NULL) < 0)
		return 0;
	goal.health_unknown = board->unchecked;

	struct job *job = jobs_add(&jobs, plan->board, &goal);

	if (!job || (!job->failed && jobs_run(&jobs) < 0))
		return -1;
	if (job->failed)
		*session->err = job->error;
	return job->failed;
}

/* A scrub or a load may have moved device numbers, which the fences must follow. */
static int leave_board(struct session *session, const struct load_plan *plan)
{
	session->uncancellable++;
	vendor_rest(session->vendor);

	int result = reconcile_begin(session, STORE_WRITE);

	if (result == 0) {
		session->node.ahead = (struct load_ahead){ 0 };
		store_save_node(session->store, &session->node);
		lock_drop(session->locks, LOCK_BOARD, plan->board);
		result = session_end(session, 0);
	}
	session->uncancellable--;
	return result;
}

/* The image is not tried again until somebody asks for it. */
static int give_up_image(struct session *session, const struct load_plan *plan,
			 const struct error *why)
{
	if (why->code == FPGALEASE_CANCELLED || session_begin(session, STORE_WRITE) < 0)
		return -1;
	store_forget_requested(session->store, plan->type->name, plan->image.ip);
	history_note(session, "load-ahead-failed",
		     (struct note){ &(struct lease){ .container = NAME }, plan->board,
				    plan->image.ip, error_for_everyone(why) });
	return session_end(session, 0);
}

/* Returns 1 if there may be more to do. */
static int take_step(struct loader *loader)
{
	struct session *session = loader->session;
	struct needed_image *image;
	struct load_plan plan;
	int result = plan_and_fetch(loader, &plan, &image);
	struct error why = *session->err;

	if (result <= 0)
		return result;
	if (*plan.image.ip && !image)
		return give_up_image(session, &plan, &why) < 0 ? -1 : 1;
	if (reconcile_begin(session, STORE_WRITE) < 0)
		return -1;
	result = session_end(session, take_board(loader, &plan, image));
	if (result > 0) {
		result = work_on_board(session, &plan, image);
		why = *session->err;
		if (leave_board(session, &plan) < 0)
			return -1;
	}
	return result < 0 || (result > 0 && give_up_image(session, &plan, &why) < 0) ? -1 : 1;
}

/* After an edit of the file or a teardown, the next call decides what is to happen. */
static bool may_go_on(struct session *session)
{
	return session_check_cancel(session) == 0 && session_read(session) == 0 &&
	       !reconcile_is_due(session) && !config_file_has_changed(session->config);
}

static int load_ahead(struct loader *loader)
{
	struct session *session = loader->session;
	int more = 1;

	if (session_require_enabled(session) < 0 || node_open(session) < 0)
		return -1;
	if (!process_find(getpid(), &loader->process) ||
	    !lock_try(session->locks, LOCK_LOAD_AHEAD, AHEAD_NEXT, false))
		return 0;
	if (session_lock(session, LOCK_LOAD_AHEAD, AHEAD_WORKING, false) < 0 ||
	    ahead_clear_up(session) < 0)
		return -1;
	lock_drop(session->locks, LOCK_LOAD_AHEAD, AHEAD_NEXT);
	session->own.token = AHEAD_TOKEN;
	while (more > 0 && may_go_on(session))
		more = discovery_await_idle(session, NULL) < 0 ? -1 : take_step(loader);
	return more < 0 ? -1 : 0;
}

int op_load_ahead(struct session *session, UNUSED const struct fpgalease_request *request,
		  json_object **ret)
{
	struct loader loader = { session };
	struct builder builder;
	int result = load_ahead(&loader);

	text_list_done(&loader.visited);
	session->may_load_ahead = false;
	if (result < 0)
		return -1;
	builder_begin(&builder);
	return builder_finish(&builder, ret, session->err);
}
