/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Carries SQLite's index of the write-ahead log from one call to the next.
 *
 * The first connection to a store throws the index away and builds it again, in case the machine
 * has crashed; with no daemon, that is every call, and a quarter of its time. It does not when
 * another connection is open. So a brief call that ends well leaves a note of the boot and of the
 * files' state, and the next, if all that still holds, poses as an open connection while it
 * connects. Whatever else has happened, SQLite recovers as usual.
 */
#pragma once

#include "store/sql.h"

/* Under the write lock, around connecting. */
void index_hold(struct store *store);
void index_let_go(struct store *store);
/* After disconnecting, if index_hold() was called. */
void index_leave(struct store *store);
