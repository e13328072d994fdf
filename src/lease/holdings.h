/* SPDX-License-Identifier: Apache-2.0 */
/* From an order's words to the lease's holdings, of which there is one for each board. */
#pragma once

#include "lease/task.h"

/* For a new lease. */
int holdings_from_order(struct task *task);
/* Fails unless the order is the existing lease's. Requests the holdings that are not yet ready. */
int holdings_match_order(struct task *task);
/* Requests the order's image on a running lease's boards: those that it names, or else all. */
int holdings_load(struct task *task);
/* Requests a reset of those boards, and the images that they had. */
int holdings_reset(struct task *task);

bool holdings_are_requested(const struct lease *lease);
bool holdings_lack_boards(const struct lease *lease);
size_t holdings_count_type(const struct lease *lease, const char *type);
/* NULL if the file no longer has it. */
const struct type_config *holding_type(const struct session *session,
				       const struct holding *holding);
/* NULL if it wants none, or before lease_admit(). */
struct needed_image *holding_image(const struct session *session, const struct holding *holding);
/* Whether the board carries the holding's image, going by its record, or is being loaded with it.
 */
bool holding_needs_no_load(const struct task *task, const struct board *board,
			   const struct holding *holding);
/* Whether the work of load_ahead gives its board the very image that the holding wants. */
bool holding_is_loaded_ahead(const struct task *task, const struct holding *holding);
/*
 * In a transaction: applies max_boards_per_user of the holding's type. What the user's `earlier`
 * requests wait for counts as held, so that small requests cannot starve a large one.
 */
int holding_check_quota(const struct task *task, const struct holding *holding,
			const struct lease_list *earlier);
/* Fails, and lists the types that there are. */
int holdings_refuse_type(struct session *session, const char *name);
