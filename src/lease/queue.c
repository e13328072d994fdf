/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Getting boards, first come first served. A waiter puts its claims in the store and watches it;
 * later requests may have only what those claims leave over.
 */
#include "board/openers.h"
#include "lease/release.h"
#include "lease/start.h"
#include "node/lifecycle.h"
#include "node/survey.h"
#include "util/clock.h"

#define LOOK_EVERY_MS 10     /* at the store, which is cheap while it has not changed */
#define RECLAIM_EVERY_MS 100 /* at cgroups, the clock and other waiters */
#define SURVEY_EVERY_MS 5000 /* for boards that have come back */
#define OPENERS_EVERY_MS 500 /* for boards that a process has closed */
#define RIVAL_RECLAIM_MS 300

struct waiter {
	struct start *start;
	struct placing placing;
	bool queued, parked;
	int64_t serial, since_at, began_us;
};

int queue_load(struct session *session, struct claim_list *ret)
{
	size_t kept = 0;
	char name[TOKEN_NAME_SIZE];

	if (store_load_claims(session->store, ret, session->err) < 0)
		return -1;
	EACH (claim, *ret) {
		lock_name_token(claim->token, name);
		if (session->read_only || claim->token == session->token ||
		    lock_is_held(session->locks, LOCK_WAITER, name))
			ret->items[kept++] = *claim;
		else if (session->writing)
			store_delete_claims(session->store, claim->token);
	}
	ret->count = kept;
	return 0;
}

/* In a transaction. Returns 1, with the reason in session->err, if the boards are busy. */
static int choose(struct waiter *waiter)
{
	struct session *session = waiter->start->session;
	struct claim_list claims = { 0 };
	int result = waiter->placing.slots->count ? queue_load(session, &claims) : 0;

	while (waiter->queued && claims.count &&
	       claims.items[claims.count - 1].serial >= waiter->serial)
		claims.count--;
	waiter->placing.claims = &claims;
	if (result == 0 && placement_choose(waiter->start, &waiter->placing) < 0)
		result = session->err->code == FPGALEASE_BUSY ? 1 : -1;
	waiter->placing.claims = NULL;
	free(claims.items);
	return result;
}

static void write_claims(struct waiter *waiter)
{
	struct session *session = waiter->start->session;
	const struct lease *lease = &waiter->start->lease;
	const struct slot_list *slots = waiter->placing.slots;
	struct claim claim = { .token = lease->token,
			       .owner = lease->owner,
			       .attempt = lease->attempt };

	if (!waiter->queued) {
		waiter->serial = ++session->node.serial;
		store_save_node(session->store, &session->node);
		session_count(session, "waits", slots->items[0].type->name, "", 1);
	}
	store_delete_claims(session->store, lease->token);
	claim.serial = waiter->serial;
	claim.since_at = waiter->since_at;
	claim.parked = waiter->parked = waiter->placing.parked;
	TEXT_COPY(claim.container, lease->container);
	TEXT_COPY(claim.user, lease->user);
	EACH (slot, *slots) {
		const struct slot *next = slot + 1;

		claim.count++;
		if (next < slots->items + slots->count && !*slot->board && !*next->board &&
		    next->type == slot->type && text_equal(next->wanted, slot->wanted))
			continue;
		TEXT_COPY(claim.type, slot->type->name);
		TEXT_COPY(claim.board, slot->board);
		TEXT_COPY(claim.wanted, slot->wanted);
		store_add_claim(session->store, &claim);
		claim.count = 0;
	}
	waiter->queued = true;
}

static void leave_queue(struct waiter *waiter, const char *outcome)
{
	struct session *session = waiter->start->session;
	double waited_ms = (clock_boot_us() - waiter->began_us) / 1000.0;

	store_delete_claims(session->store, waiter->start->lease.token);
	session_note(session, "waited",
		     (struct note){ &waiter->start->lease, .detail = outcome, .timed = true,
				    .duration_ms = waited_ms });
	session_count(session, "wait_seconds", waiter->placing.slots->items[0].type->name, "",
		      waited_ms / 1000);
}

static int grant(struct waiter *waiter)
{
	struct start *start = waiter->start;
	struct session *session = start->session;

	if (waiter->queued)
		leave_queue(waiter, NULL);
	start->lease.serial = ++session->node.serial;
	start->lease.created_at = clock_wall_ms();
	if (start->goal == GOAL_RESERVE)
		lease_touch(&start->lease);
	store_save_node(session->store, &session->node);
	store_add_lease(session->store, &start->lease);
	session_note(session, lease_state_name(start->lease.state), (struct note){ &start->lease });
	return placement_commit(start, &waiter->placing) < 0 ? -1 : target_record(start);
}

