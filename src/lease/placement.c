/* SPDX-License-Identifier: Apache-2.0 */
/* Puts the store's boards, the quota and the queue before the allocator, and acts on its choice. */
#include "admission/admission.h"
#include "board/openers.h"
#include "lease/start.h"
#include "node/lifecycle.h"
#include "placement/allocator.h"
#include "util/clock.h"

#include <string.h>
#include <strings.h>

struct demands {
	struct demand *by_type[CONFIG_MAX_TYPES];
};

static void demands_done(struct demands *demands)
{
	for (size_t i = 0; i < CONFIG_MAX_TYPES; i++)
		if (demands->by_type[i])
			demand_free(demands->by_type[i]);
}

static size_t type_index(const struct session *session, const struct type_config *type)
{
	return type - session->config->types;
}

static int load_demands(struct session *session, const struct slot_list *slots, struct demands *ret)
{
	unsigned char bytes[DEMAND_MAX_ENCODED];

	EACH (slot, *slots) {
		struct demand **demand = &ret->by_type[type_index(session, slot->type)];

		if (*demand)
			continue;

		ssize_t size = store_load_demand(session->store, slot->type->name, bytes,
						 sizeof(bytes), session->err);

		if (size < 0)
			return -1;
		*demand = demand_decode(bytes, size);
		if (!*demand)
			return error_oom(session->err);
	}
	return 0;
}

static bool is_of_type(const struct board *board, const struct type_config *type)
{
	return strcasecmp(board->type, type->name) == 0;
}

static uint64_t image_key(const struct slot *slot)
{
	if (!*slot->wanted)
		return 0;
	if (slot->supply && slot->supply->ready)
		return text_hash(slot->supply->image.ip);
	return text_hash(wanted_image(slot->wanted).ip);
}

static bool is_claimed(const struct placing *placing, const struct board *board)
{
	EACH (claim, *placing->claims)
		if (!claim->parked && text_equal(claim->board, board->hardware.id))
			return true;
	return false;
}

static bool is_on_offer(const struct start *start, const struct placing *placing,
			const struct board *board)
{
	return board_is_free(board) && !is_claimed(placing, board) &&
	       openers_check(start->session, board, NULL) == 0;
}

/* How long ago it was programmed; very long if it never was. */
static int64_t rested_ms(const struct board *board)
{
	return board->contents.programmed_ms ? clock_boot_ms() - board->contents.programmed_ms
					     : INT64_MAX;
}

bool placement_would_skip(const struct start *start, const struct board *board,
			  const struct slot *slot)
{
	const struct session *session = start->session;
	const struct type_config *type = slot->type;
	const char *user = start->lease.user;
	bool scrubs_by_loading = type->scrub_ip || !vendor_can(session->vendor, type, VENDOR_SCRUB);

	return slot->supply && !start->lease.reprogram &&
	       (vendor_can(session->vendor, type, VENDOR_LOADED) || type->assume_unchanged) &&
	       !(scrubs_by_loading && !start->lease.started_at &&
		 contents_need_scrub(&board->contents, type, user)) &&
	       contents_will_do(session, &board->contents, slot->supply, user);
}

struct tally {
	size_t wanted, present, missing, usable, free, held, claimed;
};

static struct tally count_type(const struct start *start, const struct placing *placing,
			       const struct type_config *type)
{
	struct tally tally = { 0 };

	EACH (slot, *placing->slots)
		tally.wanted += slot->type == type;
	EACH (board, start->session->boards) {
		if (!is_of_type(board, type))
			continue;
		tally.present += board->hardware.offered && board->hardware.present;
		tally.missing += board->hardware.offered && !board->hardware.present;
		tally.usable += board_is_usable(board);
		tally.free += is_on_offer(start, placing, board);
		tally.held += board->lease && text_equal(board->user, start->lease.user);
	}
	EACH (claim, *placing->claims)
		if (!claim->parked && !*claim->board && strcasecmp(claim->type, type->name) == 0)
			tally.claimed += claim->count;
	return tally;
}

static int check_existence(struct start *start, const struct placing *placing,
			   const struct slot *slot)
{
	struct tally tally = count_type(start, placing, slot->type);
	const struct board *board =
		*slot->board ? session_board(start->session, slot->board) : NULL;

	if (*slot->board && (!board || !board->hardware.offered || !board->hardware.present))
		return error_set(start->session->err, FPGALEASE_UNAVAILABLE,
				 "board %s is missing; check its seating, cable and driver",
				 slot->board);
	if (tally.wanted > tally.present && tally.missing)
		return error_set(
			start->session->err, FPGALEASE_UNAVAILABLE,
			"the request is for %zu of type %s, and %zu of its %zu %s missing; see "
			"fpgalease status, and check seating, cable and driver",
			tally.wanted, slot->type->name, tally.missing,
			tally.present + tally.missing, tally.missing == 1 ? "is" : "are");
	if (tally.wanted > tally.present)
		return error_set(
			start->session->err, FPGALEASE_UNAVAILABLE,
			"the request is for %zu of type %s, and this node has %zu; ask for "
			"fewer, or see fpgalease status",
			tally.wanted, slot->type->name, tally.present);
	return 0;
}

