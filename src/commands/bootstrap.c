/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/bootstrap.h"
#include "commands/operations.h"
#include "lease/reclaim.h"
#include "node/discovery.h"
#include "node/guards.h"

/* Logins must not get the boards just because the disk has failed. */
static int guard_after_failure(struct session *session)
{
	struct error why = *session->err;

	if (why.code == FPGALEASE_IO && session->config->enabled && session->vendor &&
	    guards_apply_without_store(session) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
	*session->err = why;
	return -1;
}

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
	    (node_is_fencing(session) ? bootstrap(session, CHECK_HEALTH_OF_ALL) < 0 ||
						discovery_check(session, NULL) < 0
				      : reclaim_all(session) < 0))
		return guard_after_failure(session);
	for (size_t i = 0; i < session->config->type_count; i++)
		session->may_load_ahead |= session->config->types[i].load_ahead;
	if (session->fence_failure.code) {
		*session->err = session->fence_failure;
		return -1;
	}
	return op_status(session, request, ret);
}
