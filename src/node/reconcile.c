/* SPDX-License-Identifier: Apache-2.0 */
#include "node/reconcile.h"

#include "node/ahead.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "node/fences.h"
#include "node/history.h"
#include "node/leases.h"
#include "node/pinned.h"
#include "node/recover.h"
#include "util/clock.h"

#include <string.h>

#define UNSEEN (-1) /* as a position, until the discovery has been gone through */

struct reconciliation {
	struct session *session;
	bool new_file, outage_inherited;
	bool moved;     /* some node has come, gone or changed */
	int *positions; /* as stored, by index */
	size_t stored;
};

static bool was_set_back(const struct session *session)
{
	return session->node.serial < session->least_serial;
}

bool reconcile_is_due(const struct session *session)
{
	return session_has_rebooted(session) || was_set_back(session) ||
	       (session->node.config_hash != (int64_t)session->config->hash &&
		!session_config_is_outdated(session));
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

	if (store_load_leases(session->store, LEASE_WAITING, LEASE_RELEASING, &leases,
			      session->err) < 0)
		return -1;
	EACH (lease, leases) {
		if (lease->state == LEASE_WAITING) {
			lease_forget_waiter(session, lease);
			continue;
		}
		EACH (board, session->boards)
			if (board->lease == lease->token)
				board_take_back(session, board, lease);
		lease->end_reason = lease->end_reason ?: END_REBOOT;
		if ((lease->state != LEASE_RELEASING &&
		     lease_move(session, lease, LEASE_RELEASING, NULL) < 0) ||
		    lease_move(session, lease, LEASE_RELEASED, "the node has rebooted") < 0)
			return -1;
		lease_save(session, lease);
	}
	EACH (board, session->boards) {
		forget_design(session, board);
		board->contents.programmed_ms = board->since_ms = 0;
		store_save_board(session->store, board);
	}
	session->node.discovered_us = 0;
	session->node.guards[0] = '\0';
	session->node.ahead = (struct load_ahead){ 0 };
	return 0;
}

static bool discovery_failed(struct session *session, const struct board *board)
{
	const struct type_config *type = session_type_of(session, board);

	return type && vendor_failed(&session->discovery->calls[type - session->config->types]);
}

/* What the next holder must be protected from, should the board be offered again. */
static bool has_past(const struct board *board)
{
	const struct contents *contents = &board->contents;

	return board->drained || board->quarantined || contents->dirty || contents->cut_off ||
	       contents->from_user || contents->exposure != EXPOSED_TO_NOBODY;
}

/* A board that the file now calls by another name is still drained, and still needs its scrub. */
static void inherit(struct reconciliation *pass, struct board *heir, const struct hardware *seen)
{
	for (size_t i = 0; i < pass->stored; i++) {
		struct board *old = &pass->session->boards.items[i];

		if (!(pass->new_file || old->config_pinned) || old == heir ||
		    !hardware_overlaps(&old->hardware, seen) ||
		    pinned_is_recognised(pass->session, old) ||
		    hardware_is_other_card(&old->hardware, seen))
			continue;
		if (has_past(heir)) {
			heir->contents.cut_off |= old->contents.cut_off;
			distrust_board(pass->session, heir);
		} else {
			heir->contents = old->contents;
		}
		heir->drained |= old->drained;
		heir->quarantined |= old->quarantined;
		pass->outage_inherited |= old->drained || old->quarantined;
		if (*old->reason)
			TEXT_COPY(heir->reason, old->reason);
	}
}

static int64_t offer_hash(const struct type_config *type)
{
	uint64_t hash = text_hash(type->plugin_path) + type->count;

	for (size_t i = 0; i < type->allowed_count; i++)
		for (size_t j = 0; j < type->allowed[i].part_count; j++)
			hash = hash * 31 + text_hash(type->allowed[i].parts[j].text);
	for (size_t i = 0; i < type->setting_count; i++)
		hash += text_hash(type->settings[i].key) ^ text_hash(type->settings[i].value);
	return (int64_t)hash;
}

/*
 * A board's nodes can vanish for a moment while another call loads it. They stay on record, and so
 * in every fence, until that call has looked again.
 */