/* Returns 1 if the boards are busy, having joined the queue if `queueing`. */
static int attempt(struct waiter *waiter, bool queueing)
{
	struct start *start = waiter->start;
	struct session *session = start->session;
	/* Any other request learns of open boards as it prepares them, and takes others then. */
	bool avoids_open_boards =
		start->slots.count && (start->order->wait_ms || start->goal == GOAL_RESERVE);

	if ((avoids_open_boards && openers_scan(session, 0) < 0) ||
	    session_begin(session, STORE_WRITE) < 0)
		return -1;

	int result = reconcile(session, false) < 0 ? -1 : choose(waiter);

	if (result == 0)
		result = grant(waiter);
	if (result > 0 && queueing && (!waiter->queued || waiter->parked != waiter->placing.parked))
		write_claims(waiter);
	return session_end(session, result);
}

struct holder {
	char container[ID_SIZE];
	int64_t token;
};

/* Reclaiming may mean a scrub, which a request for another board must not wait for. */
static bool stands_in_way(const struct start *start, const struct board *board,
			  const struct slot *slot)
{
	bool counts_for_quota =
		slot->type->max_boards_per_user && text_equal(board->user, start->lease.user);

	return board->frozen ||
	       (session_type_of(start->session, board) == slot->type &&
		(!*slot->board || text_equal(slot->board, board->hardware.id) || counts_for_quota));
}

static int reclaim_once(struct waiter *waiter, bool *elsewhere, bool *damaged)
{
	struct session *session = waiter->start->session;
	AUTO_FREE struct holder *holders = NULL;
	size_t count = 0;
	int gone = 0;

	*elsewhere = false;
	EACH (board, session->boards) {
		bool wanted = false;

		EACH (slot, *waiter->placing.slots)
			wanted |= board->lease && stands_in_way(waiter->start, board, slot);
		for (size_t i = 0; i < count; i++)
			wanted &= holders[i].token != board->lease;
		if (!wanted)
			continue;

		struct holder *holder = APPEND(holders, count);

		if (!holder)
			return error_oom(session->err);
		TEXT_COPY(holder->container, board->container);
		holder->token = board->lease;
	}
	for (size_t i = 0; i < count; i++) {
		CLEANUP(lease_done) struct lease lease = { 0 };
		const char *container = holders[i].container;
		int absent = session_read_lease(session, container, holders[i].token, &lease);

		if (absent < 0)
			return -1;
		absent = absent || !lease_is_live(&lease);
		/* Only damage to the store parts a board from its lease. */
		*damaged |= absent && session_has_boards_of(session, holders[i].token);
		if (absent || (lease_is_dead(&lease) &&
			       release_reclaim(session, container, lease.token, RECLAIM_DEAD)))
			gone = 1;
		else if (lease.state >= LEASE_RUNNING && lease_is_dead(&lease))
			*elsewhere |= lock_is_held(session->locks, LOCK_CONTAINER, container);
	}
	return gone;
}

/*
 * Reclaims the dead leases on the wanted boards. Returns 1 if some are gone, and sets
 * *elsewhere if another call is at work on a lease that is releasing.
 */
static int reclaim(struct waiter *waiter, bool *elsewhere)
{
	bool damaged = false;
	int gone = reclaim_once(waiter, elsewhere, &damaged);

	if (gone < 0 || !damaged)
		return gone;
	if (reconcile_afresh(waiter->start->session, true) < 0)
		return -1;
	return reclaim_once(waiter, elsewhere, &damaged) < 0 ? -1 : 1;
}

/* Looks without the write lock. Returns 1 while another attempt would be in vain. */
static int look(struct waiter *waiter, bool anyway)
{
	struct session *session = waiter->start->session;

	if (session_begin(session, STORE_READ) < 0)
		return -1;

	int result = anyway || session->changed ? choose(waiter) : 1;

	if (result < 0 && session->err->code == FPGALEASE_UNAVAILABLE)
		result = 0;
	if (result > 0 && waiter->queued && waiter->parked != waiter->placing.parked)
		result = 0;
	return session_end(session, result);
}

