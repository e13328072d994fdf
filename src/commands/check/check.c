/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/check/check.h"

#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "lease/end.h"
#include "lease/holdings.h"
#include "lease/target.h"
#include "node/boards.h"
#include "node/discovery.h"

#include <sys/utsname.h>

/* If the check is killed, its lease is dead after so long. */
#define START_TIMEOUT_MS 1000

static void check_done(struct check *check)
{
	check->session->observer.watch = NULL;
	free(check->steps.items);
}

static int hash_ids(struct check *check, uint64_t *ret)
{
	struct session *session = check->session;
	const struct type_config *type = config_find_type(session->config, check->type);

	if (!type)
		return holdings_refuse_type(session, check->type);
	discovery_forget(session);
	if (discovery_await_idle(session, type) < 0 || discovery_ensure(session) < 0 ||
	    discovery_check(session, type) < 0)
		return -1;
	EACH (found, *session->discovery)
		if (found->type == type)
			*ret += text_hash(found->hardware.id);
	return 0;
}

static int discover_twice(struct check *check)
{
	uint64_t first = 0, second = 0;

	if (hash_ids(check, &first) < 0 || hash_ids(check, &second) < 0)
		return -1;
	if (first != second)
		check_add(check, &(struct check_step){
					 "discovery", CHECK_FAILED,
					 .breach = "two discoveries in a row gave different ids" });
	return 0;
}

static int plan_lease(struct check *check, struct task *task)
{
	if (task_find_or_draft(task) < 0 || holdings_from_order(task) < 0)
		return -1;
	if (task->lease.holdings.count != 1)
		return error_raise(check->session->err, REASON_NO_BOARD, "see fpgalease status",
				   "board %s is not of type %s", task->order->boards.items[0],
				   check->type);
	task->lease.named = true; /* a board that fails is not swapped for another */
	return target_choose(task, false);
}

static int take_board(struct check *check, struct task *task)
{
	int result = plan_lease(check, task) < 0 ? -1 : lease_advance(task);

	EACH (holding, task->lease.holdings)
		TEXT_COPY(check->board.id, holding->board);
	if (result < 0)
		lease_undo(task);
	return result;
}

/* A load is followed by a read-back. Without one, this asks for it. */
static void read_back_without_load(struct check *check)
{
	struct session *session = check->session;
	const struct board *board = session_board(session, check->board.id);
	CLEANUP(vendor_call_done)
	struct vendor_call call = { VENDOR_LOADED, session_type_of(session, board),
				    &board->hardware, 1 };

	check_add(check,
		  &(struct check_step){ "load", CHECK_SKIPPED, .detail = "no --ip was given" });
	vendor_run(session->vendor, &call, 1);
	vendor_rest(session->vendor);
}

/* Makes session->err a failed step, if a step is to blame for it. Otherwise returns -1. */
static int blame_step(struct check *check)
{
	const struct error *err = check->session->err;
	struct check_step *read_back = check_find(check, "read-back");
	struct check_step fence = { "fence", CHECK_FAILED };

	if (err->reason == REASON_READ_BACK && read_back) {
		read_back->result = CHECK_FAILED;
		TEXT_COPY(read_back->detail, err->message);
	} else if (err->code == FPGALEASE_FENCE) {
		TEXT_COPY(fence.detail, err->message);
		check_add(check, &fence);
	}
	return err->code == FPGALEASE_CANCELLED || check_passed(check) ? -1 : 0;
}

static int use_and_give_back(struct check *check, struct task *task)
{
	struct session *session = check->session;

	if (!*task->order->ip)
		read_back_without_load(check);

	int result = check_fence(check, &task->lease);
	struct error why = *session->err;
	size_t before = check->steps.count;

	task->lease.scrubs_at_end = true;
	if (lease_end(session, &task->lease, END_COMPLETED, "its plugin was checked") < 0)
		return -1;
	if (check->steps.count == before)
		check_add(check,
			  &(struct check_step){ "scrub", CHECK_SKIPPED,
						.detail = "the type has scrub = never, or "
							  "the board is in use or missing" });
	*session->err = why;
	return result;
}

