/* SPDX-License-Identifier: Apache-2.0 */
/* The states of leases and boards, and when a lease is dead. */
#pragma once

#include "node/session.h"
#include "node/wanted.h"

const char *lease_state_name(enum lease_state state);
bool lease_may_move(enum lease_state from, enum lease_state to);
/* Moves it along the table and notes the event. The caller saves it. */
int lease_move(struct session *session, struct lease *lease, enum lease_state to,
	       const char *detail);

static inline bool lease_is_live(const struct lease *lease)
{
	return lease->state < LEASE_RELEASED;
}

struct lease_cgroup *lease_find_cgroup(const struct lease *lease, const char *path);
/* By its cgroups and start_timeout. Holds only while no call is working on it. */
bool lease_is_dead(const struct lease *lease);
bool lease_is_overdue(const struct lease *lease);
/* Starts start_timeout again. */
void lease_touch(struct lease *lease);
/* In a write transaction: writes its second record. */
int lease_record_holder(struct session *session, const struct lease *lease);

const char *board_state_name(const struct board *board);
/* Offered, present, and neither drained nor quarantined. */
bool board_is_usable(const struct board *board);
bool board_is_free(const struct board *board);
/* It has left the file, and is on record only for its past. */
bool board_is_former(const struct board *board);
/* Whether its holder may open the node. */
bool board_opens(const struct board *board, const struct node *node);
/* The IP that its holder asked for, or else the one that it carries. */
struct image_name board_coming_image(const struct board *board);

/* These change the board, note the event and save it, in a transaction. */
void board_lend(struct session *session, struct board *board, const struct lease *lease,
		const char *wanted, int slot);
void board_hand_over(struct session *session, struct board *board, const struct lease *lease);
void board_take_back(struct session *session, struct board *board, const struct lease *lease);
void board_quarantine(struct session *session, struct board *board, const char *why);
/* Gives a drain or quarantine its second record. A failure is a warning: bootstrap tries again. */
void board_record_outage(struct session *session, const struct board *board);