/* Returns 0 when it is time for another attempt, and 1 at the deadline. */
static int watch(struct waiter *waiter, int64_t deadline_ms)
{
	struct session *session = waiter->start->session;
	int64_t began = clock_boot_ms(), reclaimed = began - RECLAIM_EVERY_MS;

	for (int64_t now = began; now < deadline_ms; now = clock_boot_ms()) {
		bool thorough = now - reclaimed >= RECLAIM_EVERY_MS, elsewhere;

		if (session_check_cancel(session) < 0)
			return -1;
		if (now - began >= (session->openers.count ? OPENERS_EVERY_MS : SURVEY_EVERY_MS))
			return 0;
		if (thorough) {
			int gone = reclaim(waiter, &elsewhere);

			if (gone != 0)
				return gone < 0 ? -1 : 0;
			reclaimed = now;
		}

		int busy = look(waiter, thorough);

		if (busy <= 0)
			return busy;
		if (thorough && waiter->queued)
			observer_progress(&session->observer, "waiting",
					  waiter->placing.slots->items[0].type->name, 0, 0);
		clock_sleep_ms(LOOK_EVERY_MS);
	}
	return 1;
}

/* What was found before a wait may be out of date after it. */
static int refresh(struct start *start)
{
	supplies_drop(start->session);
	return survey_take(start->session) < 0 ? -1 : slots_peek(start);
}

static int acquire(struct waiter *waiter)
{
	struct start *start = waiter->start;
	int64_t deadline_ms = clock_boot_ms() + start->order->wait_ms;
	bool queueing = start->order->wait_ms > 0, elsewhere;
	int result = attempt(waiter, false);

	if (result <= 0)
		return result;

	struct error why = *start->session->err;
	int gone = reclaim(waiter, &elsewhere);

	if (gone < 0)
		return -1;
	if (!gone && !elsewhere && !queueing) {
		*start->session->err = why;
		return 1;
	}
	/* Another request may be reclaiming the very boards that this one would have. */
	if (elsewhere && !queueing)
		deadline_ms += RIVAL_RECLAIM_MS;
	for (bool last = false;;) {
		if (refresh(start) < 0)
			return -1;
		result = attempt(waiter, queueing);
		if (result <= 0 || last || clock_boot_ms() >= deadline_ms)
			return result;
		/* A worker left idle for hours would pin what it has loaded. */
		vendor_rest(start->session->vendor);
		result = watch(waiter, deadline_ms);
		if (result < 0)
			return -1;
		last = result > 0;
	}
}

int queue_acquire(struct start *start)
{
	struct session *session = start->session;
	AUTO_FREE size_t *chosen = calloc(start->slots.count + 1, sizeof(*chosen));
	struct waiter waiter = { start,
				 { .slots = &start->slots, .chosen = chosen },
				 .since_at = clock_wall_ms(),
				 .began_us = clock_boot_us() };
	char name[TOKEN_NAME_SIZE];

	if (!chosen)
		return error_oom(session->err);
	lock_name_token(start->lease.token, name);
	if (start->order->wait_ms && session_lock(session, LOCK_WAITER, name, false) < 0)
		return -1;

	int result = acquire(&waiter);

	start->stored = result == 0;
	if (waiter.queued && result == 0)
		observer_progress(&session->observer, "waiting", start->slots.items[0].type->name,
				  1, 1);
	if (waiter.queued && result != 0) {
		struct error why = *session->err;

		if (result > 0)
			error_prefix(&why, "gave up after %g s", start->order->wait_ms / 1000.0);
		if (session_begin(session, STORE_WRITE) == 0) {
			leave_queue(&waiter, error_for_everyone(&why));
			session_end(session, 0);
		}
		*session->err = why;
	}
	return result == 0 ? 0 : -1;
}

int queue_replace(struct start *start, struct slot_list *slots)
{
	struct session *session = start->session;
	AUTO_FREE size_t *chosen = calloc(slots->count + 1, sizeof(*chosen));
	struct waiter waiter = { start, { .slots = slots, .replacing = true, .chosen = chosen } };
	bool elsewhere;

	if (!chosen)
		return error_oom(session->err);
	if (reclaim(&waiter, &elsewhere) < 0 || session_begin(session, STORE_WRITE) < 0)
		return -1;

	bool found = reconcile(session, false) == 0 && choose(&waiter) == 0;

	return session_end(session, found ? placement_commit(start, &waiter.placing) : -1);
}
