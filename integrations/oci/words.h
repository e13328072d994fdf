/* SPDX-License-Identifier: Apache-2.0 */
/* What `export cdi` and fpgalease-runtime must agree on. */
#pragma once

#include "cli/call.h"

#define RUNTIME_PROGRAM "fpgalease-runtime"

/* Our hooks run as: fpgalease-runtime hook KIND ARGUMENT… */
#define HOOK_WORD "hook"
#define HOOK_FENCE "fence"         /* ROOT BOARD…, added by the wrapper */
#define HOOK_LEASE "createRuntime" /* BOARD, from a CDI file */
#define HOOK_RELEASE "poststop"    /* BOARD, likewise */

#define UNNAMED_NODE_SIZE 48

/* Where a result's DEVICE appears in a container. */
static inline const char *container_node_path(const struct fpgalease_result *device,
					      char unnamed[UNNAMED_NODE_SIZE])
{
	text_format(unnamed, UNNAMED_NODE_SIZE, "/dev/fpga-%.0f-%.0f",
		    fpgalease_result_number(device, "major"),
		    fpgalease_result_number(device, "minor"));
	return text_or(device, "path", unnamed);
}

/* A result's DEVICE as the type, major and minor of a node or a rule. NULL when out of memory. */
static inline json_object *container_numbers(const struct fpgalease_result *device)
{
	json_object *entry = json_object_new_object();

	json_put_text(&entry, "type", text_or(device, "kind", "c"));
	json_put(&entry, "major", json_object_new_int64(fpgalease_result_number(device, "major")));
	json_put(&entry, "minor", json_object_new_int64(fpgalease_result_number(device, "minor")));
	return entry;
}

/* Entry points change user. But outside /dev a node stays in a root that the host can see. */
static inline int container_node_mode(const char *path)
{
	return text_starts_with(path, "/dev/") ? 0666 : 0600;
}
