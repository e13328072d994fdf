/* SPDX-License-Identifier: Apache-2.0 */
#include "node/boards.h"

#include "node/history.h"
#include "store/outages.h"
#include "util/clock.h"

#define FAILURES_TO_REPORT 3

const char *board_state_name(const struct board *board)
{
	if (!board->hardware.present)
		return "missing";
	if (board->lease)
		return board->lease_state == LEASE_RELEASING ? "releasing" : "leased";
	if (board->quarantined)
		return "quarantined";
	return board->drained ? "drained" : "free";
}

bool board_is_usable(const struct board *board)
{
	return board->hardware.offered && board->hardware.present && !board->drained &&
	       !board->quarantined;
}

bool board_is_free(const struct board *board)
{
	return board_is_usable(board) && !board->lease && !board->config_pinned;
}

bool board_is_former(const struct board *board)
{
	return !board->hardware.offered && !board->hardware.present && !board->lease;
}

bool board_keeps_failing(const struct board *board)
{
	return board_is_usable(board) && board->contents.failures >= FAILURES_TO_REPORT;
}

bool board_opens(const struct board *board, const struct node *node)
{
	return node->role == FPGALEASE_NODE_TENANT || node->role == FPGALEASE_NODE_SHARED ||
	       (node->role == FPGALEASE_NODE_PROGRAMMING && board->programmable);
}

struct image_name board_coming_image(const struct board *board)
{
	struct image_name name = wanted_image(board->wanted);

	if (!*name.ip)
		TEXT_COPY(name.ip, board->contents.ip);
	return name;
}

void board_forget_holder(struct board *board)
{
	board->lease = board->expires_ms = 0;
	board->lease_state = 0;
	board->programmable = false;
	board->container[0] = board->user[0] = board->quota_user[0] = board->wanted[0] = '\0';
}

static void changed_hands(struct session *session, struct board *board)
{
	const struct type_config *type = session_type_of(session, board);

	session->may_load_ahead |= type && type->load_ahead;
	board->since_at = clock_wall_ms();
	board->since_ms = clock_boot_ms();
}

void board_lend(struct session *session, struct board *board, const struct lease *lease,
		struct holding *holding)
{
	const struct type_config *type = session_type_of(session, board);

	TEXT_COPY(holding->board, board->hardware.id);
	holding->programmable = type && type->tenant_programs;
	changed_hands(session, board);
	store_save_board(session->store, board);

	struct image_name image = history_image_of(session, holding);

	history_note(session, "leased",
		     (struct note){ lease, board->hardware.id, image.ip, .sha256 = image.sha256 });
}

void board_hand_over(struct session *session, struct board *board, const struct lease *lease,
		     const struct holding *holding)
{
	const struct plugin_info *plugin =
		vendor_plugin(session->vendor, session_type_of(session, board));
	struct contents *contents = &board->contents;
	bool same_user = *lease->user && text_equal(lease->user, contents->last_user);

	if (contents->exposure != EXPOSED_TO_NOBODY && !same_user)
		contents->exposure = EXPOSED_TO_ANYONE;
	if (contents->exposure == EXPOSED_TO_NOBODY &&
	    (holding->programmable || !plugin || plugin->flags & FPGALEASE_PLUGIN_TENANT_PROGRAMS))
		contents->exposure = *lease->user ? EXPOSED_TO_LAST_USER : EXPOSED_TO_ANYONE;
	contents->dirty = true;
	TEXT_COPY(contents->last_user, lease->user);
	store_save_board(session->store, board);
}

int64_t board_held_ms(const struct session *session, const struct board *board)
{
	/* Every request and every bootstrap records a discovery, by the clock of its own boot. */
	int64_t until_ms = session_has_rebooted(session) ? llabs(session->node.discovered_us) / 1000
							 : clock_boot_ms();

	return until_ms > board->since_ms ? until_ms - board->since_ms : 0;
}

struct image_name board_leased_image(const struct session *session, const struct board *board,
				     const struct lease *lease)
{
	for (size_t i = 0; lease && i < lease->holdings.count; i++)
		if (text_equal(lease->holdings.items[i].board, board->hardware.id))
			return history_image_of(session, &lease->holdings.items[i]);
	return (struct image_name){ 0 };
}

void board_take_back(struct session *session, struct board *board, const struct lease *lease)
{
	struct image_name image = board_leased_image(session, board, lease);
	int64_t held_ms = board_held_ms(session, board);

	history_note(session, "returned",
		     (struct note){ lease, board->hardware.id, image.ip, .timed = true,
				    .duration_ms = held_ms, .sha256 = image.sha256,
				    .at = session_has_rebooted(session) ? board->since_at + held_ms
									: 0 });
	session->transaction.wakes_waiters = true;
	changed_hands(session, board);
	store_save_board(session->store, board);
}

void board_record_outage(struct session *session, const struct board *board)
{
	struct error why;

	if (outage_save(session->config->state_dir, board, &why) < 0)
		session_log(session, LOG_WARNING,
			    "board %s is out of service in the store alone: %s", board->hardware.id,
			    why.message);
}

void board_quarantine(struct session *session, struct board *board, enum quarantine_end end,
		      const char *why)
{
	if (!board->lease)
		board->since_at = clock_wall_ms();
	board->quarantined = true;
	board->quarantine_end = end;
	board->health_passes = 0;
	TEXT_COPY(board->reason, why);
	board_record_outage(session, board);
	store_save_board(session->store, board);
	history_note(session, "quarantined",
		     (struct note){ .board = board->hardware.id, .detail = why });
	history_count(session, "quarantines", board->type, "", 1);
}

int board_end_quarantine(struct session *session, struct board *board, const char *why)
{
	if (!board->lease)
		board->since_at = clock_wall_ms();
	board->quarantined = false;
	TEXT_COPY(board->reason, board->drained ? "drained by an operator" : "");
	store_save_board(session->store, board);
	history_note(session, "resumed",
		     (struct note){ .board = board->hardware.id, .detail = why });
	session->transaction.wakes_waiters = true;
	return outage_save(session->config->state_dir, board, session->err);
}
