/* SPDX-License-Identifier: Apache-2.0 */
/* What a runtime calls: the wrapper's own hook, and those of a CDI file. */
#include "oci/name.h"
#include "oci/own_cgroup.h"
#include "oci/verbs.h"

/* The container's state, as a runtime gives it on standard input. */
struct state {
	json_object *document;
	const char *id, *bundle;
};

static void state_done(struct state *state)
{
	json_object_put(state->document);
}

static int read_state(struct state *ret, struct error *err)
{
	if (document_read("the container's state", STDIN_FILENO, &ret->document, err) < 0)
		return -1;
	ret->id = document_string(ret->document, "id");
	ret->bundle = document_string(ret->document, "bundle");
	if (!ret->id || !ret->bundle)
		return error_raise(err, REASON_ARGUMENT, "only an OCI runtime should call a hook",
				   "the container's state has no id or no bundle");
	return 0;
}

static int find_cgroup(const struct state *state, char path[PATH_MAX], struct error *err)
{
	int pid = json_object_get_int(document_field(state->document, "pid", json_type_int));

	if (pid <= 0)
		return error_raise(err, REASON_ARGUMENT, "call this hook at createRuntime",
				   "the container's state has no pid");
	return own_cgroup_find(pid, path, err);
}

static bool holds_exactly(const struct fpgalease_result *lease, int count, char **boards)
{
	if (count_of(lease, "boards") != (size_t)count)
		return false;
	FOR_EACH (board, lease, "boards")
		if (!field_is(board, "id", boards[board_index]))
			return false;
	return true;
}

/*
 * `boards` are those whose nodes the wrapper wrote into the spec. A container that joins a held
 * lease also gets one of its own, with no boards, which keeps it fenced after the held one ends.
 */
static int fence(struct client *client, const struct state *state, int count, char **boards)
{
	AUTO_RESULT struct fpgalease_result *lease = NULL;
	AUTO_RESULT struct fpgalease_result *joined = NULL;
	const char *held_lease = getenv(HELD_LEASE_VARIABLE);
	char cgroup[PATH_MAX];

	if (find_cgroup(state, cgroup, &client->err) < 0 ||
	    (held_lease && client_join(client, held_lease, true, cgroup, &joined) < 0) ||
	    client_ask(client, "pre-start", client_request_in(client, cgroup), &lease) < 0)
		return -1;
	if (holds_exactly(joined ?: lease, count, boards))
		return 0;
	client_release(client);
	return error_raise(&client->err, REASON_NO_LEASE,
			   "start the container again through " RUNTIME_PROGRAM,
			   "config.json was prepared for a lease that has ended or is another's");
}

static bool has_node(json_object *spec, const struct fpgalease_result *device)
{
	FOR_EACH_ITEM (node, spec_nodes(spec))
		if (spec_names_device(node, device))
			return true;
	return false;
}

/*
 * A hook runs too late to add a device node or, on cgroup v2, a rule, so they must be there
 * already.
 */
static int check_nodes(json_object *spec, const struct fpgalease_result *lease, struct error *err)
{
	FOR_EACH (board, lease, "boards")
		FOR_EACH (device, board, "devices")
			if (!has_node(spec, device))
				return error_raise(
					err, REASON_MISSING,
					"name each board as a device, and if its numbers have "
					"moved, run fpgalease export cdi again",
					"the container lacks a node of board %s",
					text_or(board, "id", ""));
	return spec_check_access(spec, lease, err);
}

/*
 * Each board has its own hook, but a cgroup has one lease. So the first hook leases all the boards,
 * and the others repeat the same request.
 */
static int lease_devices(struct client *client, const struct state *state)
{
	AUTO_RESULT struct fpgalease_result *lease = NULL;
	CLEANUP(wish_done) struct wish wish = { 0 };
	AUTO_JSON json_object *spec = NULL;
	char path[PATH_MAX], cgroup[PATH_MAX];

	TEXT_FORMAT(path, "%s/config.json", state->bundle);
	if (client_read_settings(client) < 0 || client_read_spec(client, path, &spec, &wish) < 0)
		return -1;
	if (!wish.boards.count)
		return error_raise(&client->err, REASON_ARGUMENT,
				   "use the file that fpgalease export cdi prints",
				   "%s does not name this hook's board", path);
	/* The wrapper has leased the named boards already. */
	if (wish.wrapped)
		return 0;
	if (find_cgroup(state, cgroup, &client->err) < 0 ||
	    client_lease(client, "pre-start", &wish, client_request_in(client, cgroup), &lease) < 0)
		return -1;
	if (check_nodes(spec, lease, &client->err) == 0)
		return 0;
	client_release(client);
	return -1;
}

/* Only root can add a hook to a container, so this one may join any user's lease. */
static int join(struct client *client, const struct state *state, const char *lease)
{
	char cgroup[PATH_MAX];

	if (find_cgroup(state, cgroup, &client->err) < 0)
		return -1;
	return client_join(client, lease, false, cgroup, NULL);
}

int verb_hook(struct client *client, int count, char **words)
{
	CLEANUP(state_done) struct state state = { 0 };
	const char *kind = count >= 2 ? words[0] : NULL;
	bool fences = text_equal(kind, HOOK_FENCE), leases = text_equal(kind, HOOK_LEASE);
	bool joins = text_equal(kind, HOOK_JOIN);

	if (!fences && !leases && !joins && !text_equal(kind, HOOK_RELEASE))
		return error_raise(&client->err, REASON_ARGUMENT, "see " RUNTIME_PROGRAM "(1)",
				   "there is no such hook");
	if (read_state(&state, &client->err) < 0)
		return -1;
	/*
	 * A CDI hook is not told the runtime's root, so the lease is named after the bundle, which
	 * an engine makes for each container.
	 */
	name_lease(fences ? words[1] : state.bundle, state.id, client->lease);
	if (fences)
		return fence(client, &state, count - 2, words + 2);
	if (joins)
		return join(client, &state, words[1]);
	if (leases)
		return lease_devices(client, &state);
	/* Always succeed: after a failure runc would skip the poststop hooks of other programs. */
	client_release(client);
	return 0;
}
