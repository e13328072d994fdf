/* SPDX-License-Identifier: Apache-2.0 */
/* Brings the store's boards into line with a survey. */
#include "node/adopt.h"
#include "node/fences.h"
#include "node/frozen.h"
#include "node/lifecycle.h"
#include "util/clock.h"

#include <string.h>

#define UNSEEN (-1) /* as a position, until the survey has been gone through */

struct reckoning {
	struct session *session;
	bool new_file, outage_inherited;
	bool moved;     /* some node has come, gone or changed */
	int *positions; /* as stored, by index */
	size_t stored;
};

static bool has_rebooted(const struct session *session)
{
	return !text_equal(session->node.boot_id, session->boot_id);
}

/* A call that read the file before another recorded its successor must not bring it back. */
static bool is_outdated(const struct session *session)
{
	return session->node.config_stamp != (int64_t)session->config->stamp &&
	       !has_rebooted(session) && session->node.stamped_us > session->config_read_us;
}

static bool was_set_back(const struct session *session)
{
	return session->node.serial < session->least_serial;
}

bool reconcile_is_due(const struct session *session)
{
	return has_rebooted(session) || was_set_back(session) ||
	       (session->node.config_stamp != (int64_t)session->config->stamp &&
		!is_outdated(session));
}

/*
 * For a board that may have lost power, and started some build from its flash. Where an identity is
 * exact the digest stays, to contradict a board that kept an image which has since been replaced.
 */
static void forget_design(struct session *session, struct board *board)
{
	const struct type_config *type = session_type_of(session, board);

	if (!vendor_can(session->vendor, type, VENDOR_LOADED) || type->assume_unchanged)
		board->contents.ip[0] = board->contents.identity[0] = '\0';
	if (!vendor_has_flag(session->vendor, type, FPGALEASE_PLUGIN_EXACT_IDENTITY))
		board->contents.sha256[0] = '\0';
}

static int end_last_boot(struct session *session)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (store_load_live_leases(session->store, &leases, session->err) < 0)
		return -1;
	EACH (lease, leases) {
		EACH (board, session->boards)
			if (board->lease == lease->token)
				board_take_back(session, board, lease);
		if ((lease->state != LEASE_RELEASING &&
		     lease_move(session, lease, LEASE_RELEASING, NULL) < 0) ||
		    lease_move(session, lease, LEASE_RELEASED, "the node has rebooted") < 0)
			return -1;
		store_save_lease(session->store, lease);
	}
	EACH (board, session->boards) {
		forget_design(session, board);
		board->contents.programmed_ms = board->since_ms = 0;
		store_save_board(session->store, board);
	}
	session->node.surveyed_us = 0;
	session->node.guards[0] = '\0';
	return 0;
}

static bool discovery_failed(struct session *session, const struct board *board)
{
	const struct type_config *type = session_type_of(session, board);

	return type && vendor_failed(&session->survey->calls[type - session->config->types]);
}

/* What the next holder must be protected from, should the board be offered again. */
static bool has_past(const struct board *board)
{
	const struct contents *contents = &board->contents;

	return board->drained || board->quarantined || contents->dirty || contents->cut_off ||
	       contents->from_user || contents->exposure != EXPOSED_TO_NOBODY;
}

/* A board that the file now calls by another name is still drained, and still needs its scrub. */
static void inherit(struct reckoning *reckoning, struct board *heir, const struct hardware *seen)
{
	for (size_t i = 0; i < reckoning->stored; i++) {
		struct board *old = &reckoning->session->boards.items[i];

		if (!(reckoning->new_file || old->frozen) || old == heir ||
		    !hardware_overlaps(&old->hardware, seen) ||
		    frozen_is_recognised(reckoning->session, old) ||
		    hardware_is_other_card(&old->hardware, seen))
			continue;
		if (has_past(heir)) {
			heir->contents.cut_off |= old->contents.cut_off;
			adopt_distrust(reckoning->session, heir);
		} else {
			heir->contents = old->contents;
		}
		heir->drained |= old->drained;
		heir->quarantined |= old->quarantined;
		reckoning->outage_inherited |= old->drained || old->quarantined;
		if (*old->reason)
			TEXT_COPY(heir->reason, old->reason);
	}
}

