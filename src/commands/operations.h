/* SPDX-License-Identifier: Apache-2.0 */
/* The operations. Each is given an open session and a request with none but its own keys. */
#pragma once

#include "client/request.h"
#include "node/session.h"
#include "util/builder.h"

typedef int operation_fn(struct session *session, const struct fpgalease_request *request,
			 json_object **ret);

operation_fn op_bootstrap;
operation_fn op_reserve, op_pre_start, op_enter, op_reacquire, op_load;
operation_fn op_post_complete, op_teardown;
operation_fn op_status, op_history, op_metrics, op_settings;
operation_fn op_doctor, op_init;
operation_fn op_drain, op_resume;
operation_fn op_ip_add, op_ip_list, op_ip_inspect, op_ip_prefetch, op_ip_prune;

/*
 * Whether containers get a fence: on an enabled node, and on a disabled one while a board is
 * leased. The store must be open.
 */
bool node_is_fencing(const struct session *session);
/* Opens the store, and bootstraps if it is new, the node has rebooted or the file has changed. */
int bootstrap_if_due(struct session *session);
/* Fails with FPGALEASE_UNAVAILABLE unless enabled = true. */
int require_enabled(struct session *session);
/* The type that the key "type" names. Leaves *ret as it is where the key is absent. */
int find_requested_type(struct session *session, const struct fpgalease_request *request,
			const struct type_config **ret);
