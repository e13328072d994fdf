/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/load_plan.h"

#include "admission/admission.h"
#include "board/contents.h"
#include "board/jobs.h"
#include "lease/grant/demand.h"
#include "lease/grant/placement.h"
#include "node/boards.h"
#include "node/discovery.h"
#include "placement/ahead.h"
#include "store/wakeups.h"

/* After so many requests in a row for an image, their user is expected to be the next too. */
#define USUAL_USER_AFTER 3
#define WAITERS_LOOKED_AT 64

/* The planning for one type. */
struct planning {
	struct session *session;
	const struct type_config *type;
	const struct text_list *visited;
	struct requested_image_list requested;
	struct load_plan *plan;
};

static bool is_idle(const struct planning *planning, const struct board *board)
{
	return session_type_of(planning->session, board) == planning->type && board_is_free(board);
}

/*
 * A board whose last load has failed is left to a request, which can report a failure. After a
 * load, min_reprogram_interval keeps a board from other images, so one board is always spared. This
 * also decides which boards are scrubbed, since a scrub may remove the image or be a load itself.
 */
static bool may_load(const struct planning *planning, const struct board *board)
{
	int64_t interval_ms = planning->type->min_reprogram_interval_ms;
	size_t rested = 0;

	if (!is_idle(planning, board) || *board->contents.failure ||
	    text_list_has(planning->visited, board->hardware.id))
		return false;
	EACH (other, planning->session->boards)
		rested += is_idle(planning, other) && placement_rested_ms(other) >= interval_ms;
	return !interval_ms || (placement_rested_ms(board) >= interval_ms && rested > 1);
}

static int settle_on(const struct planning *planning, const struct board *board,
		     const struct requested_image *image)
{
	*planning->plan = (struct load_plan){ planning->type };
	TEXT_COPY(planning->plan->board, board->hardware.id);
	if (image)
		planning->plan->image = *image;
	return 1;
}

static int plan_other_image(const struct planning *planning)
{
	struct session *session = planning->session;
	const struct requested_image_list *requested = &planning->requested;
	AUTO_FREE struct idle_board *boards = calloc(session->boards.count + 1, sizeof(*boards));
	AUTO_FREE uint64_t *images = calloc(requested->count + 1, sizeof(*images));
	struct load_choice choice;

	if (!boards || !images)
		return error_oom(session->err);
	EACH (board, session->boards)
		if (is_idle(planning, board))
			boards[board - session->boards.items] = (struct idle_board){
				*board->contents.ip ? text_hash(board->contents.ip) : 0,
				may_load(planning, board)
			};
	EACH (image, *requested)
		images[image - requested->items] = text_hash(image->ip);

	struct demand *demand = demand_load(session, planning->type);

	if (!demand)
		return -1;

	bool found = ahead_choose(demand, boards, session->boards.count, images, requested->count,
				  &choice);

	demand_free(demand);
	return found ? settle_on(planning, &session->boards.items[choice.board],
				 &requested->items[choice.image])
		     : 0;
}

static const struct requested_image *find_requested(const struct planning *planning, const char *ip)
{
	EACH (image, planning->requested)
		if (text_equal(image->ip, ip))
			return image;
	return NULL;
}

/* A board that keeps its IP may still need a scrub, or a new build of that IP. */
static int plan_upkeep(const struct planning *planning, const struct board *board)
{
	const struct contents *contents = &board->contents;
	const struct requested_image *image = find_requested(planning, contents->ip);
	struct needed_image latest = { planning->type };
	struct lease next = { 0 };

	if (image && image->in_a_row >= USUAL_USER_AFTER)
		TEXT_COPY(next.user, image->user);
	if (image)
		TEXT_FORMAT(latest.wanted, "%s%s%s", image->ip, *image->sha256 ? "@sha256:" : "",
			    image->sha256);

	struct board_goal goal =
		board_goal_of(planning->session, &next, planning->type, image ? &latest : NULL);
	struct board_progress none = { 0 };
	/* A user's own design could not be loaded again, and its user may come back for it. */
	bool scrubs = board_needs_scrub(contents, &goal, &none) && !contents->from_user &&
		      (image || goal.can_scrub);

	if (!may_load(planning, board) || !(scrubs || board_needs_load(contents, &goal, &none)))
		return 0;
	return settle_on(planning, board, image);
}

static bool has_failed(const struct session *session, const struct requested_image *image)
{
	EACH (board, session->boards)
		if (*image->sha256 && text_equal(board->contents.failed_sha256, image->sha256))
			return true;
	return false;
}

/* Lists none where every request would load its image anyway. */
static int list_requested(struct planning *planning)
{
	struct session *session = planning->session;
	struct requested_image_list *requested = &planning->requested;
	const struct type_config *type = planning->type;
	size_t kept = 0;

	if (!type->assume_unchanged && !vendor_can(session->vendor, type, VENDOR_LOADED))
		return 0;
	if (store_load_requested(session->store, type->name, requested, session->err) < 0)
		return -1;
	EACH (image, *requested)
		if (admission_allows_image(type, image->ip) && !has_failed(session, image))
			requested->items[kept++] = *image;
	requested->count = kept;
	return 0;
}

/* Returns 1 if a waiter is about to take the type's free boards. */
static int is_awaited(struct session *session, const struct type_config *type)
{
	CLEANUP(lease_list_done) struct lease_list waiters = { 0 };

	if (store_load_waiters_for(session->store, type->name, WAITERS_LOOKED_AT, &waiters,
				   session->err) < 0)
		return -1;
	EACH (waiter, waiters)
		if (wakeup_state(session->config->state_dir, waiter->token) == WAITER_LISTENING)
			return 1;
	return 0;
}

static int plan_type(struct planning *planning)
{
	struct session *session = planning->session;

	if (!planning->type->load_ahead || discovery_check(session, planning->type) < 0)
		return 0;

	int awaited = is_awaited(session, planning->type);

	if (awaited || list_requested(planning) < 0)
		return awaited > 0 ? 0 : -1;

	int found = plan_other_image(planning);

	EACH (board, session->boards)
		if (found == 0)
			found = plan_upkeep(planning, board);
	return found;
}

int load_plan_make(struct session *session, const struct text_list *visited, struct load_plan *ret)
{
	int found = 0;

	for (size_t i = 0; found == 0 && i < session->config->type_count; i++) {
		struct planning planning = { session, &session->config->types[i], visited,
					     .plan = ret };

		found = plan_type(&planning);
		free(planning.requested.items);
	}
	return found;
}
