/* SPDX-License-Identifier: Apache-2.0 */
/* Putting the calling process under a lease. */
#include "client/proxy.h"
#include "commands/operations.h"
#include "fence/view.h"

#include <string.h>

#define ENTER_KEYS "container user account attempt"

/* Without root it is the entry point that asks, so the request must say who we are. */
static int fence_self(struct fpgalease *handle, const struct fpgalease_request *request)
{
	const struct entry *entry = &handle->entry;
	json_object *lease = NULL;
	char pid[16];

	if (request_check(request, "enter", ENTER_KEYS, &handle->error) < 0)
		return -1;
	if (entry->pid == getpid() &&
	    text_equal(entry->container, request_text(request, "container")))
		return 0;

	struct fpgalease_request *own = fpgalease_request_new();

	if (!own)
		return error_oom(&handle->error);
	for (size_t i = 0; request && i < request->count; i++)
		fpgalease_request_add(own, request->items[i].key, request->items[i].value);
	TEXT_FORMAT(pid, "%d", getpid());
	if (geteuid() != 0)
		fpgalease_request_add(own, "pid", pid);

	enum fpgalease_code code = operation_run(handle, "enter", own, &lease);

	fpgalease_request_free(own);
	json_object_put(lease);
	return code == FPGALEASE_OK ? 0 : -1;
}

/* `user` is the request's, if the caller has looked it up: a directory can be slow to answer. */
static int enter_view(struct fpgalease *handle, const struct fpgalease_request *request,
		      const struct account *user)
{
	CLEANUP(account_done) struct account found = { 0 };
	const struct entry *entry = &handle->entry;
	const char *account = request_text(request, "account");
	const char *name = account ? account : request_text(request, "user");
	const struct account *named = account ? NULL : user;
	int unknown = !name;

	if (name && !named) {
		unknown = account_find(name, &found, &handle->error);
		named = &found;
	}

	bool for_caller = unknown || (handle->caller && named->uid == handle->caller->uid);
	struct view view = { entry->own.nodes, entry->own.node_count, entry->others.nodes,
			     entry->others.node_count, for_caller ? handle->caller : named };

	if (unknown > 0 && account)
		return error_set(&handle->error, FPGALEASE_USAGE,
				 "--account: this node has no user %s; name a local account",
				 account);
	return unknown < 0 ? -1 : view_enter(&view, &handle->error);
}

enum fpgalease_code fpgalease_enter(struct fpgalease *handle,
				    const struct fpgalease_request *request,
				    struct fpgalease_result **result)
{
	if (geteuid() != 0) {
		error_fill(&handle->error, FPGALEASE_REFUSED,
			   "fpgalease_enter() needs root; use fpgalease_exec()");
		return FPGALEASE_REFUSED;
	}
	if (fence_self(handle, request) < 0 || enter_view(handle, request, NULL) < 0)
		return handle->error.code;
	if (result)
		*result = (struct fpgalease_result *)json_object_get(handle->entry.lease);
	return FPGALEASE_OK;
}

int entry_set_environment(const struct entry *entry, struct error *err)
{
	const struct fpgalease_result *env =
		fpgalease_result_field((const struct fpgalease_result *)entry->lease, "env");

	for (size_t i = 0; i < fpgalease_result_count(env); i++) {
		const char *name = fpgalease_result_name(env, i);

		if (setenv(name, fpgalease_result_text(env, name), true) < 0)
			return error_oom(err);
	}
	return 0;
}

/* Returns 0 when all that is left is to execute. */
static int prepare(struct fpgalease *handle, const struct fpgalease_request *request,
		   char *const argv[])
{
	CLEANUP(account_done) struct account account = { 0 };
	const char *user = request_text(request, "user");
	struct error *err = &handle->error;
	int unknown = user ? account_find(user, &account, err) : 0;

	if (unknown)
		return unknown < 0 ? -1
				   : error_set(err, FPGALEASE_USAGE,
					       "this node has no user %s to run as; name a local "
					       "account, or leave out --user",
					       user);
	if (geteuid() != 0 && user && account.uid != getuid())
		return error_set(err, FPGALEASE_REFUSED,
				 "only root may run a command as another user; leave out --user");
	if (geteuid() != 0)
		return fence_self(handle, request) < 0 ? -1 : proxy_exec(handle, request, argv);
	if (fence_self(handle, request) < 0 ||
	    enter_view(handle, request, user ? &account : NULL) < 0 ||
	    entry_set_environment(&handle->entry, err) < 0)
		return -1;
	if (!user)
		return 0;
	if (setenv("HOME", account.home, true) < 0 || setenv("USER", account.name, true) < 0 ||
	    setenv("LOGNAME", account.name, true) < 0)
		return error_oom(err);
	return account_become(&account, err);
}

void program_execute(char *const argv[], struct error *err)
{
	execvp(argv[0], argv);
	error_fill(err, errno == ENOENT ? FPGALEASE_NOT_FOUND : FPGALEASE_NOT_EXECUTABLE,
		   "cannot execute '%s': %m; check its %s", argv[0],
		   errno == ENOENT ? "name and $PATH" : "permissions and format");
}

enum fpgalease_code fpgalease_exec(struct fpgalease *handle,
				   const struct fpgalease_request *request, char *const argv[])
{
	if (!argv || !argv[0])
		error_fill(&handle->error, FPGALEASE_USAGE,
			   "there is no command to execute; give one");
	else if (prepare(handle, request, argv) == 0)
		program_execute(argv, &handle->error);
	return handle->error.code;
}
