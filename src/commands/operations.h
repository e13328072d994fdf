/* SPDX-License-Identifier: Apache-2.0 */
/* The operations. Each is given an open session and a request with none but its own keys. */
#pragma once

#include "client/request.h"
#include "node/session.h"
#include "util/builder.h"

typedef int operation_fn(struct session *session, const struct fpgalease_request *request,
			 json_object **ret);

operation_fn op_bootstrap, op_load_ahead;
operation_fn op_reserve, op_pre_start, op_enter, op_reacquire, op_load, op_reset;
operation_fn op_acquire, op_join, op_extend, op_find;
operation_fn op_post_complete, op_release, op_teardown;
operation_fn op_status, op_history, op_metrics, op_settings;
operation_fn op_doctor, op_init, op_plugin_check;
operation_fn op_drain, op_resume;
operation_fn op_ip_add, op_ip_rm, op_ip_list, op_ip_inspect, op_ip_prefetch, op_ip_prune;

/* The type that the key "type" names. Leaves *ret as it is where the key is absent. */
int find_requested_type(struct session *session, const struct fpgalease_request *request,
			const struct type_config **ret);
