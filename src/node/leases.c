/* SPDX-License-Identifier: Apache-2.0 */
#include "node/leases.h"

#include "node/boards.h"
#include "node/history.h"
#include "node/idle.h"
#include "store/holders.h"
#include "store/wakeups.h"
#include "util/clock.h"

#include <sys/random.h>

#define TO(state) (1u << LEASE_##state)

static const struct {
	const char *name;
	unsigned int next;
} states[] = {
	[LEASE_WAITING] = { "waiting", TO(RESERVED) },
	[LEASE_RESERVED] = { "reserved", TO(FETCHING) | TO(RUNNING) | TO(RELEASING) | TO(FAILED) },
	[LEASE_FETCHING] = { "fetching", TO(PROGRAMMING) | TO(RELEASING) | TO(FAILED) },
	[LEASE_PROGRAMMING] = { "programming", TO(RUNNING) | TO(RELEASING) | TO(FAILED) },
	[LEASE_RUNNING] = { "running", TO(RELEASING) },
	[LEASE_RELEASING] = { "releasing", TO(RELEASED) | TO(FAILED) },
	[LEASE_RELEASED] = { "released", 0 },
	[LEASE_FAILED] = { "failed", 0 },
};

/* Programs read these words in the history. docs/monitoring.md explains each. */
static const char *const end_reasons[END_REASON_COUNT] = {
	[END_COMPLETED] = "completed",   [END_EXITED] = "exited",
	[END_TIME_LIMIT] = "time-limit", [END_ABANDONED] = "abandoned",
	[END_SUPERSEDED] = "superseded", [END_TEARDOWN] = "teardown",
	[END_REBOOT] = "reboot",         [END_LOADED] = "loaded",
	[END_FAILED] = "failed",         [END_CANCELLED] = "cancelled",
	[END_REFUSED] = "refused",       [END_RELEASED] = "released",
};

const char *end_reason_word(enum end_reason reason)
{
	return end_reasons[reason];
}

int64_t lease_new_token(void)
{
	uint64_t random;

	/* With this flag it neither waits nor fails, even early in a boot. */
	if (getrandom(&random, sizeof(random), GRND_INSECURE) != sizeof(random))
		abort();
	return (int64_t)(random >> 1 | 1);
}

const char *lease_state_name(enum lease_state state)
{
	return states[state].name;
}

bool lease_may_move(enum lease_state from, enum lease_state to)
{
	return states[from].next & 1u << to;
}

int lease_move(struct session *session, struct lease *lease, enum lease_state to,
	       const char *detail)
{
	int64_t now = clock_wall_ms();
	bool ended = to >= LEASE_RELEASED;

	if (!lease_may_move(lease->state, to))
		return error_raise(session->err, REASON_BUG, "report this as a bug",
				   "the lease of %s cannot go from %s to %s", lease->container,
				   states[lease->state].name, states[to].name);
	lease->state = to;
	lease->progress_done = lease->progress_total = 0;
	if (to == LEASE_RUNNING) {
		lease->started_at = now;
		lease->started_ms = clock_boot_ms();
	}
	if (ended)
		lease->finished_at = now;
	history_note(session, states[to].name,
		     (struct note){ .lease = lease,
				    .detail = detail,
				    .at = now,
				    .reason = ended ? end_reason_word(lease->end_reason) : NULL,
				    /* When a reboot ended it is not known. */
				    .timed = to == LEASE_RUNNING ||
					     (ended && !session_has_rebooted(session)),
				    .duration_ms = now > lease->created_at ? now - lease->created_at
									   : 0 });
	return 0;
}

static void show_holder(struct board *board, const struct lease *lease,
			const struct holding *holding)
{
	board->lease = lease->token;
	board->lease_state = lease->state;
	board->expires_ms = lease->expires_ms;
	board->programmable = holding->programmable;
	TEXT_COPY(board->container, lease->container);
	TEXT_COPY(board->user, lease->user);
	TEXT_COPY(board->quota_user, lease->quota_user);
	TEXT_COPY(board->wanted, holding->wanted);
}

