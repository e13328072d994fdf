/* SPDX-License-Identifier: Apache-2.0 */
/* Brings the store's boards into line with what the plugins find, the file, and a reboot. */
#pragma once

#include "node/session.h"

/* Whether the store is new or was set back, the node has rebooted or the file has changed. */
bool reconcile_is_due(const struct session *session);
/*
 * Begins a write transaction, and records the session's discovery in it unless a later one is on
 * record. Where device numbers have moved, every live lease's fence is applied again. After a
 * failure there is no transaction to end.
 */
int reconcile_begin(struct session *session, enum store_access access);
/*
 * The same for a new discovery, in a transaction of its own. With `renew` it also checks the store
 * against the recovery files, and applies every fence whether or not numbers have moved.
 */
int reconcile_afresh(struct session *session, bool renew);
