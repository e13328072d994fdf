/* SPDX-License-Identifier: Apache-2.0 */
/* The calls that the wrapper takes part in. Each returns an exit status, or -1 with client->err. */
#pragma once

#include "oci/client.h"
#include "oci/invocation.h"
#include "oci/runtime.h"

struct wrapper {
	struct client client;
	struct invocation invocation;
	char runtime[PATH_MAX];
	char root[PATH_MAX];
};

/* Becomes the runtime, unless that fails. */
static inline int wrapper_pass(struct wrapper *wrapper)
{
	return runtime_exec(wrapper->runtime, wrapper->invocation.argv, &wrapper->client.err);
}

/* create and run */
/* A rootless runtime makes no device rules, and could not enforce any. */
bool wrapper_is_rootless(void);
int verb_launch(struct wrapper *wrapper);
int verb_delete(struct wrapper *wrapper);
int verb_update(struct wrapper *wrapper);
/* `words` follow "hook". */
int verb_hook(struct client *client, int count, char **words);
