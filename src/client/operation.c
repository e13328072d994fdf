/* SPDX-License-Identifier: Apache-2.0 */
/* The caller's side of every operation. */
#include "client/handle.h"

#include <json-c/json_object.h>

static bool fences_this_process(const char *command, const struct fpgalease_request *request)
{
	const char *pid = request_text(request, "pid");

	return pid ? strtol(pid, NULL, 10) == getpid() : text_equal(command, "enter");
}

int handle_run(struct fpgalease *handle, const char *command,
	       const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(answer_done) struct answer answer = { 0 };

	if (request_check_whole(request, &handle->error) < 0)
		return -1;
	handle->request = request;

	int result = handle->engine(handle, command ?: "", request, &answer);

	handle->request = NULL;
	if (result < 0 && handle->error.code == FPGALEASE_CANCELLED)
		atomic_store(&handle->cancel, false);
	if (result < 0 && handle->error.code == FPGALEASE_OK)
		error_set_reason(&handle->error, REASON_BUG);
	if (result < 0)
		return -1;
	handle->error = (struct error){ 0 };
	if (ret)
		*ret = json_object_get(answer.result);
	if (text_equal(command, "post-complete") || text_equal(command, "release"))
		handle->fenced.pid = 0;
	if (fences_this_process(command, request)) {
		answer_done(&handle->fenced.answer);
		handle->fenced.answer = answer;
		answer = (struct answer){ 0 };
		handle->fenced.pid = getpid();
		TEXT_COPY(handle->fenced.container,
			  fpgalease_result_text(
				  (struct fpgalease_result *)handle->fenced.answer.result,
				  "container"));
	}
	return 0;
}

enum fpgalease_code fpgalease_command(struct fpgalease *handle, const char *command,
				      const struct fpgalease_request *request,
				      struct fpgalease_result **result)
{
	json_object *tree = NULL;

	if (text_equal(command, "enter"))
		return fpgalease_enter(handle, request, result);
	if (handle_run(handle, command, request, result ? &tree : NULL) < 0)
		return handle->error.code;
	if (result)
		*result = (struct fpgalease_result *)tree;
	return FPGALEASE_OK;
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