static int note_what_is_left(struct check *check)
{
	struct check_step step = { "release" };

	if (!*check->board.id)
		return 0;
	if (session_read(check->session) < 0)
		return -1;

	const struct board *board = session_board(check->session, check->board.id);

	if (!board)
		return 0;
	TEXT_COPY(check->board.model, board->hardware.model);
	TEXT_COPY(check->board.part, board->hardware.part);
	TEXT_FORMAT(step.detail, "the board is %s, and %s", board_state_name(board),
		    board->contents.dirty ? "marked as not scrubbed" : "needs no scrub");
	check_add(check, &step);
	return 0;
}

static int take_steps(struct check *check, struct order *order)
{
	struct session *session = check->session;
	CLEANUP(task_done) struct task task = { session, order, .checks_health = true };

	session->observer.watch = check_watch;
	session->observer.watcher = check;
	if ((bootstrap_if_due(session, CHECK_HEALTH_LATER) < 0 || discover_twice(check) < 0 ||
	     take_board(check, &task) < 0 || use_and_give_back(check, &task) < 0) &&
	    blame_step(check) < 0)
		return -1;
	return note_what_is_left(check);
}

static int describe(const struct check *check, json_object **ret)
{
	static const char *const results[] = {
		[CHECK_OK] = "ok", [CHECK_SKIPPED] = "skipped", [CHECK_FAILED] = "failed"
	};
	struct builder builder;
	json_object *root = builder_begin(&builder);
	struct utsname system = { 0 };
	char kernel[sizeof(system)];

	uname(&system);
	TEXT_FORMAT(kernel, "%s %s %s", system.sysname, system.release, system.machine);
	put_bool(&builder, root, "passed", check_passed(check));
	put_text(&builder, root, "version", fpgalease_version());
	put_int(&builder, root, "plugin_abi", FPGALEASE_PLUGIN_ABI);
	put_text(&builder, root, "kernel", kernel);
	put_int(&builder, root, "cgroup_version",
		check->session->hierarchy.version == CGROUP_V1 ? 1 : 2);
	put_text(&builder, root, "type", check->type);
	put_text(&builder, root, "plugin", check->plugin);
	put_text(&builder, root, "board", check->board.id);
	put_text(&builder, root, "model", check->board.model);
	put_text(&builder, root, "part", check->board.part);

	json_object *steps = put_list(&builder, root, "steps");

	EACH (step, check->steps) {
		json_object *object = put_object(&builder, steps, NULL);

		put_text(&builder, object, "step", step->name);
		put_text(&builder, object, "result", results[step->result]);
		put_real(&builder, object, "duration_ms", step->duration_ms);
		put_text(&builder, object, "detail", step->detail);
		put_text(&builder, object, "breach", step->breach);
	}
	builder.failed |= check->out_of_memory;
	return builder_finish(&builder, ret, check->session->err);
}

int op_plugin_check(struct session *session, const struct fpgalease_request *request,
		    json_object **ret)
{
	CLEANUP(check_done) struct check check = { session };
	CLEANUP(order_done) struct order order;
	const struct type_config *type = NULL;

	if (order_parse(request, &order, session->err) < 0 ||
	    request_require(request, "type", session->err) < 0 ||
	    session_require_enabled(session) < 0 ||
	    find_requested_type(session, request, &type) < 0 ||
	    order_add_asks(&order, type->name, session->err) < 0)
		return -1;
	TEXT_COPY(check.type, type->name);
	TEXT_COPY(check.plugin, type->plugin);
	TEXT_FORMAT(order.default_id, "plugin-check-%d", getpid());
	order.container = order.default_id;
	order.only_new = order.reprogram = true;
	order.start_timeout_ms = START_TIMEOUT_MS;
	return take_steps(&check, &order) < 0 ? -1 : describe(&check, ret);
}
