/* SPDX-License-Identifier: Apache-2.0 */
/*
 * create and run. Boards are leased and programmed first, since config.json must name their nodes.
 * The container's cgroup exists only later, so a hook fences it, before the runtime lets any of the
 * container's own code run.
 */
#include "cli/signals.h"
#include "oci/own_cgroup.h"
#include "oci/verbs.h"
#include "util/clock.h"
#include "util/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define READ_POLL_MS 20
#define READ_POLLS 1500

static int find_spec(struct wrapper *wrapper, char path[PATH_MAX])
{
	const struct invocation *call = &wrapper->invocation;
	const char *bundle = call->bundle && *call->bundle ? call->bundle : ".";
	bool in_bundle = !call->config || text_equal(call->config, "config.json");

	if (in_bundle ? text_format(path, PATH_MAX, "%s/config.json", bundle)
		      : text_copy(path, PATH_MAX, call->config))
		return 0;
	return error_raise(&wrapper->client.err, REASON_TOO_LARGE, "move it higher up",
			   "the bundle's path is too long");
}

static int edit_spec(struct wrapper *wrapper, json_object *spec,
		     const struct fpgalease_result *lease)
{
	AUTO_RESULT struct fpgalease_result *status = NULL;
	struct client *client = &wrapper->client;
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *config = realpath(text_or(client->settings, "config", ""), NULL);

	if (!program || !config)
		return error_raise(&client->err, REASON_FILE, "try again",
				   "cannot find the path of %s for the hook: %m",
				   program ? "the configuration" : RUNTIME_PROGRAM);
	if (spec_may_name_boards(spec) && client_ask(client, "status", NULL, &status) < 0)
		return -1;
	spec_strip_boards(spec, status, lease);
	if (spec_grant(spec, lease, &client->err) < 0)
		return -1;
	return spec_add_fence(spec, &(struct fence_hook){ program, config, wrapper->root }, lease,
			      &client->err);
}

/*
 * Containers may share a bundle, so it is locked from our edit until the runtime has read it. If
 * the lock cannot be had, the hook refuses a container that was given another's edits.
 */
static int lock_bundle(const char *spec_path)
{
	char directory[PATH_MAX];

	TEXT_FORMAT(directory, "%.*s.", (int)(basename(spec_path) - spec_path), spec_path);

	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Anyone who can read the directory can hold the lock, so it is not waited for for ever. */
	for (int i = 0; fd >= 0 && i < READ_POLLS && !signals_caught(); i++) {
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			break;
		clock_sleep_ms(READ_POLL_MS);
	}
	return fd;
}

/* A runtime makes a container's state directory after it has read the spec. */
static void await_reading(const struct wrapper *wrapper, struct child *child)
{
	char state[PATH_MAX];

	TEXT_FORMAT(state, "%s/%s", wrapper->root, wrapper->invocation.id);
	for (int i = 0; i < READ_POLLS; i++)
		if (runtime_wait(child, READ_POLL_MS) || access(state, F_OK) == 0)
			return;
}

static int start_runtime(struct wrapper *wrapper, const char *path, json_object *spec,
			 struct child *child)
{
	struct error *err = &wrapper->client.err;
	UNUSED AUTO_CLOSE int lock = lock_bundle(path);

	if (document_save(path, spec, err) < 0)
		return -1;
	if (signals_caught())
		return error_cancelled(err);
	if (runtime_start(wrapper->runtime, wrapper->invocation.argv, child, err) < 0)
		return -1;
	/* Pass on a signal that arrived after our last check but before signals were blocked. */
	if (signals_caught())
		kill(child->pid, signals_caught());
	await_reading(wrapper, child);
	return 0;
}

/* A rootless runtime makes no device rules, and could not enforce any. */
static bool is_rootless(void)
{
	char map[128];

	return geteuid() != 0 || (file_read_small("/proc/self/uid_map", map, sizeof(map)) > 0 &&
				  !strstr(map, " 4294967295\n"));
}

static int take_lease(struct client *client, const struct wish *wish,
		      struct fpgalease_result **lease)
{
	struct fpgalease_request *request = client_request(client);

	fpgalease_request_add(request, "fence", "later");
	/* A second create under a live container's id must neither join nor end its lease. */
	fpgalease_request_add(request, "new", "true");
	return client_lease(client, wish, request, lease);
}

/* `lease` is NULL for a container that asks for nothing: the hook makes its lease. */
static int launch(struct wrapper *wrapper, const char *path, json_object *spec,
		  const struct fpgalease_result *lease)
{
	const struct invocation *call = &wrapper->invocation;
	struct client *client = &wrapper->client;
	struct child child;
	int status = -1;

	if (edit_spec(wrapper, spec, lease) == 0 &&
	    start_runtime(wrapper, path, spec, &child) == 0 && runtime_wait(&child, -1))
		status = child.status;
	if (status == 0 && (call->verb == VERB_CREATE || call->detach))
		return 0;
	if (lease || status == 0)
		client_release(client);
	else if (status > 0)
		/* The id may be another container's. This ends its lease only if that is dead. */
		client_ask(client, "reacquire", client_request(client), NULL);
	return status;
}

int verb_launch(struct wrapper *wrapper)
{
	AUTO_RESULT struct fpgalease_result *lease = NULL;
	CLEANUP(wish_done) struct wish wish = { 0 };
	struct client *client = &wrapper->client;
	AUTO_JSON json_object *spec = NULL;
	int fences = client_needs_fences(client);
	char path[PATH_MAX];

	if (fences < 0 || find_spec(wrapper, path) < 0 ||
	    client_read_spec(client, path, &spec, &wish) < 0)
		return -1;
	if (fences && (wrapper->invocation.without_cgroups || is_rootless()))
		return own_cgroup_missing(&client->err);
	if ((wish.request || wish.boards.count) && take_lease(client, &wish, &lease) < 0)
		return -1;
	return fences || count_of(lease, "boards") ? launch(wrapper, path, spec, lease)
						   : wrapper_pass(wrapper);
}
