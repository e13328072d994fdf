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

	const struct account *caller; /* set by the privileged entry point; NULL for root */
	struct entry entry;           /* kept from the call that fenced this process */
};

void entry_done(struct entry *entry);
