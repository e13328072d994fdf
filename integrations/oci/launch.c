/* SPDX-License-Identifier: Apache-2.0 */
/*
 * create and run. Boards are leased and programmed first, since config.json must name their nodes.
 * The container's cgroup exists only later, so a hook fences it, before the runtime lets any of the
 * container's own code run.
 */
#include "cli/signals.h"
#include "fencing.h"
#include "oci/own_cgroup.h"
#include "oci/report.h"
#include "oci/verbs.h"
#include "util/clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <syslog.h>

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

/* Leaves the spec with the lease's boards, and no others. */
static int set_boards(struct client *client, json_object *spec,
		      const struct fpgalease_result *lease)
{
	AUTO_RESULT struct fpgalease_result *status = NULL;
	char paths[STRIPPED_SIZE], warning[STRIPPED_SIZE + 256];

	spec_forget_lease(spec);
	if (spec_check_access(spec, lease, &client->err) < 0 ||
	    (spec_may_name_boards(spec) && client_ask(client, "status", NULL, &status) < 0))
		return -1;
	spec_strip_boards(spec, status, lease, paths);
	/* A privileged container lists every node of the host, without having asked for any. */
	if (*paths && !spec_allows_all(spec)) {
		TEXT_FORMAT(warning,
			    "the container starts without %s, since it has no lease for that; ask "
			    "for a board with the annotation fpgalease.request=TYPE=N, or with "
			    "FPGALEASE_REQUEST",
			    paths);
		report_log(NULL, LOG_WARNING, warning);
	}
	return spec_grant(spec, lease, &client->err);
}

/*
 * runc tells systemd of a device only if /dev/char or /dev/block has its number, and systemd closes
 * every other at its next reload. udev leaves out a device that sysfs does not list, so this adds a
 * node with mode 0.
 */
static int list_for_systemd(const struct fpgalease_result *device, struct error *err)
{
	bool block = field_is(device, "kind", "b");
	const char *dir = block ? "/dev/block" : "/dev/char";
	dev_t number = makedev(fpgalease_result_number(device, "major"),
			       fpgalease_result_number(device, "minor"));
	char path[64];

	TEXT_FORMAT(path, "%s/%u:%u", dir, major(number), minor(number));
	if ((mkdir(dir, 0755) < 0 && errno != EEXIST) ||
	    (mknod(path, block ? S_IFBLK : S_IFCHR, number) < 0 && errno != EEXIST))
		return error_raise(err, REASON_FILE, "run the engine where it can write to /dev",
				   "cannot make %s, by which systemd knows the board: %m", path);
	return 0;
}

static int edit_spec(struct wrapper *wrapper, json_object *spec, const struct wish *wish,
		     const struct fpgalease_result *lease)
{
	struct client *client = &wrapper->client;
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *config = realpath(text_or(client->settings, "config", ""), NULL);

	if (!program || !config)
		return error_raise(&client->err, REASON_FILE, "try again",
				   "cannot find the path of %s for the hook: %m",
				   program ? "the configuration" : RUNTIME_PROGRAM);
	if (set_boards(client, spec, lease) < 0)
		return -1;
	FOR_EACH (board, lease, "boards")
		FOR_EACH (device, board, "devices")
			if (wrapper->invocation.through_systemd &&
			    list_for_systemd(device, &client->err) < 0)
				return -1;
	return spec_add_fence(
		spec, &(struct fence_hook){ program, config, wrapper->root, wish->held_lease },
		lease, &client->err);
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

bool wrapper_is_rootless(void)
{
	return geteuid() != 0 || is_in_user_namespace();
}

/* A second create under a live container's id must neither join nor end its lease. */
static struct fpgalease_request *request_anew(const struct client *client)
{
	struct fpgalease_request *request = client_request(client);

	fpgalease_request_add(request, "new", "true");
	return request;
}

static int take_lease(struct client *client, json_object *spec, const struct wish *wish,
		      struct fpgalease_result **lease)
{
	AUTO_RESULT struct fpgalease_result *reserved = NULL;

	/* Such a rule may rule out the boards, so learn which they are before they are programmed.
	 */
	if (spec_wildcard_denial(spec, NULL) &&
	    client_lease(client, "reserve", wish, request_anew(client), &reserved) < 0)
		return -1;
	if (spec_check_access(spec, reserved, &client->err) == 0) {
		struct fpgalease_request *request =
			reserved ? client_request(client) : request_anew(client);

		fpgalease_request_add(request, "fence", "later");
		if (client_lease(client, "pre-start", wish, request, lease) == 0)
			return 0;
	}
	if (reserved)
		client_release(client);
	return -1;
}

/*
 * `lease` is the container's own, the held one that it joins, or NULL if it asks for nothing. In
 * the last two cases the hook makes the container's own lease.
 */
static int launch(struct wrapper *wrapper, const char *path, json_object *spec,
		  const struct wish *wish, const struct fpgalease_result *lease)
{
	const struct invocation *call = &wrapper->invocation;
	struct client *client = &wrapper->client;
	struct child child;
	int status = -1;

	if (edit_spec(wrapper, spec, wish, lease) == 0 &&
	    start_runtime(wrapper, path, spec, &child) == 0 && runtime_wait(&child, -1))
		status = child.status;
	if (status == 0 && (call->verb == VERB_CREATE || call->detach))
		return 0;
	if ((lease && !wish->held_lease) || status == 0)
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
	if (fences && (wrapper->invocation.without_cgroups || wrapper_is_rootless()))
		return own_cgroup_missing(&client->err);
	if ((wish.request || wish.boards.count) && take_lease(client, spec, &wish, &lease) < 0)
		return -1;
	if (wish.held_lease && client_join(client, wish.held_lease, true, NULL, &lease) < 0)
		return -1;
	if (fences || count_of(lease, "boards"))
		return launch(wrapper, path, spec, &wish, lease);
	/* The node is disabled, but the bundle may still have what an earlier lease added. */
	if (wish.wrapped &&
	    (set_boards(client, spec, NULL) < 0 || document_save(path, spec, &client->err) < 0))
		return -1;
	return wrapper_pass(wrapper);
}
