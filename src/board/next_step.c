/* SPDX-License-Identifier: Apache-2.0 */
#include "board/next_step.h"

#include "board/contents.h"
#include "node/wanted.h"

bool board_needs_scrub(const struct contents *contents, const struct board_goal *goal,
		       const struct board_progress *done)
{
	if (!goal->changes_hands || !contents->dirty || done->scrub != SCRUB_NOT_BEGUN)
		return false;
	return goal->type->scrub == SCRUB_ALWAYS || (goal->type->scrub == SCRUB_BETWEEN_USERS &&
						     !contents_last_used_by(contents, goal->user));
}

static bool record_can_be_trusted(const struct contents *contents, const struct board_goal *goal)
{
	/* Builds can share an identity, so without a digest the plugin must vouch for it. */
	if (contents->cut_off || (!*contents->sha256 && !goal->has_exact_identity))
		return false;
	/* An identity can be forged by whoever could program the board. */
	return contents->exposure == EXPOSED_TO_NOBODY || goal->type->assume_unchanged ||
	       (contents->exposure == EXPOSED_TO_LAST_USER &&
		contents_last_used_by(contents, goal->user));
}

static bool carries(const struct contents *contents, const struct needed_image *needed)
{
	struct image_name name = wanted_image(needed->wanted);

	/* Before the image is fetched, its name is all there is to go by. */
	if (!needed->ready)
		return *contents->ip && text_equal(contents->ip, name.ip) &&
		       text_starts_with(contents->sha256, name.sha256);
	if (!text_equal(contents->identity, needed->identity))
		return false;
	/* Whoever makes an image chooses its identity, so a user's own needs its digest. */
	if (!*contents->sha256)
		return !needed->image.from_user && !contents->from_user;
	return text_equal(contents->sha256, needed->image.sha256);
}

bool board_needs_load(const struct contents *contents, const struct board_goal *goal,
		      const struct board_progress *done)
{
	bool unreadable = !goal->can_read_back || done->read == READ_IMPOSSIBLE;
	bool scrubs_by_loading = goal->type->scrub_ip || !goal->can_scrub;

	if (!goal->image)
		return false;
	if (goal->reprogram || goal->reset || done->read == READ_FAILED ||
	    (unreadable && !goal->type->assume_unchanged))
		return true;
	if (done->scrub == SCRUB_NEEDS_LOAD ||
	    (scrubs_by_loading && board_needs_scrub(contents, goal, done)))
		return true;
	return !record_can_be_trusted(contents, goal) || !carries(contents, goal->image);
}

enum board_step board_next_step(const struct contents *contents, const struct board_goal *goal,
				const struct board_progress *done)
{
	bool load = board_needs_load(contents, goal, done);

	if (done->power == POWER_CYCLE_DUE ||
	    (goal->reset && goal->can_power_cycle && done->power == POWER_UNTOUCHED))
		return STEP_POWER_CYCLE;
	if (goal->reset && goal->can_scrub && done->power != POWER_CYCLED && !done->was_reset)
		return STEP_RESET;
	if (done->loaded)
		return STEP_READY;
	if (goal->health_unknown && goal->changes_hands && !done->healthy)
		return STEP_HEALTH;
	/* An image that does not fit is refused before anything is done to the board. */
	if (board_needs_scrub(contents, goal, done))
		return load && !done->checked ? STEP_CHECK : STEP_SCRUB;
	if (done->scrub == SCRUB_IN_DOUBT)
		return STEP_LOOK_FOR_OWN_DESIGN;
	if (done->scrub == SCRUB_NEEDS_LOAD && goal->type->scrub_ip)
		return STEP_LOAD_SCRUB_IP;
	if (done->scrub == SCRUB_NEEDS_LOAD && !goal->image) {
		if (!done->tried_loading_again &&
		    (text_is_id(contents->ip) || (contents->cut_off && goal->type->load_ahead)))
			return STEP_LOAD_AGAIN;
		if (!contents_last_used_by(contents, goal->user))
			return STEP_REFUSE;
	}
	if (done->read == READ_NOT_YET && !contents->cut_off &&
	    (done->scrub != SCRUB_NOT_BEGUN ||
	     (goal->image ? !goal->reprogram && !goal->reset : goal->reset)))
		return STEP_READ_BACK;
	/* Images for different shells can share an identity, though not a digest. */
	if (!done->checked && (load || (goal->image && !*contents->sha256)))
		return STEP_CHECK;
	return load ? STEP_LOAD : STEP_READY;
}
