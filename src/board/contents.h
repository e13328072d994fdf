/* SPDX-License-Identifier: Apache-2.0 */
/* Changes to the record of what is on a board. */
#pragma once

#include "node/session.h"

bool contents_last_used_by(const struct contents *contents, const char *user);
/* So that it is scrubbed whoever comes next. */
void contents_mark_used_by_stranger(struct contents *contents);
void contents_forget_design(struct contents *contents);
/*
 * For a step that may or may not remove the design. A user's own keeps its identity on record, so
 * that a read-back which still finds it does not take it for a repository's.
 */
void contents_doubt_design(struct contents *contents);
/* In a transaction: takes in the answer of VENDOR_LOADED, and looks up the name of its IP. */
int contents_learn(struct session *session, struct board *board, const struct vendor_call *call);
