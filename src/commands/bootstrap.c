/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/bootstrap.h"
#include "commands/operations.h"
#include "lease/reclaim.h"
#include "node/discovery.h"

int op_bootstrap(struct session *session, const struct fpgalease_request *request,
		 json_object **ret)
{
	if (!session->config->enabled) {
		session_log(session, LOG_NOTICE, "FPGA boards are disabled in %s",
			    session->config->path);
		if (!session_store_exists(session))
			return op_status(session, request, ret);
	}
	if (node_open(session) < 0 ||
	    (node_is_fencing(session) ? bootstrap(session) < 0 || discovery_check(session, NULL) < 0
				      : reclaim_all(session) < 0))
		return -1;
	if (session->fence_failure.code) {
		*session->err = session->fence_failure;
		return -1;
	}
	return op_status(session, request, ret);
}
