/* SPDX-License-Identifier: Apache-2.0 */
/* For `init`: what every installed plugin finds, with no settings and no state. */
#pragma once

#include "node/session.h"

struct probed_plugin {
	char name[ID_SIZE];
	struct type_config type;
	struct vendor_call discovery;   /* a board is `offered` by the best plugin that sees it */
	const struct plugin_info *info; /* NULL if it did not start */
	struct error missing_tool;
};

struct probe_result {
	struct probed_plugin *items; /* by name */
	size_t count;
	bool idle; /* plugins were allowed to open boards */
};

/* `store_is_known` says that state_dir is really the node's. Fills a zeroed result. */
int probe_plugins(struct session *session, bool store_is_known, struct probe_result *ret);
void probe_result_done(struct probe_result *result);
/* The plugin's own found of a board that another has found; or NULL. */
const struct hardware *probe_find_same(const struct probed_plugin *plugin,
				       const struct hardware *board);