static bool is_unchanged(const struct board *board, const struct sighting *seen)
{
	const struct hardware *a = &board->hardware, *b = &seen->hardware;

	return !board->frozen && a->present == b->present && a->offered == b->offered &&
	       a->numa_node == b->numa_node && text_equal(a->model, b->model) &&
	       text_equal(a->handle, b->handle) && text_equal(board->type, seen->type->name) &&
	       hardware_same_nodes(a, b);
}

static int record_sighting(struct reckoning *reckoning, const struct sighting *seen, int position)
{
	struct session *session = reckoning->session;
	int frozen = frozen_record(session, seen, &reckoning->moved);
	struct board *board = session_board(session, seen->hardware.id);

	if (frozen)
		return frozen;
	if (board && discovery_failed(session, board))
		return 0;
	if (board) {
		bool in_place = reckoning->positions[board - session->boards.items] == position;

		board->position = position;
		if (in_place && is_unchanged(board, seen))
			return 0;
	} else {
		board = APPEND(session->boards.items, session->boards.count);
		if (!board)
			return error_oom(session->err);
		board->position = position;
		board->since_at = clock_wall_ms();
	}
	if (board_is_former(board))
		inherit(reckoning, board, &seen->hardware);
	/* The file may have given its name to another card. */
	else if (reckoning->new_file && !board->lease && seen->hardware.present &&
		 !hardware_is_same_card(&board->hardware, &seen->hardware))
		adopt_distrust(session, board);

	bool returned = *board->hardware.id && !board->hardware.present && seen->hardware.present;

	if (board->hardware.present != seen->hardware.present && *board->hardware.id)
		session_note(session, returned ? "found" : "missing",
			     (struct note){ .board = seen->hardware.id });
	reckoning->moved |= !hardware_same_nodes(&board->hardware, &seen->hardware);
	if (!hardware_copy(&board->hardware, &seen->hardware))
		return error_oom(session->err);
	TEXT_COPY(board->type, seen->type->name);
	board->frozen = false;
	if (returned)
		forget_design(session, board);
	store_save_board(session->store, board);
	return 0;
}

/* Whether its type would still offer it, if it came back. */
static bool is_expected(const struct reckoning *reckoning, const struct board *board)
{
	const struct type_config *type = session_type_of(reckoning->session, board);
	int offered = 0;

	if (!type || !board->hardware.offered || reckoning->new_file || board->frozen)
		return false;
	/* An entry of `allowed` that matches nothing has a sighting of its own, unless a glob. */
	EACH (seen, *reckoning->session->survey) {
		if (seen->type == type && !seen->hardware.present)
			return false;
		offered += seen->type == type && seen->hardware.offered;
	}
	return offered != type->count;
}

/* Returns false if the board is to be forgotten. */
static bool record_absence(struct reckoning *reckoning, struct board *board, int position)
{
	struct session *session = reckoning->session;
	bool offered = board->lease || is_expected(reckoning, board);

	board->position = position;
	if ((board->lease && board->frozen) || discovery_failed(session, board))
		return true;
	reckoning->moved |= board->hardware.node_count > 0;
	if (!offered && !has_past(board)) {
		store_delete_board(session->store, board->hardware.id);
		return false;
	}
	if (board->hardware.present || board->hardware.offered != offered || board->frozen) {
		if (offered)
			session_note(session, "missing",
				     (struct note){ .board = board->hardware.id });
		else /* under another name, anyone may use it */
			board->contents.last_user[0] = '\0';
		hardware_done(&board->hardware);
		board->hardware.present = board->frozen = false;
		board->hardware.offered = offered;
		store_save_board(session->store, board);
	}
	return true;
}

