/* SPDX-License-Identifier: Apache-2.0 */
/* What `export cdi` and fpgalease-runtime must agree on. */
#pragma once

#include "util/builder.h"
#include "util/result.h"

#define RUNTIME_PROGRAM "fpgalease-runtime"

/* Our hooks run as: fpgalease-runtime hook KIND ARGUMENT… */
#define HOOK_WORD "hook"
#define HOOK_FENCE "fence"         /* ROOT BOARD…, added by the wrapper */
#define HOOK_LEASE "createRuntime" /* BOARD, from a CDI file */
#define HOOK_RELEASE "poststop"    /* BOARD, likewise */
#define HOOK_JOIN "join"           /* LEASE, from a CDI file that the lease's maker writes */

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

/* Its other paths, such as a link in /dev/serial/by-id, which become nodes too. NULL past the last.
 */
static inline const char *container_link_path(const struct fpgalease_result *device, size_t index)
{
	const struct fpgalease_result *links = fpgalease_result_field(device, "links");

	return fpgalease_result_text(fpgalease_result_item(links, index), NULL);
}

/* Adds a node or a rule to `list`, with the type, major and minor of a result's DEVICE. */
static inline json_object *container_put_device(struct builder *builder, json_object *list,
						const struct fpgalease_result *device)
{
	json_object *entry = put_object(builder, list, NULL);

	put_string(builder, entry, "type", text_or(device, "kind", "c"));
	put_int(builder, entry, "major", fpgalease_result_number(device, "major"));
	put_int(builder, entry, "minor", fpgalease_result_number(device, "minor"));
	return entry;
}

/*
 * Use 0666 under /dev, as the container may switch user. Elsewhere the host can reach the node, so
 * use 0600.
 */
static inline int container_node_mode(const char *path)
{
	return text_starts_with(path, "/dev/") ? 0666 : 0600;
}
