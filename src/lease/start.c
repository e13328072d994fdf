/* SPDX-License-Identifier: Apache-2.0 */
/* The order of the steps. */
#include "lease/start.h"

#include "commands/describe.h"
#include "commands/operations.h"
#include "lease/caller.h"
#include "lease/release.h"
#include "lease/turn.h"
#include "node/lifecycle.h"
#include "node/survey.h"
#include "store/holders.h"
#include "util/clock.h"

#include <json-c/json_object.h>
#include <sys/random.h>

static bool needs_running_lease(const struct start *start)
{
	return start->goal == GOAL_ENTER || start->goal == GOAL_REACQUIRE ||
	       start->goal == GOAL_LOAD;
}

static int draft_lease(struct start *start, int attempt_on_record)
{
	const struct order *order = start->order;
	struct lease *lease = &start->lease;
	uint64_t random;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) != sizeof(random))
		random = (uint64_t)clock_read_us(CLOCK_REALTIME) * 0x9e3779b97f4a7c15 + getpid();
	lease_done(lease);
	*lease = (struct lease){
		.token = (int64_t)(random >> 1 | 1),
		.attempt = order->attempt == NO_ATTEMPT ? attempt_on_record : order->attempt,
		.owner = caller_uid(start->session),
		.by_reserve = start->goal == GOAL_RESERVE,
		.named = start->goal == GOAL_RESERVE,
		.unfenced = order->fence_later,
		.start_timeout = start->session->config->start_timeout_ms,
	};
	TEXT_COPY(lease->container, order->container);
	TEXT_COPY(lease->user, order->user);
	TEXT_COPY(lease->image, order->image);
	return 0;
}

static int require_running(struct start *start, bool live)
{
	const struct lease *lease = &start->lease;
	bool reserved = live && lease->state == LEASE_RESERVED && lease->by_reserve;

	if (start->goal == GOAL_REACQUIRE && live && lease->state != LEASE_RELEASING &&
	    lease_is_dead(lease)) {
		if (release_lease(start->session, &start->lease, false, "its container is gone") <
		    0)
			return -1;
		live = false;
	}
	if (live && (lease->state == LEASE_RUNNING || (reserved && start->goal == GOAL_REACQUIRE)))
		return 0;
	return error_set(start->session->err, FPGALEASE_UNAVAILABLE,
			 "container %s has no running lease%s%s; start one with pre-start",
			 start->order->container, live ? ": it is " : "",
			 live ? lease_state_name(lease->state) : "");
}

/* Takes the container's turn, and settles whether the call is about its lease or a new one. */
static int find_lease(struct start *start)
{
	struct session *session = start->session;
	const struct order *order = start->order;
	struct lease *lease = &start->lease;
	int none = turn_take(session, order->container, order->attempt, TURN_WAIT, lease);
	bool live = none == 0 && lease_is_live(lease);

	if (none < 0)
		return -1;
	start->existing = start->stored = true;
	if (needs_running_lease(start))
		return require_running(start, live);

	bool superseded = live && order->attempt > lease->attempt;

	if (live && !superseded && !lease_is_dead(lease)) {
		if (order->only_new)
			return error_set(session->err, FPGALEASE_REFUSED,
					 "container %s has a lease already; choose another id",
					 order->container);
		return 0;
	}
	start->existing = start->stored = false;
	if (live &&
	    release_lease(session, lease, false,
			  superseded ? "superseded by a higher attempt"
				     : "reclaimed: its container is gone or never started") < 0)
		return -1;
	return draft_lease(start, none ? 1 : lease->attempt);
}

/* While discovery may open a type's boards, none of them can be given out. */
static int await_types(struct start *start)
{
	const struct config *config = start->session->config;

	for (size_t i = 0; i < config->type_count; i++) {
		bool wanted = start->order->boards.count > 0;

		EACH (ask, start->order->asks)
			wanted |= ask->count &&
				  config_find_type(config, ask->type) == &config->types[i];
		if (wanted &&
		    session_lock(start->session, LOCK_TYPE, config->types[i].name, true) < 0)
			return -1;
	}
	return 0;
}