static bool is_being_loaded(const struct session *session, const struct board *board)
{
	return (board->lease || ahead_works_on(session, board)) &&
	       lock_is_held(session->locks, LOCK_BOARD, board->hardware.id);
}

static bool is_unchanged(const struct board *board, const struct found_board *seen)
{
	const struct hardware *a = &board->hardware, *b = &seen->hardware;

	return !board->config_pinned && board->offer_hash == offer_hash(seen->type) &&
	       a->present == b->present && a->offered == b->offered &&
	       a->numa_node == b->numa_node && text_equal(a->model, b->model) &&
	       text_equal(a->part, b->part) && text_equal(a->card, b->card) &&
	       text_equal(a->console, b->console) && text_equal(a->handle, b->handle) &&
	       text_equal(board->type, seen->type->name) && hardware_same_nodes(a, b);
}

static int record_found(struct reconciliation *pass, const struct found_board *seen, int position)
{
	struct session *session = pass->session;
	int pinned = pinned_record(session, seen, &pass->moved);
	struct board *board = session_board(session, seen->hardware.id);

	if (pinned)
		return pinned;
	if (board && discovery_failed(session, board))
		return 0;
	if (board) {
		bool in_place = pass->positions[board - session->boards.items] == position;

		board->position = position;
		if (in_place && is_unchanged(board, seen))
			return 0;
		if ((!seen->hardware.present ||
		     seen->hardware.node_count < board->hardware.node_count) &&
		    is_being_loaded(session, board))
			return 0;
	} else {
		board = APPEND(session->boards.items, session->boards.count);
		if (!board)
			return error_oom(session->err);
		board->position = position;
		board->since_at = clock_wall_ms();
		board->unchecked = true;
	}
	if (board_is_former(board))
		inherit(pass, board, &seen->hardware);
	/* The file may have given its name to another card. */
	else if (pass->new_file && !board->lease && seen->hardware.present &&
		 !hardware_is_same_card(&board->hardware, &seen->hardware))
		distrust_board(session, board);

	bool returned = *board->hardware.id && !board->hardware.present && seen->hardware.present;

	if (board->hardware.present != seen->hardware.present && *board->hardware.id)
		history_note(session, returned ? "found" : "missing",
			     (struct note){ .board = seen->hardware.id });
	pass->moved |= !hardware_same_nodes(&board->hardware, &seen->hardware);
	if (!hardware_copy(&board->hardware, &seen->hardware))
		return error_oom(session->err);
	TEXT_COPY(board->type, seen->type->name);
	board->config_pinned = false;
	board->offer_hash = offer_hash(seen->type);
	board->unchecked |= returned;
	if (returned)
		forget_design(session, board);
	store_save_board(session->store, board);
	return 0;
}

/* Whether its type would still offer it, if it came back. */
static bool is_expected(const struct reconciliation *pass, const struct board *board)
{
	const struct type_config *type = session_type_of(pass->session, board);
	int offered = 0;

	if (!type || !board->hardware.offered || board->config_pinned ||
	    (pass->new_file && board->offer_hash != offer_hash(type)))
		return false;
	/* An entry of `allowed` that matches nothing has a found of its own, unless a glob. */
	EACH (seen, *pass->session->discovery) {
		if (seen->type == type && !seen->hardware.present)
			return false;
		offered += seen->type == type && seen->hardware.offered;
	}
	return offered != type->count;
}

/* Returns false if the board is to be forgotten. */
static bool record_absence(struct reconciliation *pass, struct board *board, int position)
{
	struct session *session = pass->session;
	bool offered = board->lease || is_expected(pass, board);

	board->position = position;
	if ((board->lease && board->config_pinned) || discovery_failed(session, board) ||
	    is_being_loaded(session, board))
		return true;
	pass->moved |= board->hardware.node_count > 0;
	if (!offered && !has_past(board)) {
		store_delete_board(session->store, board->hardware.id);
		return false;
	}
	if (board->hardware.present || board->hardware.offered != offered || board->config_pinned) {
		if (offered)
			history_note(session, "missing",
				     (struct note){ .board = board->hardware.id });
		else /* under another name, anyone may use it */
			board->contents.last_user[0] = '\0';
		hardware_done(&board->hardware);
		board->hardware.present = board->config_pinned = false;
		board->hardware.offered = offered;
		store_save_board(session->store, board);
	}
	return true;
}