static int by_position(const void *a, const void *b)
{
	return ((const struct board *)a)->position - ((const struct board *)b)->position;
}

static int record_survey(struct reckoning *reckoning)
{
	struct session *session = reckoning->session;
	struct board_list *boards = &session->boards;
	AUTO_FREE int *positions = calloc(boards->count + 1, sizeof(*positions));
	bool sorted = true;
	size_t kept = 0;

	if (!positions)
		return error_oom(session->err);
	frozen_review(session, reckoning->new_file, &reckoning->moved);
	reckoning->positions = positions;
	reckoning->stored = boards->count;
	for (size_t i = 0; i < boards->count; i++) {
		positions[i] = boards->items[i].position;
		boards->items[i].position = UNSEEN;
	}
	for (size_t i = 0; i < session->survey->count; i++)
		if (record_sighting(reckoning, &session->survey->items[i], i) < 0)
			return -1;
	for (size_t i = 0; i < boards->count; i++) {
		struct board *board = &boards->items[i];

		if (board->position == UNSEEN && !record_absence(reckoning, board, positions[i])) {
			hardware_done(&board->hardware);
			continue;
		}
		sorted &= kept == 0 || boards->items[kept - 1].position <= board->position;
		if (kept++ != i)
			boards->items[kept - 1] = *board;
	}
	boards->count = kept;
	if (!sorted)
		qsort(boards->items, kept, sizeof(*boards->items), by_position);
	return 0;
}

/* A fence that could not follow the numbers leaves a board open, so every call tries it again. */
static int renew_fences(struct session *session, const struct device_list *before, bool lagging)
{
	struct node_record *node = &session->node;
	int failed = fences_renew_all(session, before);

	if (failed >= 0 && lagging) {
		node->surveyed_us = failed ? -llabs(node->surveyed_us) : llabs(node->surveyed_us);
		store_save_node(session->store, node);
	}
	return failed < 0 ? -1 : 0;
}

int reconcile(struct session *session, bool renew)
{
	struct node_record *node = &session->node;
	struct reckoning reckoning = { session,
				       node->config_stamp != (int64_t)session->config->stamp };
	CLEANUP(device_list_done) struct device_list before = { 0 };
	bool due = reconcile_is_due(session), adopted = false, is_new = !*node->boot_id;
	bool lagging = node->surveyed_us < 0;

	/* What is on record can stand in for a failed discovery only under this file and boot. */
	if (due && survey_check(session, NULL) < 0)
		return -1;
	if (has_rebooted(session) && end_last_boot(session) < 0)
		return -1;

	bool recording = due || (session->survey->began_us > llabs(node->surveyed_us) &&
				 !is_outdated(session));

	if (recording) {
		if (fences_list_managed(session, &before) < 0 || record_survey(&reckoning) < 0)
			return -1;
		if (due)
			node->stamped_us = session->config_read_us;
		TEXT_COPY(node->boot_id, session->boot_id);
		node->config_stamp = session->config->stamp;
		node->surveyed_us = session->survey->began_us;
		store_save_node(session->store, node);
	}
	if ((was_set_back(session) || (is_new && holder_was_written(session->config->state_dir))) &&
	    adopt_distrust_store(session) < 0)
		return -1;
	if (renew && adopt_orphans(session) < 0)
		return -1;
	/* A request has looked already, as it took its turn. */
	if ((due || renew || session->changed) && adopt_holders(session, &adopted) < 0)
		return -1;
	/* A restored board may be one that has just been recorded under another name. */
	if (adopted && recording && record_survey(&reckoning) < 0)
		return -1;
	if ((due || renew || reckoning.outage_inherited) && adopt_outages(session) < 0)
		return -1;
	lagging |= reckoning.moved;
	return renew || adopted || lagging ? renew_fences(session, &before, lagging) : 0;
}

int reconcile_afresh(struct session *session, bool renew)
{
	if (survey_take(session) < 0 || session_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(session, reconcile(session, renew));
}
