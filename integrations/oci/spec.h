/* SPDX-License-Identifier: Apache-2.0 */
/* A container's config.json: what it asks of us, and what we add to it. */
#pragma once

#include "oci/document.h"
#include "util/oci.h"

/* Texts belong to the spec, and are NULL where nothing is asked. */
struct wish {
	const char *request, *ip, *wait, *where, *whole_card;
	const char *held_lease;  /* to join, in place of a request */
	struct text_list boards; /* named as CDI devices */
	struct text_list tags;   /* KEY=VALUE */
	bool ignored_env;        /* a request there, which allow_env has turned off */
	bool wrapped;            /* the wrapper's hook is there */
};

/* Refuses a spec if a runtime might read the parts that we use differently than we do. */
int spec_check(json_object *spec, struct error *err);
/* Call wish_done() whatever it returns. */
int spec_read_wish(json_object *spec, bool allow_env, struct wish *ret, struct error *err);
void wish_done(struct wish *wish);

/* The kind of one of our hooks, or NULL for another's. */
const char *spec_hook_kind(json_object *hook);
/* Whether a createRuntime hook joins the container to that lease, or with NULL to any. */
bool spec_joins(json_object *spec, const char *lease);
/* Whether an entry of linux.devices, or a rule, has the very numbers of a result's DEVICE. */
bool spec_names_device(json_object *entry, const struct fpgalease_result *device);
bool spec_rule_allows(json_object *rule);
json_object *spec_nodes(json_object *spec);
json_object *spec_rules(json_object *spec);

/* spec_access.c */

bool spec_has_user_namespace(json_object *spec);
/* Whether its rules start from allowing every device, as a privileged container's do. */
bool spec_allows_all(json_object *spec);
/*
 * In such rules, the one that denies a wildcard that covers `device`; or
 * NULL. No later rule can make an exception to it. A NULL device stands for any.
 */
json_object *spec_wildcard_denial(json_object *spec, const struct fpgalease_result *device);
/* Refuses a spec whose container could not open a board of the lease. */
int spec_check_access(json_object *spec, const struct fpgalease_result *lease, struct error *err);

/*
 * spec_edit.c. These need a spec that has passed spec_check(), and are made in this order.
 * A NULL lease holds no board.
 */

/* Takes out the wrapper's hook, and the nodes, rules and variables that it lists as added. */
void spec_forget_lease(json_object *spec);
/* Whether it has a node or an exact rule that could be a board's. */
bool spec_may_name_boards(json_object *spec);
/*
 * Takes out the nodes and exact allow rules of whatever `status` knows, unless it belongs to
 * `lease` or to one that a hook joins. `paths` gets the paths of those nodes, as many as fit.
 */
#define STRIPPED_SIZE 200
void spec_strip_boards(json_object *spec, const struct fpgalease_result *status,
		       const struct fpgalease_result *lease, char paths[STRIPPED_SIZE]);
/* Adds the lease's nodes, allow rules and environment. */
int spec_grant(json_object *spec, const struct fpgalease_result *lease, struct error *err);

/* In the hook's environment, the held lease that the container joins. */
#define HELD_LEASE_VARIABLE "FPGALEASE_HELD_LEASE"

struct fence_hook {
	const char *program, *config, *root;
	const char *held_lease; /* or NULL */
};

int spec_add_fence(json_object *spec, const struct fence_hook *hook,
		   const struct fpgalease_result *lease, struct error *err);
