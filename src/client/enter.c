/* SPDX-License-Identifier: Apache-2.0 */
/* Putting the calling process under a lease. */
#include "client/enter.h"

#include "client/engine.h"
#include "fence/view.h"

#include <json-c/json_object.h>

#define ENTER_KEYS "container user account attempt"

static int fence_self(struct fpgalease *handle, const struct fpgalease_request *request)
{
	if (request_check(request, "enter", ENTER_KEYS, &handle->error) < 0)
		return -1;
	if (handle->fenced.pid == getpid() &&
	    text_equal(handle->fenced.container, request_text(request, "container")) && request &&
	    !atomic_load(&request->cancelled))
		return 0;
	return handle_run(handle, "enter", request, NULL);
}

/* `user` is the account of the key "user" if that has been looked up, which can be slow; or NULL.
 */
static int enter_view(struct fpgalease *handle, const struct fpgalease_request *request,
		      const struct account *user)
{
	CLEANUP(account_done) struct account found = { 0 };
	const struct answer *lease = &handle->fenced.answer;
	const char *account = request_text(request, "account");
	const char *name = account ? account : request_text(request, "user");
	const struct account *named = account ? NULL : user;
	int unknown = !name;

	if (name && !named) {
		unknown = account_find(name, &found, &handle->error);
		named = &found;
	}

	bool for_caller = unknown || (handle->caller && named->uid == handle->caller->uid);
	struct view view = { lease->own.nodes, lease->own.node_count, lease->others.nodes,
			     lease->others.node_count, for_caller ? handle->caller : named };

	if (unknown > 0 && account)
		return error_raise(&handle->error, REASON_ARGUMENT, "name a local account",
				   "--account: this node has no user %s", account);
	return unknown < 0 ? -1 : view_enter(&view, &handle->error);
}

enum fpgalease_code fpgalease_enter(struct fpgalease *handle,
				    const struct fpgalease_request *request,
				    struct fpgalease_result **result)
{
	if (geteuid() != 0) {
		error_record(&handle->error, REASON_PRIVILEGE, "use fpgalease_exec()",
			     "fpgalease_enter() needs root");
		return FPGALEASE_REFUSED;
	}
	if (fence_self(handle, request) < 0 || enter_view(handle, request, NULL) < 0)
		return handle->error.code;
	if (result)
		*result = (struct fpgalease_result *)json_object_get(handle->fenced.answer.result);
	return FPGALEASE_OK;
}

int enter_set_environment(struct fpgalease *handle)
{
	const struct fpgalease_result *env = fpgalease_result_field(
		(const struct fpgalease_result *)handle->fenced.answer.result, "env");

	for (size_t i = 0; i < fpgalease_result_count(env); i++) {
		const char *name = fpgalease_result_name(env, i);

		if (setenv(name, fpgalease_result_text(env, name), true) < 0)
			return error_oom(&handle->error);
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

	if (unknown < 0)
		return -1;
	if (unknown)
		return error_raise(err, REASON_ARGUMENT,
				   "name a local account, or leave out --user",
				   "this node has no user %s to run as", user);
	if (geteuid() != 0 && user && account.uid != getuid())
		return error_raise(err, REASON_PRIVILEGE, "leave out --user",
				   "only root may run a command as another user");
	if (geteuid() != 0)
		return fence_self(handle, request) < 0
			       ? -1
			       : engine_become_helper(handle, "exec", request, argv);
	if (fence_self(handle, request) < 0 ||
	    enter_view(handle, request, user ? &account : NULL) < 0 ||
	    enter_set_environment(handle) < 0)
		return -1;
	if (!user)
		return 0;
	if (setenv("HOME", account.home, true) < 0 || setenv("USER", account.name, true) < 0 ||
	    setenv("LOGNAME", account.name, true) < 0)
		return error_oom(err);
	return account_become(&account, err);
}

void enter_execute(char *const argv[], struct error *err)
{
	execvp(argv[0], argv);
	error_record(err, errno == ENOENT ? REASON_NOT_FOUND : REASON_NOT_EXECUTABLE,
		     errno == ENOENT ? "check its name and $PATH"
				     : "check its permissions and format",
		     "cannot execute '%s': %m", argv[0]);
}

enum fpgalease_code fpgalease_exec(struct fpgalease *handle,
				   const struct fpgalease_request *request, char *const argv[])
{
	if (!argv || !argv[0])
		error_record(&handle->error, REASON_ARGUMENT, "give one",
			     "there is no command to execute");
	else if (prepare(handle, request, argv) == 0)
		enter_execute(argv, &handle->error);
	return handle->error.code;
}
