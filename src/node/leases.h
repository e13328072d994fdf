/* SPDX-License-Identifier: Apache-2.0 */
/* A lease's states, its record, and when it is dead. */
#pragma once

#include "node/session.h"

int64_t lease_new_token(void);
const char *lease_state_name(enum lease_state state);
const char *end_reason_word(enum end_reason reason);
bool lease_may_move(enum lease_state from, enum lease_state to);
/*
 * Moves the lease to a later state and notes that in the history, with its end_reason if the state
 * is final. The caller saves the lease.
 */
int lease_move(struct session *session, struct lease *lease, enum lease_state to,
	       const char *detail);

static inline bool lease_is_live(const struct lease *lease)
{
	return lease->state < LEASE_RELEASED;
}

/* In a write transaction. Saves it with its holdings, and updates session->boards to match. */
void lease_save(struct session *session, struct lease *lease);
/* In a write transaction. A waiter that never got its boards leaves no record. */
void lease_forget_waiter(struct session *session, const struct lease *waiter);
/* Writes its recovery file. */
int lease_record_holder(struct session *session, const struct lease *lease);
/* Whether any of session->boards is held with that token, or with 0 is free of holders. */
bool lease_has_boards(const struct session *session, int64_t token);
struct lease_cgroup *lease_find_cgroup(const struct lease *lease, const char *path);

/* Whether some call has its container's lock. Without root that cannot be told, and is true. */
bool lease_is_attended(const struct session *session, const struct lease *lease);
/*
 * Whether its container has gone, going by its cgroups and start_timeout. A releasing lease always
 * counts as dead. The answer means nothing while a call is working on the lease.
 */
bool lease_is_dead(const struct lease *lease);
bool lease_is_overdue(const struct lease *lease);
/* Fails, and says how the lease has ended. */
int lease_refuse_as_ended(const struct lease *lease, struct error *err);
/* Starts start_timeout again. */
void lease_touch(struct lease *lease);
