/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Leases boards for a container, prints what an executor needs to start it, and releases them.
 *
 *   cc -o caller caller.c $(pkg-config --cflags --libs fpgalease)
 *   ./caller c0 MCP=1:GEMM
 */
#include <fpgalease/fpgalease.h>
#include <stdio.h>

static enum fpgalease_code serve(struct fpgalease *handle, struct fpgalease_request *start,
				 struct fpgalease_request *end)
{
	struct fpgalease_result *lease = NULL;
	enum fpgalease_code code = fpgalease_pre_start(handle, start, &lease);

	if (code != FPGALEASE_OK)
		return code;

	const struct fpgalease_result *env = fpgalease_result_field(lease, "env");

	printf("join %s\n", fpgalease_result_text(lease, "cgroup"));
	for (size_t i = 0; i < fpgalease_result_count(env); i++) {
		const char *name = fpgalease_result_name(env, i);

		printf("set %s=%s\n", name, fpgalease_result_text(env, name));
	}
	fpgalease_result_free(lease);

	/* The container would run here. */

	return fpgalease_post_complete(handle, end, NULL);
}

int main(int argc, char **argv)
{
	struct fpgalease *handle = fpgalease_new(NULL);
	struct fpgalease_request *start = fpgalease_request_new(), *end = fpgalease_request_new();
	enum fpgalease_code code = FPGALEASE_USAGE;

	if (argc == 3 && handle && start && end) {
		fpgalease_request_add(start, "container", argv[1]);
		fpgalease_request_add(start, "request", argv[2]);
		fpgalease_request_add(end, "container", argv[1]);
		code = serve(handle, start, end);
		if (code != FPGALEASE_OK)
			fprintf(stderr, "%s\n", fpgalease_error_message(handle));
	}
	fpgalease_request_free(start);
	fpgalease_request_free(end);
	fpgalease_free(handle);
	return fpgalease_exit_status(code);
}
