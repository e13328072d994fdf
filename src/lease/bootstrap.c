/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/bootstrap.h"

#include "board/health.h"
#include "lease/reclaim.h"
#include "node/ahead.h"
#include "node/discovery.h"
#include "node/reconcile.h"
#include "store/holders.h"
#include "store/wakeups.h"

#define BRIEFLY_MS 3000

/* Whether a board is still pinned to an older file, although its lease has ended. */
static bool has_stale_pin(const struct session *session)
{
	EACH (board, session->boards)
		if (board->config_pinned && !board->lease)
			return true;
	return false;
}

bool node_is_fencing(const struct session *session)
{
	CLEANUP(token_list_done) struct token_list holders = { 0 };
	struct error ignored;

	if (session->config->enabled)
		return true;
	EACH (board, session->boards)
		if (board->lease)
			return true;
	/* The store may have been lost, and not yet rebuilt. */
	return holder_list(session->config->state_dir, &holders, &ignored) < 0 || holders.count;
}

int node_open(struct session *session)
{
	return !session->store && session_open_store(session) < 0 ? -1 : session_read(session);
}

int bootstrap(struct session *session, enum health_effort effort)
{
	bool enabled = session->config->enabled;

	/* After a reboot, placement needs the read-back that comes with the check. */
	if (effort == CHECK_HEALTH_LATER && session_has_rebooted(session))
		effort = CHECK_HEALTH_BRIEFLY;
	/* The new file may have renamed or removed the board that is being loaded ahead. */
	if (reconcile_is_due(session) && ahead_cut_short(session) < 0)
		return -1;
	if ((enabled && discovery_run_idle(session) < 0) || reconcile_afresh(session, true) < 0 ||
	    reclaim_all(session) < 0 ||
	    (has_stale_pin(session) && reconcile_afresh(session, false) < 0) ||
	    health_end_stuck_quarantines(session) < 0)
		return -1;
	if (enabled && effort != CHECK_HEALTH_LATER &&
	    health_check_free_boards(session, effort == CHECK_HEALTH_BRIEFLY ? BRIEFLY_MS : 0) < 0)
		return -1;
	/* A health check may have reset a card, and so moved its numbers. */
	discovery_forget(session);
	if (reconcile_begin(session, STORE_WRITE) < 0)
		return -1;
	wakeup_remove_unused(session->config->state_dir);
	if (session_end(session, 0) < 0)
		return -1;
	vendor_rest(session->vendor);
	vendor_clear_strays(session->vendor);
	return session_check_cancel(session);
}

int bootstrap_if_due(struct session *session, enum health_effort effort)
{
	if (node_open(session) < 0)
		return -1;
	if (session->read_only || !node_is_fencing(session))
		return 0;
	return reconcile_is_due(session) || has_stale_pin(session)
		       ? bootstrap(session, effort)
		       : health_end_stuck_quarantines(session);
}

int bootstrap_before_release(struct session *session)
{
	if (bootstrap_if_due(session, CHECK_HEALTH_LATER) == 0)
		return 0;
	if (!session->store || !text_equal(session->node.boot_id, session->boot_id))
		return -1;
	session_log(session, LOG_WARNING, "%s", session->err->message);
	return 0;
}
