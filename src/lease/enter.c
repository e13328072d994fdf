/* SPDX-License-Identifier: Apache-2.0 */
/* Putting the calling process under a lease. */
#include "lease/operations.h"

#include <string.h>

static enum fpgalease_code enter(struct fpgalease *handle, const struct fpgalease_request *request)
{
	const struct entry *entry = &handle->entry;
	json_object *lease = NULL;

	if (entry->pid == getpid() &&
	    text_equal(entry->container, request_text(request, "container")))
		return FPGALEASE_OK;

	enum fpgalease_code code = operation_run(handle, "enter", request, &lease);

	json_object_put(lease);
	return code;
}

enum fpgalease_code fpgalease_enter(struct fpgalease *handle,
				    const struct fpgalease_request *request,
				    struct fpgalease_result **result)
{
	enum fpgalease_code code = enter(handle, request);

	if (code == FPGALEASE_OK && result)
		*result = (struct fpgalease_result *)json_object_get(handle->entry.lease);
	return code;
}

static int set_environment(json_object *lease, struct error *err)
{
	json_object_object_foreach(json_object_object_get(lease, "env"), name, value)
	{
		if (setenv(name, json_object_get_string(value), true) < 0)
			return error_oom(err);
	}
	return 0;
}

enum fpgalease_code fpgalease_exec(struct fpgalease *handle,
				   const struct fpgalease_request *request, char *const argv[])
{
	CLEANUP(account_done) struct account account = { 0 };
	const char *user = request_text(request, "user");
	struct error *err = &handle->error;
	int unknown = user ? account_find(user, &account, err) : 0;

	if (unknown > 0)
		error_fill(err, FPGALEASE_USAGE, "this node has no user %s to run as", user);
	if (unknown || enter(handle, request) != FPGALEASE_OK ||
	    set_environment(handle->entry.lease, err) < 0 ||
	    (user && account_become(&account, err) < 0))
		return err->code;
	execvp(argv[0], argv);
	return FPGALEASE_OK;
}