static int by_position(const void *a, const void *b)
{
	return ((const struct board *)a)->position - ((const struct board *)b)->position;
}

static int record_discovery(struct reconciliation *pass)
{
	struct session *session = pass->session;
	struct board_list *boards = &session->boards;
	AUTO_FREE int *positions = calloc(boards->count + 1, sizeof(*positions));
	bool sorted = true;
	size_t kept = 0;

	if (!positions)
		return error_oom(session->err);
	pinned_review(session, pass->new_file, &pass->moved);
	pass->positions = positions;
	pass->stored = boards->count;
	for (size_t i = 0; i < boards->count; i++) {
		positions[i] = boards->items[i].position;
		boards->items[i].position = UNSEEN;
	}
	for (size_t i = 0; i < session->discovery->count; i++)
		if (record_found(pass, &session->discovery->items[i], i) < 0)
			return -1;
	for (size_t i = 0; i < boards->count; i++) {
		struct board *board = &boards->items[i];

		if (board->position == UNSEEN && !record_absence(pass, board, positions[i])) {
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
	int failed = fences_sync_all(session, before);

	if (failed >= 0 && lagging) {
		node->discovered_us =
			failed ? -llabs(node->discovered_us) : llabs(node->discovered_us);
		store_save_node(session->store, node);
	}
	return failed < 0 ? -1 : 0;
}

static void mark_unchecked(struct session *session)
{
	EACH (board, session->boards) {
		board->unchecked = true;
		store_save_board(session->store, board);
	}
}

static int reconcile(struct session *session, bool renew)
{
	struct node_record *node = &session->node;
	struct reconciliation pass = { session,
				       node->config_hash != (int64_t)session->config->hash };
	CLEANUP(device_list_done) struct device_list before = { 0 };
	bool due = reconcile_is_due(session), recovered = false, is_new = !*node->boot_id;
	bool lagging = node->discovered_us < 0;

	/* What is on record can stand in for a failed discovery only under this file and boot. */
	if (due && discovery_check(session, NULL) < 0)
		return -1;
	if (session_has_rebooted(session) && end_last_boot(session) < 0)
		return -1;

	bool recording = due || (session->discovery->began_us > llabs(node->discovered_us) &&
				 !session_config_is_outdated(session));

	if (recording) {
		if (fences_list_managed(session, &before) < 0 || record_discovery(&pass) < 0)
			return -1;
		/* Also for the same file, since a paused call may have read another in between. */
		if (due || session->config_read_us > node->config_read_us)
			node->config_read_us = session->config_read_us;
		if (due)
			mark_unchecked(session);
		TEXT_COPY(node->boot_id, session->boot_id);
		node->config_hash = session->config->hash;
		node->discovered_us = session->discovery->began_us;
		store_save_node(session->store, node);
	}
	if ((was_set_back(session) || (is_new && holder_was_written(session->config->state_dir))) &&
	    distrust_store(session) < 0)
		return -1;
	if (renew && recover_orphans(session) < 0)
		return -1;
	/* A request has looked already, when it took the container's lock. */
	if ((due || renew || session->transaction.others_wrote) &&
	    recover_holders(session, &recovered) < 0)
		return -1;
	/* A restored board may be one that has just been recorded under another name. */
	if (recovered && recording && record_discovery(&pass) < 0)
		return -1;
	if ((due || renew || pass.outage_inherited) && recover_outages(session) < 0)
		return -1;
	session->transaction.wakes_waiters |= due || pass.moved;
	lagging |= pass.moved;
	/* Fences that must follow a change are applied in the same transaction. */
	return recovered || lagging ? renew_fences(session, &before, lagging) : 0;
}

int reconcile_begin(struct session *session, enum store_access access)
{
	if (discovery_ensure(session) < 0 || session_begin(session, access) < 0)
		return -1;
	return reconcile(session, false) < 0 ? session_end(session, -1) : 0;
}

int reconcile_afresh(struct session *session, bool renew)
{
	discovery_forget(session);
	if (discovery_ensure(session) < 0 || session_begin(session, STORE_WRITE) < 0)
		return -1;
	if (session_end(session, reconcile(session, renew)) < 0)
		return -1;
	return renew ? fences_renew_one_by_one(session) : 0;
}