void lease_save(struct session *session, struct lease *lease)
{
	if (!*lease->quota_user)
		TEXT_COPY(lease->quota_user, lease->user);
	if (!lease->serial) {
		lease->serial = ++session->node.serial;
		store_save_node(session->store, &session->node);
	}
	store_save_lease(session->store, lease);
	EACH (board, session->boards)
		if (board->lease == lease->token)
			board_forget_holder(board);
	EACH (holding, lease->holdings) {
		struct board *board = session_board(session, holding->board);

		if (board && lease_is_live(lease))
			show_holder(board, lease, holding);
	}
}

void lease_forget_waiter(struct session *session, const struct lease *waiter)
{
	store_delete_lease(session->store, waiter->token);
	wakeup_remove(session->config->state_dir, waiter->token);
	session->transaction.wakes_waiters = true;
}

int lease_record_holder(struct session *session, const struct lease *lease)
{
	return holder_write(session->config->state_dir, &session->node, lease, &session->boards,
			    session->err);
}

bool lease_has_boards(const struct session *session, int64_t token)
{
	EACH (board, session->boards)
		if (board->lease == token)
			return true;
	return false;
}

struct lease_cgroup *lease_find_cgroup(const struct lease *lease, const char *path)
{
	EACH (cgroup, lease->cgroups)
		if (text_equal(cgroup->ref.path, path))
			return cgroup;
	return NULL;
}

bool lease_is_attended(const struct session *session, const struct lease *lease)
{
	return session->read_only || lease->token == session->own.token ||
	       lock_is_held(session->locks, LOCK_CONTAINER, lease->container);
}

/* An executor's cgroup may be empty for a while: before its job starts, and between two steps. */
static bool keeps_lease_alive(const struct lease *lease, const struct lease_cgroup *cgroup,
			      bool in_time)
{
	enum cgroup_state state = cgroup_state(&cgroup->ref);

	if (state == CGROUP_UNKNOWN)
		return true;
	/* Processes left by the program of a `run` count only while that `run` lives. */
	if (lease->runner.pid && lease->started_at)
		return process_is_alive(&lease->program) ||
		       (state == CGROUP_POPULATED && process_is_alive(&lease->runner));
	if (state == CGROUP_GONE)
		return false;
	if (!lease->started_at || (cgroup->origin == CGROUP_FOR_PROCESS && !lease->by_reserve))
		return state == CGROUP_POPULATED;
	return idle_time_ms(&cgroup->ref, state) < lease->start_timeout || in_time ||
	       state == CGROUP_POPULATED;
}

bool lease_is_dead(const struct lease *lease)
{
	bool in_time = clock_boot_ms() < lease->idle_until_ms;
	bool alive = in_time && (lease->by_reserve || lease->unfenced || lease->cgroups.count == 0);

	if (lease->state == LEASE_RELEASING)
		return true;
	if (lease->held && lease->started_at)
		return lease->runner.pid && !process_is_alive(&lease->runner);
	EACH (cgroup, lease->cgroups)
		alive |= keeps_lease_alive(lease, cgroup, in_time);
	return !alive;
}

bool lease_is_overdue(const struct lease *lease)
{
	return lease->expires_ms && clock_boot_ms() >= lease->expires_ms;
}

void lease_touch(struct lease *lease)
{
	lease->idle_until_ms = clock_boot_ms() + lease->start_timeout;
}

int lease_refuse_as_ended(const struct lease *lease, struct error *err)
{
	const char *how = *lease->released_by                   ? lease->released_by
			  : lease->end_reason == END_TIME_LIMIT ? "it reached its time limit"
			  : lease->end_reason == END_REBOOT     ? "the node was rebooted"
							    : end_reason_word(lease->end_reason);

	return error_raise(err, REASON_NO_LEASE, "get another with fpgalease acquire",
			   "the lease %s has ended (%s)", lease->container, how);
}
