/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "util/account.h"
#include "util/hardware.h"

#include <json-c/json_types.h>
#include <stdatomic.h>

/* A lease as the process that was fenced under it needs it. */
struct entry {
	pid_t pid;
	char container[ID_SIZE];
	struct hardware own, others; /* just lists of nodes */
	json_object *lease;
};

struct fpgalease {
	char *config_path;
	fpgalease_log_fn log;
	void *log_data;
	fpgalease_progress_fn progress;
	void *progress_data;
	atomic_bool cancel;
	struct error error;

	/* Set by the privileged entry point. */
	const struct account *caller; /* NULL for root */
	bool (*caller_is_gone)(void);

	struct entry entry; /* kept from the call that fenced this process */
};

int entry_set_environment(const struct entry *entry, struct error *err);
void entry_done(struct entry *entry);
