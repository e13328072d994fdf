/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "client/request.h"
#include "util/account.h"
#include "util/hardware.h"

#include <json-c/json_types.h>

/* What a successful operation gives. */
struct answer {
	json_object *result;
	/*
	 * If it fenced a process: the device nodes of the lease, and those of all other boards.
	 * Only the lists of nodes are filled in.
	 */
	struct hardware own, others;
};

/* Carries out an operation. The caller releases *ret, also after a failure. */
typedef int engine_fn(struct fpgalease *handle, const char *command,
		      const struct fpgalease_request *request, struct answer *ret);

struct fpgalease {
	char *config_path;
	engine_fn *engine; /* engine_spawn(), except in our programs that contain the engine */
	fpgalease_log_fn log;
	void *log_data;
	fpgalease_progress_fn progress;
	void *progress_data;
	atomic_bool cancel;
	struct error error;

	/* Set in a process that works for a caller in another. */
	const struct account *caller; /* NULL unless the privileged entry point serves a user */
	bool (*caller_gave_up)(void);
	int caller_socket;    /* which that caller hangs up to cancel; otherwise -1 */
	bool detached;        /* this is a background process; see helper/detach.h */
	bool outlives_caller; /* the operation now goes on, even if that caller gives up */

	const struct fpgalease_request *request; /* of the running operation */

	/* Kept from the operation that fenced this process, so that entering need not ask again. */
	struct {
		pid_t pid; /* tells this process from a child that it has forked since */
		char container[ID_SIZE];
		struct answer answer;
	} fenced;
};

/* Runs an operation through the handle's engine. `ret` may be NULL. */
int handle_run(struct fpgalease *handle, const char *command,
	       const struct fpgalease_request *request, json_object **ret);
/* Whether the running operation should give up. */
bool handle_is_cancelled(const struct fpgalease *handle);
void answer_done(struct answer *answer);
