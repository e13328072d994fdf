/* SPDX-License-Identifier: Apache-2.0 */
/* The library calls that are made for one container. */
#pragma once

#include "oci/spec.h"

struct client {
	struct fpgalease *handle;
	struct fpgalease_result *settings; /* NULL until client_read_settings() succeeds */
	char lease[ID_SIZE];
	char step[ID_SIZE + 32]; /* what a slow call is busy with */
	int64_t opened_ms;
	struct error err;
};

int client_open(struct client *client);
void client_done(struct client *client);

/* Takes `request` over. It and `result` may be NULL. */
int client_ask(struct client *client, const char *operation, struct fpgalease_request *request,
	       struct fpgalease_result **result);
int client_read_settings(struct client *client);
/* Returns 0 on a node that is disabled and on which no board is held, else 1. */
int client_needs_fences(struct client *client);
/* A request about the container's lease. */
struct fpgalease_request *client_request(const struct client *client);
/* The same, for a container that lives in `cgroup` from now on. */
struct fpgalease_request *client_request_in(const struct client *client, const char *cgroup);

int client_read_spec(struct client *client, const char *path, json_object **spec,
		     struct wish *wish);
/* Adds the wish to `request`, takes that over, and runs the operation within the engine's time. */
int client_lease(struct client *client, const char *operation, const struct wish *wish,
		 struct fpgalease_request *request, struct fpgalease_result **lease);
/*
 * Adds `cgroup` to a lease, or with NULL only asks what that lease has. `only_shared` is for a
 * lease that the container's user has named, which must be a held one with no user.
 */
int client_join(struct client *client, const char *held_lease, bool only_shared, const char *cgroup,
		struct fpgalease_result **lease);
/* Keeps client->err. A failure is only a warning: the next request reclaims the boards. */
void client_release(struct client *client);
