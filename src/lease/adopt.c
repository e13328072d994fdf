/* SPDX-License-Identifier: Apache-2.0 */
/* Rebuilds leases from their second record; see store/holders.h. */
#include "lease/lifecycle.h"
#include "lease/survey.h"
#include "store/holders.h"
#include "util/clock.h"

/* A lease that has a record but has not started was cut off while it was being fenced. */
static bool is_known(struct session *session, int64_t token)
{
	EACH (board, session->boards)
		if (board->lease == token)
			return board->phase >= LEASE_RUNNING || session->token == token ||
			       lock_is_held(session->locks, LOCK_CONTAINER, board->container);
	return false;
}

static void restore_boards(struct session *session, const struct lease *lease,
			   const struct board_list *held)
{
	EACH (record, *held) {
		struct board *board = session_board(session, record->hardware.id);

		if (!board)
			continue;
		if (board->lease != lease->token)
			board_lend(session, board, lease, record->wanted, record - held->items);
		board->programmable = record->programmable;
		/* It was started with its IP, but what we recorded of that is lost. */
		board->contents = (struct contents){ .exposure = EXPOSED_TO_ANYONE };
		board->contents.from_user = text_equal(record->wanted, WANTED_OWN_IMAGE);
		if (text_is_id(record->wanted))
			TEXT_COPY(board->contents.ip, record->wanted);
		board_hand_over(session, board, lease);
	}
}

static int adopt(struct session *session, int64_t token, bool *adopted)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	CLEANUP(lease_done) struct lease stored = { 0 };
	CLEANUP(board_list_done) struct board_list held = { 0 };
	const char *state_dir = session->config->state_dir;
	int old = holder_read(state_dir, session->boot_id, token, &lease, &held, session->err);

	if (old)
		return old < 0 ? -1 : holder_remove(state_dir, token, session->err);

	int lost = store_load_lease(session->store, lease.container, token, &stored, session->err);

	if (lost < 0)
		return -1;
	if (!lost && stored.state >= LEASE_RUNNING)
		return lease_is_live(&stored) ? 0 : holder_remove(state_dir, token, session->err);

	lease.serial = lost ? ++session->node.serial : stored.serial;
	lease.by_reserve = stored.by_reserve;
	lease.named = true;
	lease.unfenced = lease.cgroups.count == 0;
	lease.created_at = lease.started_at = clock_wall_ms();
	lease.start_timeout = session->config->start_timeout_ms;
	TEXT_COPY(lease.image, stored.image);
	lease_touch(&lease);
	store_save_node(session->store, &session->node);
	store_add_lease(session->store, &lease);
	EACH (cgroup, lease.cgroups)
		store_save_cgroup(session->store, cgroup);
	restore_boards(session, &lease, &held);
	session_note(session, "running",
		     (struct note){ .lease = &lease, .detail = "restored from its second record" });
	if (lost)
		session_log(session, LOG_WARNING,
			    "the store had lost the lease of container %s, which is now restored",
			    lease.container);
	*adopted = true;
	return 0;
}

int adopt_holders(struct session *session, bool *adopted)
{
	struct token_list tokens = { 0 };
	int result = holder_list(session->config->state_dir, &tokens, session->err);

	EACH (token, tokens)
		if (result == 0 && !is_known(session, *token))
			result = adopt(session, *token, adopted);
	free(tokens.items);
	return result;
}
