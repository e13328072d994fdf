/* SPDX-License-Identifier: Apache-2.0 */
/* A board's states, and the changes to its record. */
#pragma once

#include "node/session.h"
#include "node/wanted.h"

const char *board_state_name(const struct board *board);
/* Offered, present, and neither drained nor quarantined. */
bool board_is_usable(const struct board *board);
bool board_is_free(const struct board *board);
/* It has left the file, and is on record only for its drain, quarantine or need for a scrub. */
bool board_is_former(const struct board *board);
/* Its last few loads have failed, although that has not proved the board to be at fault. */
bool board_keeps_failing(const struct board *board);
/* Whether its holder may open the node. */
bool board_opens(const struct board *board, const struct node *node);
/* The IP that its holder asked for, or else the one that it carries. */
struct image_name board_coming_image(const struct board *board);

/* The image that `lease`, which may be NULL, got on it or is to get. */
struct image_name board_leased_image(const struct session *session, const struct board *board,
				     const struct lease *lease);
/* How long its holder has had it. After a reboot, that is until the node's last sign of life. */
int64_t board_held_ms(const struct session *session, const struct board *board);

/* Clears its copies of its holder's fields. */
void board_forget_holder(struct board *board);

/*
 * These belong in a write transaction. They note the event and save the board. Who holds it is part
 * of the lease, which the caller saves.
 */
void board_lend(struct session *session, struct board *board, const struct lease *lease,
		struct holding *holding);
/* From here on, the lease's user may have left something on it. */
void board_hand_over(struct session *session, struct board *board, const struct lease *lease,
		     const struct holding *holding);
void board_take_back(struct session *session, struct board *board, const struct lease *lease);
void board_quarantine(struct session *session, struct board *board, enum quarantine_end end,
		      const char *why);
int board_end_quarantine(struct session *session, struct board *board, const char *why);
/* Gives a drain or quarantine its recovery file. A failure is a warning: bootstrap tries again. */
void board_record_outage(struct session *session, const struct board *board);
