/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/operations.h"

#include "client/proxy.h"
#include "node/lifecycle.h"

#include <json-c/json_object.h>

#define ORDER_KEYS                                                                                 \
	"container request* board* ip image reprogram user account attempt wait start-timeout"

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
	{ "bootstrap", op_bootstrap, "", FOR_GROUP },
	{ "reserve", op_reserve, ORDER_KEYS, FOR_GROUP },
	{ "pre-start", op_pre_start, ORDER_KEYS " pid cgroup fence new", FOR_GROUP },
	{ "enter", op_enter, "container user account attempt pid", FOR_GROUP },
	{ "reacquire", op_reacquire, "container attempt", FOR_GROUP },
	{ "load", op_load, "container ip image reprogram account attempt", FOR_GROUP },
	{ "post-complete", op_post_complete, "container attempt cgroup", FOR_GROUP | RELEASES },
	{ "teardown", op_teardown, "force", RELEASES },
	{ "status", op_status, "", FOR_ALL | FOR_GROUP },
	{ "history", op_history, "container board user since until limit", FOR_ALL },
	{ "metrics", op_metrics, "", FOR_ALL },
	{ "settings", op_settings, "", FOR_ALL },
	{ "doctor", op_doctor, "", FOR_ALL | FILE_MAY_BE_BROKEN },
	{ "init", op_init, "write", FOR_ALL | FILE_OPTIONAL | FILE_MAY_BE_BROKEN },
	{ "drain", op_drain, "board reason", 0 },
	{ "resume", op_resume, "board", 0 },
	{ "ip add", op_ip_add, "file ip type force", 0 },
	{ "ip list", op_ip_list, "type", FOR_GROUP },
	{ "ip prune", op_ip_prune, "all", 0 },
	{ "ip inspect", op_ip_inspect, "file", FOR_ALL | FILE_OPTIONAL },
	{ "ip prefetch", op_ip_prefetch, "ip* type load", 0 },
};

static const struct operation *find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(operations); i++)
		if (text_equal(operations[i].name, name))
			return &operations[i];
	return NULL;
}

int require_enabled(struct session *session)
{
	if (session->config->enabled)
		return 0;
	return error_set(
		session->err, FPGALEASE_UNAVAILABLE,
		"FPGA boards are disabled on this node; set enabled = true in [fpga] of %s",
		session->config->path);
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

static bool handle_is_cancelled(void *data)
{
	struct fpgalease *handle = data;

	if (handle->caller_is_gone && handle->caller_is_gone())
		fpgalease_cancel(handle);
	return atomic_load(&handle->cancel);
}

/* Spares fpgalease_exec() a second visit to the store. */
static int remember_entry(struct entry *entry, struct session *session, const char *container,
			  json_object *lease)
{
	entry_done(entry);
	EACH (board, session->boards) {
		bool held =
			text_equal(board->container, container) && board->phase == LEASE_RUNNING;

		for (size_t i = 0; i < board->hardware.node_count; i++) {
			const struct node *node = &board->hardware.nodes[i];
			bool own = held && board_opens(board, node);

			if (*node->path && (own || node->role != FPGALEASE_NODE_SHARED) &&
			    !hardware_add_node(own ? &entry->own : &entry->others, node))
				return error_oom(session->err);
		}
	}
	entry->pid = getpid();
	entry->lease = json_object_get(lease);
	TEXT_COPY(entry->container, container);
	return 0;
}

static int update_entry(struct entry *entry, struct session *session, operation_fn *done,
			const struct fpgalease_request *request, json_object *result)
{
	const char *pid = request_text(request, "pid");

	if (done == op_post_complete)
		entry_done(entry);
	if (pid ? strtol(pid, NULL, 10) != getpid() : done != op_enter)
		return 0;
	/* Only `enter` cannot do without. */
	return remember_entry(entry, session, request_text(request, "container"), result) < 0 &&
			       done == op_enter
		       ? -1
		       : 0;
}

static int run(struct fpgalease *handle, const char *command,
	       const struct fpgalease_request *request, json_object **ret)
{
	const struct operation *operation = find(command);
	struct session session;

	if (!operation)
		return error_set(&handle->error, FPGALEASE_USAGE,
				 "there is no command %.40s; see fpgalease --help",
				 command ? command : "");
	if (request_check(request, command, operation->keys, &handle->error) < 0)
		return -1;
	if (geteuid() != 0 && (operation->flags & FOR_GROUP)) {
		/* The entry point's answer is the fresher, where a caller has the choice. */
		if (proxy_call(handle, command, request, ret) == 0)
			return 0;
		if (!(operation->flags & FOR_ALL) || handle->error.code != FPGALEASE_REFUSED)
			return -1;
	}
	if (handle->caller ? !(operation->flags & FOR_GROUP)
			   : geteuid() != 0 && !(operation->flags & FOR_ALL))
		return error_set(&handle->error, FPGALEASE_REFUSED, "%s needs root; use sudo",
				 command);

	struct caller caller = { handle->config_path,
				 handle->caller,
				 { log_to_handle, progress_to_handle, handle_is_cancelled,
				   handle } };
	int result =
		session_open(&session, &caller, operation->flags & FILE_OPTIONAL, &handle->error);

	if (result < 0 && (operation->flags & FILE_MAY_BE_BROKEN) &&
	    handle->error.code != FPGALEASE_INTERNAL)
		result = 0;
	session.uncancellable = !!(operation->flags & RELEASES);
	if (result == 0)
		result = session_check_cancel(&session);
	if (result == 0)
		result = operation->run(&session, request, ret);
	if (result == 0)
		result = update_entry(&handle->entry, &session, operation->run, request, *ret);
	session_close(&session);
	return result;
}

enum fpgalease_code operation_run(struct fpgalease *handle, const char *command,
				  const struct fpgalease_request *request, json_object **ret)
{
	if (run(handle, command, request, ret) == 0) {
		handle->error = (struct error){ 0 };
		return FPGALEASE_OK;
	}
	json_object_put(TAKE(*ret));
	if (handle->error.code == FPGALEASE_CANCELLED)
		atomic_store(&handle->cancel, false);
	return handle->error.code ? handle->error.code : FPGALEASE_INTERNAL;
}

enum fpgalease_code fpgalease_command(struct fpgalease *handle, const char *command,
				      const struct fpgalease_request *request,
				      struct fpgalease_result **result)
{
	json_object *tree = NULL;

	if (text_equal(command, "enter"))
		return fpgalease_enter(handle, request, result);

	enum fpgalease_code code = operation_run(handle, command, request, &tree);

	if (code == FPGALEASE_OK && result)
		*result = (struct fpgalease_result *)TAKE(tree);
	json_object_put(tree);
	return code;
}

enum fpgalease_code fpgalease_reserve(struct fpgalease *handle,
				      const struct fpgalease_request *request,
				      struct fpgalease_result **result)
{
	return fpgalease_command(handle, "reserve", request, result);
}

enum fpgalease_code fpgalease_pre_start(struct fpgalease *handle,
					const struct fpgalease_request *request,
					struct fpgalease_result **result)
{
	return fpgalease_command(handle, "pre-start", request, result);
}

enum fpgalease_code fpgalease_reacquire(struct fpgalease *handle,
					const struct fpgalease_request *request,
					struct fpgalease_result **result)
{
	return fpgalease_command(handle, "reacquire", request, result);
}

enum fpgalease_code fpgalease_post_complete(struct fpgalease *handle,
					    const struct fpgalease_request *request,
					    struct fpgalease_result **result)
{
	return fpgalease_command(handle, "post-complete", request, result);
}
