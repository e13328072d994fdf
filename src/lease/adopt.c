/* SPDX-License-Identifier: Apache-2.0 */
/* Rebuilds what has a second record: see store/holders.h and store/outages.h. */
#include "lease/fences.h"
#include "lease/lifecycle.h"
#include "lease/survey.h"
#include "store/holders.h"
#include "store/outages.h"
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

void adopt_distrust_boards(struct session *session, const struct token_list *holders)
{
	EACH (board, session->boards) {
		bool held = false;

		EACH (token, *holders)
			held |= board->lease == *token;
		if (held)
			continue;
		board->contents = (struct contents){ .exposure = EXPOSED_TO_ANYONE,
						     .dirty = true,
						     .cut_off = board->contents.cut_off };
		store_save_board(session->store, board);
	}
}

/* A board that is missing just now must come back as it was, not as a free one. */
static struct board *find_or_add(struct session *session, const struct board *record, bool offered)
{
	struct board *board = session_board(session, record->hardware.id);

	if (board || !(board = APPEND(session->boards.items, session->boards.count)))
		return board;
	TEXT_COPY(board->hardware.id, record->hardware.id);
	TEXT_COPY(board->type, record->type);
	board->hardware.offered = offered;
	board->hardware.numa_node = -1;
	board->position = session->boards.count;
	return board;
}

static int restore_boards(struct session *session, const struct lease *lease,
			  const struct board_list *held)
{
	EACH (record, *held) {
		struct board *board = find_or_add(session, record, true);

		if (!board)
			return error_oom(session->err);
		if (board->lease != lease->token)
			board_lend(session, board, lease, record->wanted, record - held->items);
		board->programmable = record->programmable;
		/* It was started with its IP, but what we recorded of that is lost. */
		board->contents = (struct contents){ .exposure = EXPOSED_TO_ANYONE };
		board->contents.from_user = text_equal(record->wanted, WANTED_OWN_IMAGE);
		if (text_is_id(record->wanted))
			TEXT_COPY(board->contents.ip, record->wanted);
		board_hand_over(session, board, lease);
		board->phase = lease->state;
		store_save_board(session->store, board);
	}
	return 0;
}

static int adopt(struct session *session, int64_t token, bool *adopted, bool *set_back)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	CLEANUP(lease_done) struct lease stored = { 0 };
	CLEANUP(board_list_done) struct board_list held = { 0 };
	const char *state_dir = session->config->state_dir;

	lease.start_timeout = session->config->start_timeout_ms;

	int old = holder_read(state_dir, session->boot_id, token, &lease, &held, session->err);

	if (old)
		return old < 0 ? -1 : holder_remove(state_dir, token, session->err);

	int lost = store_load_lease(session->store, lease.container, token, &stored, session->err);

	if (lost < 0)
		return -1;
	if (!lost && stored.state >= LEASE_RUNNING)
		return lease_is_live(&stored) ? 0 : holder_remove(state_dir, token, session->err);

	lease.serial = lost ? ++session->node.serial : stored.serial;
	lease.named = true;
	lease.unfenced = lease.cgroups.count == 0;
	lease.created_at = lease.started_at = clock_wall_ms();
	TEXT_COPY(lease.image, stored.image);
	lease_touch(&lease);
	store_save_node(session->store, &session->node);
	store_add_lease(session->store, &lease);
	EACH (cgroup, lease.cgroups)
		store_save_cgroup(session->store, cgroup);
	if (restore_boards(session, &lease, &held) < 0)
		return -1;
	session_note(session, lease_state_name(lease.state),
		     (struct note){ .lease = &lease, .detail = "restored from its second record" });
	if (lost)
		session_log(session, LOG_WARNING,
			    "the store had lost the lease of container %s, which is now restored",
			    lease.container);
	*adopted = true;
	*set_back |= lost;
	return 0;
}

static bool says_more(const struct board *one, const struct board *other)
{
	return (one->drained && !other->drained) || (one->quarantined && !other->quarantined);
}

static void restore_outage(struct session *session, struct board *board, const struct board *record)
{
	if (!board->lease)
		board->since_at = clock_wall_ms();
	if (!board->quarantined)
		TEXT_COPY(board->reason, record->reason);
	board->drained |= record->drained;
	board->quarantined |= record->quarantined;
	store_save_board(session->store, board);
	session_note(session, record->quarantined ? "quarantined" : "drained",
		     (struct note){ .board = board->hardware.id, .detail = record->reason });
}

static bool lacks_record(const struct board *board, const struct board_list *records)
{
	EACH (record, *records)
		if (text_equal(record->hardware.id, board->hardware.id))
			return says_more(board, record);
	return board->drained || board->quarantined;
}

int adopt_outages(struct session *session)
{
	CLEANUP(board_list_done) struct board_list records = { 0 };

	if (outage_list(session->config->state_dir, &records, session->err) < 0)
		return -1;
	EACH (record, records) {
		struct board *board = find_or_add(session, record, false);

		if (!board)
			return error_oom(session->err);
		if (says_more(record, board))
			restore_outage(session, board, record);
	}
	EACH (board, session->boards)
		if (lacks_record(board, &records))
			board_record_outage(session, board);
	return 0;
}

int adopt_holders(struct session *session, bool *adopted)
{
	struct token_list tokens = { 0 };
	int result = holder_list(session->config->state_dir, &tokens, session->err);
	bool set_back = false;

	EACH (token, tokens)
		if (result == 0 && !is_known(session, *token))
			result = adopt(session, *token, adopted, &set_back);
	if (set_back)
		adopt_distrust_boards(session, &tokens);
	free(tokens.items);
	return result == 0 && set_back ? adopt_outages(session) : result;
}

int adopt_strays(struct session *session)
{
	struct token_list tokens = { 0 };
	bool stray = false, adopted = false;

	if (!text_equal(session->node.boot_id, session->boot_id))
		return 0;

	int result = holder_list(session->config->state_dir, &tokens, session->err);

	EACH (token, tokens)
		stray |= !is_known(session, *token);
	free(tokens.items);
	if (result < 0 || !stray)
		return result;
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	result = adopt_holders(session, &adopted);
	if (result == 0 && adopted)
		result = fences_renew_all(session, &(struct device_list){ 0 });
	return session_end(session, result < 0 ? -1 : 1);
}
