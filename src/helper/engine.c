/* SPDX-License-Identifier: Apache-2.0 */
/*
 * fpgalease-engine: libfpgalease starts one for each operation, and an engine starts one for work
 * that is to outlive its call. It has its caller's rights.
 */
#include "client/engine.h"

#include "commands/engine.h"
#include "helper/detach.h"
#include "helper/serve.h"
#include "util/result.h"

#include <sysexits.h>

/* A background process should keep no file system busy, unless a path may be relative. */
static void leave_directory(const struct fpgalease *handle, const struct fpgalease_request *request)
{
	if (*handle->config_path == '/' && !request_text(request, "image") && chdir("/") < 0)
		return;
}

int main(int argc, char **argv)
{
	bool unheard = argc > 1 && text_equal(argv[1], ENGINE_BACKGROUND);
	bool detaches = unheard || (argc > 1 && text_equal(argv[1], ENGINE_DETACHED));
	char **words = argv + 1 + detaches;
	char cgroup[CGROUP_PATH_SIZE] = "";

	if (argc < 3 + detaches) {
		fputs("fpgalease-engine is run by libfpgalease, not by hand\n", stderr);
		return EX_USAGE;
	}

	const char *command = words[1];
	AUTO_REQUEST struct fpgalease_request *request = fpgalease_request_new();
	struct fpgalease *handle = request ? operation_new_handle(words[0]) : NULL;

	if (!handle)
		return EX_OSERR;
	serve_read_request(words + 2, request);
	/* In our place, and not as our child, so that its parent is the caller. */
	if (operation_needs_helper(command))
		engine_become_helper(handle, command, request, NULL);
	if (detaches && detach_begin(handle, cgroup) == 0)
		leave_directory(handle, request);
	if (!unheard)
		serve(handle, command, request);
	else if (!handle->error.code)
		fpgalease_command(handle, command, request, NULL);
	detach_end(cgroup);
	fpgalease_free(handle);
	return 0;
}
