/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/operations.h"

#include "client/engine.h"
#include "commands/engine.h"
#include "fence/view.h"
#include "node/boards.h"
#include "util/result.h"

enum {
	FOR_ALL = 1 << 0,   /* works without privilege */
	FOR_GROUP = 1 << 1, /* works through the privileged entry point */
	FILE_OPTIONAL = 1 << 2,
	RELEASES = 1 << 3,           /* never cancelled */
	FILE_MAY_BE_BROKEN = 1 << 7, /* it then runs with no config, and the reason in its error */
};

static const struct operation {
	const char *name;
	operation_fn *run;
	const char *keys;
	unsigned int flags;
} operations[] = {
/* The build makes the rows from table/commands.py. */
#include "commands/table/operations.inc"
};

static const struct operation *find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(operations); i++)
		if (text_equal(operations[i].name, name))
			return &operations[i];
	return NULL;
}

static void log_to_handle(void *data, int priority, const char *message)
{
	const struct fpgalease *handle = data;

	if (handle->log)
		handle->log(handle->log_data, priority, message);
}

static void progress_to_handle(void *data, const char *step, const char *subject, uint64_t done,
			       uint64_t total)
{
	const struct fpgalease *handle = data;

	if (handle->progress)
		handle->progress(handle->progress_data, step, subject, done, total);
}

static bool cancelled_on_handle(void *handle)
{
	return handle_is_cancelled(handle);
}

/* Lists the device nodes that decide what a process of this container sees in /dev. */
static int list_nodes(struct session *session, const char *container, struct answer *answer)
{
	EACH (board, session->boards) {
		bool held = text_equal(board->container, container) &&
			    board->lease_state == LEASE_RUNNING;

		for (size_t i = 0; i < board->hardware.node_count; i++) {
			const struct node *node = &board->hardware.nodes[i];
			bool own = held && board_opens(board, node);

			if (*node->path && (own || node->role != FPGALEASE_NODE_SHARED) &&
			    !hardware_add_node(own ? &answer->own : &answer->others, node))
				return error_oom(session->err);
		}
	}
	return 0;
}

/* Nodes that a load or a reset has made anew are lent again to a caller who is inside the lease. */
static void renew_view(struct session *session, const struct account *caller, json_object *lease)
{
	CLEANUP(answer_done) struct answer nodes = { 0 };
	const char *container =
		fpgalease_result_text((struct fpgalease_result *)lease, "container");

	if (list_nodes(session, container, &nodes) < 0 ||
	    view_renew(&(struct view){ nodes.own.nodes, nodes.own.node_count, .owner = caller },
		       session->err) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
}

static void start_loading_ahead(struct session *session)
{
	AUTO_REQUEST struct fpgalease_request *nothing = fpgalease_request_new();
	struct error why;

	if (nothing && engine_start_in_background(session->caller->config_path, "load-ahead",
						  nothing, &why) < 0)
		session_log(session, LOG_WARNING, "cannot load ahead: %s", why.message);
}

static int run_in_session(struct fpgalease *handle, const struct operation *operation,
			  const struct fpgalease_request *request, struct answer *ret)
{
	struct caller caller = { handle->config_path,
				 handle->caller,
				 { log_to_handle, progress_to_handle, cancelled_on_handle, handle },
				 handle->caller_socket,
				 handle->detached ? &handle->outlives_caller : NULL };
	struct session session;
	bool verbose = false;

	if (request_switch(request, "verbose", &verbose, &handle->error) < 0)
		return -1;
	if (verbose)
		caller.observer.verbosity = handle->caller ? VERBOSE_FOR_USER : VERBOSE_FOR_ROOT;

	int result =
		session_open(&session, &caller, operation->flags & FILE_OPTIONAL, &handle->error);

	if (result < 0 && (operation->flags & FILE_MAY_BE_BROKEN) &&
	    handle->error.code != FPGALEASE_INTERNAL)
		result = 0;
	session.uncancellable = !!(operation->flags & RELEASES);
	if (result == 0)
		result = session_check_cancel(&session);
	if (result == 0)
		result = operation->run(&session, request, &ret->result);
	if (result == 0 && (operation->run == op_enter || request_text(request, "pid")))
		result = list_nodes(
			&session,
			fpgalease_result_text((struct fpgalease_result *)ret->result, "container"),
			ret);
	if (result == 0 && handle->caller &&
	    (operation->run == op_load || operation->run == op_reset))
		renew_view(&session, handle->caller, ret->result);
	if (session.may_load_ahead && !session.only_looks)
		start_loading_ahead(&session);
	session_close(&session);
	return result;
}

bool operation_needs_helper(const char *command)
{
	const struct operation *operation = find(command);

	return geteuid() != 0 && operation && (operation->flags & FOR_GROUP) &&
	       !(operation->flags & FOR_ALL);
}

/* A user could otherwise leave any number of root's processes waiting, outside all limits. */
static int run_detached(struct fpgalease *handle, const char *command,
			const struct fpgalease_request *request, struct answer *ret)
{
	if (geteuid() != 0 || handle->caller)
		return error_raise(&handle->error, REASON_PRIVILEGE, "use sudo, or leave it out",
				   "--detach needs root");
	return engine_spawn_detached(handle, command, request, ret);
}

static int run(struct fpgalease *handle, const char *command,
	       const struct fpgalease_request *request, struct answer *ret)
{
	const struct operation *operation = find(command);
	bool detach = false;

	if (!operation)
		return error_raise(&handle->error, REASON_ARGUMENT, "see fpgalease --help",
				   "there is no command %.40s", command);
	if (request_check(request, command, operation->keys, &handle->error) < 0 ||
	    request_switch(request, "detach", &detach, &handle->error) < 0)
		return -1;
	if (detach && !handle->detached)
		return run_detached(handle, command, request, ret);
	if (geteuid() != 0 && (operation->flags & FOR_GROUP)) {
		/* Even for what anyone may ask, since root reads a newer state of the store. */
		if (engine_spawn_helper(handle, command, request, ret) == 0)
			return 0;
		if (!(operation->flags & FOR_ALL) || handle->error.code != FPGALEASE_REFUSED)
			return -1;
	}
	if (handle->caller ? !(operation->flags & FOR_GROUP)
			   : geteuid() != 0 && !(operation->flags & FOR_ALL))
		return error_raise(&handle->error, REASON_PRIVILEGE, "use sudo", "%s needs root",
				   command);

	int result, tries = geteuid() == 0 ? 1 : STORE_READ_TRIES;

	do
		result = run_in_session(handle, operation, request, ret);
	while (result < 0 && handle->error.reason == REASON_IN_USE && --tries > 0);
	return result;
}

struct fpgalease *operation_new_handle(const char *config_path)
{
	struct fpgalease *handle = fpgalease_new(config_path);

	if (handle)
		handle->engine = run;
	return handle;
}
