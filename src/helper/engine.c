/* SPDX-License-Identifier: Apache-2.0 */
/* fpgalease-engine: libfpgalease starts one for each operation. It has its caller's rights. */
#include "client/engine.h"

#include "commands/engine.h"
#include "helper/serve.h"
#include "util/result.h"

#include <sysexits.h>

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("fpgalease-engine is run by libfpgalease, not by hand\n", stderr);
		return EX_USAGE;
	}

	const char *command = argv[2];
	AUTO_REQUEST struct fpgalease_request *request = fpgalease_request_new();
	struct fpgalease *handle = request ? operation_new_handle(argv[1]) : NULL;

	if (!handle)
		return EX_OSERR;
	serve_read_request(argv + 3, request);
	/* In our place, and not as our child, so that its parent is the caller. */
	if (operation_needs_helper(command))
		engine_become_helper(handle, command, request, NULL);
	serve(handle, command, request);
	fpgalease_free(handle);
	return 0;
}