static bool has_work(const struct start *start)
{
	if (start->goal != GOAL_START || start->lease.state != LEASE_RUNNING)
		return start->goal != GOAL_ENTER && start->goal != GOAL_REACQUIRE;
	/* A load that failed has left a board without the IP that this call must guarantee. */
	EACH (slot, start->slots) {
		const struct board *board = session_board(start->session, slot->board);
		struct image_name name = wanted_image(slot->wanted);

		if (*slot->wanted && board &&
		    (board->contents.cut_off ||
		     (*name.ip && !text_equal(name.ip, board->contents.ip))))
			return true;
	}
	return false;
}

static int make_lease(struct start *start)
{
	if (slots_from_order(start) < 0 ||
	    (start->goal != GOAL_PREFETCH && slots_admit(start) < 0) || slots_peek(start) < 0 ||
	    target_choose(start) < 0)
		return -1;
	start->lease.named |= start->order->boards.count > 0;
	return queue_acquire(start);
}

static int resume_lease(struct start *start)
{
	struct session *session = start->session;

	if (slots_match_lease(start) < 0 ||
	    (start->slots.count && has_work(start) && require_enabled(session) < 0))
		return -1;
	start->committed = true;
	if (start->goal == GOAL_LOAD && start->slots.count == 0)
		return error_set(session->err, FPGALEASE_UNAVAILABLE,
				 "container %s has no boards to load", start->lease.container);
	if (has_work(start) && (slots_admit(start) < 0 || slots_peek(start) < 0))
		return -1;
	start->contended = true;
	if (target_choose(start) < 0 || session_begin(session, STORE_WRITE) < 0)
		return -1;
	return session_end(session, reconcile(session, false) < 0 ? -1 : target_record(start));
}

static int64_t lease_time_ms(const struct start *start)
{
	int64_t shortest = 0;

	EACH (slot, start->slots) {
		int64_t limit = slot->type ? slot->type->max_lease_time_ms : 0;

		if (limit && (!shortest || limit < shortest))
			shortest = limit;
	}
	return shortest;
}

static int settle_boards(struct start *start, bool starting)
{
	struct session *session = start->session;
	struct lease *lease = &start->lease;

	EACH (job, start->jobs) {
		struct board *board = session_board(session, job->board.hardware.id);

		if (job->replaced && board && board->lease == lease->token) {
			board_take_back(session, board, lease);
			lock_drop(session->locks, LOCK_BOARD, board->hardware.id);
		}
	}
	EACH (slot, start->slots) {
		struct board *board = session_board(session, slot->board);

		if (!board || board->lease != lease->token ||
		    (starting && !board->hardware.present))
			return error_set(session->err, FPGALEASE_UNAVAILABLE,
					 "board %s went missing while it was being prepared; see "
					 "fpgalease status",
					 slot->board);
		TEXT_COPY(board->wanted, slot->wanted);
		TEXT_COPY(board->user, lease->user);
		if (starting || (lease->started_at && start->jobs.count))
			board_hand_over(session, board, lease);
		else if (!lease->started_at)
			store_save_board(session->store, board);
	}
	return 0;
}

/* In a write transaction. */
static int settle(struct start *start, const struct text_list *env)
{
	struct session *session = start->session;
	struct lease *lease = &start->lease;
	bool starting = start->goal == GOAL_START && !lease->started_at;

	if (reconcile(session, false) < 0 || (start->jobs.count && jobs_record(&start->jobs) < 0) ||
	    settle_boards(start, starting) < 0)
		return -1;
	/* A reservation is bound too, or renewing it would keep its boards for ever. */
	if (starting || (!lease->started_at && !lease->expires_ms)) {
		int64_t limit = lease_time_ms(start);

		lease->expires_ms = limit ? clock_boot_ms() + limit : 0;
	}
	if (starting) {
		if (lease_move(session, lease, LEASE_RUNNING, NULL) < 0)
			return -1;
		session_count(session, "leases", "", "granted", 1);
	}
	if (lease->started_at) {
		lease->reprogram = false;
		if (target_fence(start) < 0)
			return -1;
	}
	lease->progress_done = lease->progress_total = 0;
	if (start->goal != GOAL_PREFETCH)
		lease_touch(lease);
	store_save_lease(session->store, lease);
	return describe_lease(session, lease, env, &start->result);
}