static int check_service(struct start *start, const struct placing *placing,
			 const struct slot *slot)
{
	struct error *err = start->session->err;
	struct tally tally = count_type(start, placing, slot->type);
	const struct board *board =
		*slot->board ? session_board(start->session, slot->board) : NULL;
	struct admission admission = { .type = slot->type,
				       .user = *start->lease.user ? start->lease.user : NULL,
				       .count = tally.wanted,
				       .held = tally.held };

	if (!placing->replacing && start->goal != GOAL_PREFETCH &&
	    admission_check_quota(&admission, err) < 0)
		return -1;
	if (board && !board_is_usable(board))
		return error_set(err, FPGALEASE_BUSY,
				 "board %s is %s%s%s; an operator can resume it", slot->board,
				 board->quarantined ? "quarantined" : "drained",
				 *board->reason ? ": " : "", board->reason);
	if (tally.wanted > tally.usable)
		return error_set(
			err, FPGALEASE_BUSY,
			"no free board: the request is for %zu of type %s, and %zu of its %zu "
			"are drained or quarantined; see fpgalease status",
			tally.wanted, slot->type->name, tally.present - tally.usable,
			tally.present);
	return 0;
}

static int check_room(struct start *start, const struct placing *placing, const struct slot *slot)
{
	struct error *err = start->session->err;
	struct tally tally = count_type(start, placing, slot->type);
	const struct board *board =
		*slot->board ? session_board(start->session, slot->board) : NULL;

	if (board && (!board_is_free(board) || is_claimed(placing, board)))
		return error_set(err, FPGALEASE_BUSY, "board %s is %s%s; try later, or use --wait",
				 slot->board, board->lease ? "held by container " : "waited for",
				 board->container);
	EACH (other, start->session->boards)
		if ((board ? other == board
			   : tally.wanted > tally.free && is_of_type(other, slot->type)) &&
		    openers_check(start->session, other, err) < 0)
			return -1;
	if (tally.wanted + tally.claimed > tally.free)
		return error_set(
			err, FPGALEASE_BUSY,
			"no free board: the request is for %zu of type %s, and %zu of %zu are "
			"free%s; try later, or use --wait",
			tally.wanted, slot->type->name, tally.free, tally.present,
			tally.claimed ? ", with earlier requests waiting" : "");
	if (board && *slot->wanted && !placement_would_skip(start, board, slot))
		return admission_check_interval(slot->type, slot->board, rested_ms(board), err);
	return 0;
}

typedef int check_fn(struct start *start, const struct placing *placing, const struct slot *slot);

static int check_slots(struct start *start, const struct placing *placing, check_fn *check)
{
	const struct slot *last = NULL;

	EACH (slot, *placing->slots) {
		if ((*slot->board || !last || *last->board || last->type != slot->type) &&
		    check(start, placing, slot) < 0)
			return -1;
		last = slot;
	}
	return 0;
}

static struct candidate describe(const struct start *start, const struct placing *placing,
				 const struct board *board)
{
	const struct type_config *type = session_type_of(start->session, board);
	struct image_name carried = board_coming_image(board);
	struct candidate candidate = {
		.type = type ? type_index(start->session, type) : 0,
		.free = type && is_on_offer(start, placing, board),
		.image = type && board_is_usable(board) && *carried.ip ? text_hash(carried.ip) : 0,
		.spared = type && rested_ms(board) < type->min_reprogram_interval_ms,
		.numa_node = board->hardware.numa_node,
		.free_since = board->since_ms,
	};

	EACH (slot, *placing->slots) {
		if (text_equal(slot->board, board->hardware.id))
			candidate.free = false;
		if (candidate.free && !candidate.reusable && slot->type == type &&
		    placement_would_skip(start, board, slot)) {
			candidate.image = image_key(slot);
			candidate.reusable = true;
		}
	}
	return candidate;
}

