/* SPDX-License-Identifier: Apache-2.0 */
/* fpgalease-runtime: runc or crun, with boards. */
#include "cli/signals.h"
#include "oci/name.h"
#include "oci/own_cgroup.h"
#include "oci/report.h"
#include "oci/verbs.h"

static int refuse_checkpoints(enum verb verb, struct error *err)
{
	return error_raise(
		err, REASON_UNSUPPORTED,
		verb == VERB_RESTORE ? "start it anew, or restore it with another runtime"
				     : "it runs on; for a copy of its state, add --leave-running",
		"a restored container could bring open boards with it, so it cannot be fenced");
}

/*
 * If the configuration cannot be read, no container may start, but those that run can still be
 * inspected, killed and deleted.
 */
static int find_runtime(struct wrapper *wrapper)
{
	const struct invocation *call = &wrapper->invocation;
	struct client *client = &wrapper->client;

	if (client_read_settings(client) == 0)
		return runtime_find(
			fpgalease_result_text(fpgalease_result_field(client->settings, "oci"),
					      "runtime"),
			wrapper->runtime, &client->err);
	if (call->verb != VERB_OTHER && call->verb != VERB_DELETE)
		return -1;
	return runtime_guess(call->root, call->id, wrapper->runtime, &client->err);
}

static int wrap(struct wrapper *wrapper)
{
	const struct invocation *call = &wrapper->invocation;
	struct client *client = &wrapper->client;

	/* In a user namespace, root's files seem to be a stranger's, and so are not trusted. */
	if (find_runtime(wrapper) < 0)
		return wrapper_is_rootless() ? own_cgroup_missing(&client->err) : -1;
	if (call->verb == VERB_OTHER)
		return wrapper_pass(wrapper);
	name_state_root(call->root, wrapper->runtime, wrapper->root);
	name_lease(wrapper->root, call->id, client->lease);
	if (call->verb == VERB_CREATE || call->verb == VERB_RUN)
		return verb_launch(wrapper);
	if (call->verb == VERB_DELETE)
		return verb_delete(wrapper);

	int fences = client_needs_fences(client);

	if (fences <= 0)
		return fences < 0 ? -1 : wrapper_pass(wrapper);
	return call->verb == VERB_UPDATE ? verb_update(wrapper)
					 : refuse_checkpoints(call->verb, &client->err);
}

int main(int argc, char **argv)
{
	static struct wrapper wrapper;
	struct client *client = &wrapper.client;
	bool is_hook = argc > 1 && text_equal(argv[1], HOOK_WORD);

	signals_set_up();
	invocation_parse(argc, argv, &wrapper.invocation);
	report_to(wrapper.invocation.log, wrapper.invocation.log_is_json);

	int status = client_open(client);

	if (status == 0)
		status = is_hook ? verb_hook(client, argc - 2, argv + 2) : wrap(&wrapper);
	if (status < 0)
		status = report_failure(client->lease, &client->err);
	signals_restore();
	client_done(client);
	return status;
}