static int finish(struct start *start)
{
	CLEANUP(text_list_done) struct text_list env = { 0 };
	struct session *session = start->session;
	/* A board on its own power supply keeps its user's state through a crash of the host. */
	bool hands_over =
		start->goal == GOAL_START && !start->lease.started_at && start->slots.count;

	session->shown = NULL;
	if ((start->dated && survey_take(session) < 0) ||
	    describe_ask_environment(session, &start->slots, &env) < 0)
		return -1;
	vendor_rest(session->vendor);
	if (session_check_cancel(session) < 0 ||
	    session_begin(session, hands_over ? STORE_WRITE_DURABLY : STORE_WRITE) < 0 ||
	    session_end(session, settle(start, &env)) < 0)
		return -1;
	start->fenced = false;
	jobs_done(&start->jobs);
	return target_join(start);
}

static void note_refusal(struct start *start, const struct error *why)
{
	if (why->code != FPGALEASE_BUSY && !*why->rule && start->stored)
		return;
	session_note(start->session,
		     why->code == FPGALEASE_BUSY || *why->rule ? "refused" : "failed",
		     (struct note){ .lease = &start->lease, .detail = error_for_everyone(why) });
	if (*why->rule || why->code == FPGALEASE_BUSY)
		session_count(start->session, "refusals", "",
			      *why->rule ? why->rule : "no_free_board", 1);
}

/* A lease that ran before this call goes on. Any other gives everything back. */
static void undo(struct start *start, bool was_running)
{
	CLEANUP(lease_done) struct lease stored = { 0 };
	struct session *session = start->session;

	if (session->err->code == FPGALEASE_CANCELLED)
		session_check_cancel(session);

	struct error why = *session->err;

	session->shown = NULL;
	session->uncancellable++;
	vendor_rest(session->vendor);
	note_refusal(start, &why);
	if (start->stored)
		target_undo(start);
	/* Or the lease would be taken for one that was cut off, and restored. */
	if (start->stored && !was_running)
		holder_remove(session->config->state_dir, start->lease.token, session->err);
	if (start->jobs.count && session_begin(session, STORE_WRITE) == 0)
		session_end(session,
			    jobs_record(&start->jobs) < 0 ? -1 : reconcile(session, false));
	if (start->stored && !was_running && (!start->existing || start->committed) &&
	    start->goal != GOAL_REACQUIRE &&
	    session_read_lease(session, start->lease.container, start->lease.token, &stored) == 0 &&
	    lease_is_live(&stored) &&
	    release_lease(session, &stored, true, error_for_everyone(&why)) < 0)
		session_log(session, LOG_WARNING, "the next call will reclaim the boards: %s",
			    session->err->message);
	session->uncancellable--;
	*session->err = why;
}

static int proceed(struct start *start)
{
	struct session *session = start->session;
	const struct order *order = start->order;

	session->token = start->lease.token;
	start->lease.reprogram |=
		order->reprogram && (!start->lease.started_at || start->goal == GOAL_LOAD);
	if (order->start_timeout_ms >= 0)
		start->lease.start_timeout = order->start_timeout_ms;
	if (await_types(start) < 0 || survey_take(session) < 0 ||
	    (start->existing ? resume_lease(start) : make_lease(start)) < 0)
		return -1;
	if (target_prepare(start) < 0)
		return -1;
	if (start->goal != GOAL_RESERVE && has_work(start) && prepare_boards(start) < 0)
		return -1;
	return finish(start);
}

int start_run(struct start *start)
{
	if (find_lease(start) < 0)
		return -1;

	bool was_running = start->lease.state == LEASE_RUNNING;

	if (proceed(start) == 0)
		return 0;
	undo(start, was_running);
	return -1;
}

void start_done(struct start *start)
{
	start->session->shown = NULL;
	lease_done(&start->lease);
	jobs_done(&start->jobs);
	free(start->slots.items);
	json_object_put(start->result);
}
