/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/turn.h"

#include "lease/caller.h"
#include "node/adopt.h"
#include "node/lifecycle.h"
#include "util/clock.h"

#define POLL_MS 10

static int check_attempt(struct session *session, const char *container, int64_t attempt,
			 int on_record)
{
	if (attempt == NO_ATTEMPT || attempt >= on_record)
		return 0;
	return error_set(session->err, FPGALEASE_STALE,
			 "attempt %d of container %s is stale, since attempt %d is on record; "
			 "nothing was changed",
			 (int)attempt, container, on_record);
}

static int check_lease(struct session *session, const struct lease *lease, int64_t attempt)
{
	if (lease_is_live(lease))
		if (caller_check_owner(session, lease->container, lease->owner, lease->user) < 0)
			return -1;
	return check_attempt(session, lease->container, attempt, lease->attempt);
}

/* Finds the token of the call that has the turn, if it is one that should give up. */
static int find_rival(struct session *session, const char *container, int64_t attempt,
		      enum turn turn, int64_t *token)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	struct claim_list claims = { 0 };
	int found = store_load_lease_for(session->store, container, caller_uid(session), &lease,
					 session->err);
	int result = found < 0 ? -1 : store_load_claims(session->store, &claims, session->err);

	if (result == 0 && found == 0) {
		result = check_lease(session, &lease, attempt);
		if (lease_is_live(&lease) && (turn == TURN_END || attempt > lease.attempt))
			*token = lease.token;
	}
	EACH (claim, claims) {
		if (result < 0 || !text_equal(claim->container, container))
			continue;
		if (caller_check_owner(session, container, claim->owner, claim->user) < 0 ||
		    check_attempt(session, container, attempt, claim->attempt) < 0)
			result = -1;
		if (turn == TURN_END || attempt > claim->attempt)
			*token = claim->token;
	}
	free(claims.items);
	return result;
}

static int await_turn(struct session *session, const char *container, int64_t attempt,
		      enum turn turn)
{
	char asked[TOKEN_NAME_SIZE] = "", name[TOKEN_NAME_SIZE];
	int result = 0;

	while (result == 0 && !lock_try(session->locks, LOCK_CONTAINER, container, false)) {
		int64_t token = 0;

		if (errno != EAGAIN && errno != EACCES)
			result = error_set(session->err, FPGALEASE_IO, "cannot lock %s: %m",
					   container);
		else if (session_check_cancel(session) < 0 ||
			 session_begin(session, STORE_READ) < 0)
			result = -1;
		else
			result = session_end(session,
					     find_rival(session, container, attempt, turn, &token));
		lock_name_token(token, name);
		if (result == 0 && token && !text_equal(name, asked)) {
			lock_drop(session->locks, LOCK_CANCEL, asked);
			lock_try(session->locks, LOCK_CANCEL, name, true);
			TEXT_COPY(asked, name);
		}
		if (result == 0)
			clock_sleep_ms(POLL_MS);
	}
	if (*asked)
		lock_drop(session->locks, LOCK_CANCEL, asked);
	return result;
}

/* Passes over another caller's finished lease, which says nothing about this caller's attempts. */
static int read_lease(struct session *session, const char *container, struct lease *ret)
{
	if (session_begin(session, STORE_READ) < 0)
		return -1;
	return session_end(session, store_load_lease_for(session->store, container,
							 caller_uid(session), ret, session->err));
}

int turn_take(struct session *session, const char *container, int64_t attempt, enum turn turn,
	      struct lease *ret)
{
	turn_give_up(session);
	if (await_turn(session, container, attempt, turn) < 0)
		return -1;
	session->container = container;

	int found = read_lease(session, container, ret);

	if (found > 0 || (found == 0 && ret->state != LEASE_RUNNING)) {
		int adopted = adopt_strays(session);

		if (adopted)
			found = adopted < 0 ? -1 : read_lease(session, container, ret);
	}
	if (found != 0)
		return found;
	return check_lease(session, ret, attempt) < 0 ? -1 : adopt_cgroups(session, ret);
}

void turn_give_up(struct session *session)
{
	if (session->container)
		lock_drop(session->locks, LOCK_CONTAINER, session->container);
	session->container = NULL;
	session->token = 0;
}