/* Says when enough spared boards will have rested. */
static int explain_spared(struct start *start, const struct candidate *candidates,
			  const struct shortfall *shortfall)
{
	struct session *session = start->session;
	const struct type_config *type = &session->config->types[shortfall->type];
	size_t lacking = shortfall->wanted - shortfall->usable;

	for (size_t i = 0; i < session->boards.count; i++) {
		const struct board *board = &session->boards.items[i];
		size_t sooner = 0;

		if (!candidates[i].free || !candidates[i].spared || !is_of_type(board, type))
			continue;
		for (size_t j = 0; j < session->boards.count; j++)
			sooner += candidates[j].free && candidates[j].spared &&
				  candidates[j].type == shortfall->type &&
				  (session->boards.items[j].contents.programmed_ms <
					   board->contents.programmed_ms ||
				   (session->boards.items[j].contents.programmed_ms ==
					    board->contents.programmed_ms &&
				    j <= i));
		if (sooner == lacking &&
		    admission_check_interval(type, board->hardware.id, rested_ms(board),
					     session->err) < 0)
			return -1;
	}
	return error_set(session->err, FPGALEASE_BUSY,
			 "no free board of type %s; try later, or use --wait", type->name);
}

static int allocate(struct start *start, struct placing *placing)
{
	struct session *session = start->session;
	const struct slot_list *slots = placing->slots;
	AUTO_FREE struct candidate *candidates =
		calloc(session->boards.count + 1, sizeof(*candidates));
	AUTO_FREE struct want *wants = calloc(slots->count + 1, sizeof(*wants));
	AUTO_FREE size_t *chosen = calloc(slots->count + 1, sizeof(*chosen));
	CLEANUP(demands_done) struct demands demands = { 0 };
	struct shortfall shortfall;
	size_t want_count = 0, next = 0;

	if (!candidates || !wants || !chosen)
		return error_oom(session->err);
	if (load_demands(session, slots, &demands) < 0)
		return -1;
	for (size_t i = 0; i < session->boards.count; i++)
		candidates[i] = describe(start, placing, &session->boards.items[i]);
	EACH (slot, *slots) {
		struct want want = { type_index(session, slot->type), 0, image_key(slot) };

		if (*slot->board)
			continue;
		if (!want_count || wants[want_count - 1].type != want.type ||
		    wants[want_count - 1].image != want.image)
			wants[want_count++] = want;
		wants[want_count - 1].count++;
	}

	int result =
		allocator_choose(candidates, session->boards.count, wants, want_count,
				 (const struct demand *const *)demands.by_type, chosen, &shortfall);

	if (result != 0)
		return result < 0 ? error_oom(session->err)
				  : explain_spared(start, candidates, &shortfall);
	for (size_t i = 0; i < slots->count; i++) {
		const struct board *named = session_board(session, slots->items[i].board);

		placing->chosen[i] =
			named ? (size_t)(named - session->boards.items) : chosen[next++];
	}
	return 0;
}

int placement_choose(struct start *start, struct placing *placing)
{
	placing->parked = false;
	if (placing->slots->count == 0)
		return 0;
	if (check_slots(start, placing, check_existence) < 0)
		return -1;
	if (check_slots(start, placing, check_service) < 0) {
		placing->parked = true;
		return -1;
	}
	return check_slots(start, placing, check_room) < 0 ? -1 : allocate(start, placing);
}

static int record_demand(struct start *start, const struct slot_list *slots)
{
	struct session *session = start->session;
	CLEANUP(demands_done) struct demands demands = { 0 };
	unsigned char bytes[DEMAND_MAX_ENCODED];
	const struct slot *last = NULL;

	if (load_demands(session, slots, &demands) < 0)
		return -1;
	EACH (slot, *slots) {
		struct demand *demand = demands.by_type[type_index(session, slot->type)];
		size_t copies = 0;

		if (!*slot->wanted ||
		    (last && last->type == slot->type && text_equal(last->wanted, slot->wanted)))
			continue;
		last = slot;
		EACH (board, session->boards)
			copies += board->lease && text_equal(board->wanted, slot->wanted) &&
				  is_of_type(board, slot->type);
		demand_record(demand, image_key(slot), copies);
		store_save_demand(session->store, slot->type->name, bytes,
				  demand_encode(demand, bytes));
	}
	return 0;
}

int placement_commit(struct start *start, const struct placing *placing)
{
	struct session *session = start->session;

	for (size_t i = 0; i < placing->slots->count; i++) {
		struct slot *slot = &placing->slots->items[i];
		struct board *board = &session->boards.items[placing->chosen[i]];

		TEXT_COPY(slot->board, board->hardware.id);
		board_lend(session, board, &start->lease, slot->wanted, slot->position);
		/* A bootstrap may be looking at it, and may yet change its record. */
		start->contended |= !lock_try(session->locks, LOCK_BOARD, slot->board, false);
	}
	return placing->replacing ? 0 : record_demand(start, placing->slots);
}
