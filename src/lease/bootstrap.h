/* SPDX-License-Identifier: Apache-2.0 */
/* Brings the whole node into order: its boards, leases, fences and guards. */
#pragma once

#include "node/session.h"

/* A board whose health is left unchecked is checked by the first request that gets it. */
enum health_effort {
	CHECK_HEALTH_LATER,
	CHECK_HEALTH_BRIEFLY, /* it does not wait for a board that is slow to answer */
	CHECK_HEALTH_OF_ALL,
};

/*
 * Whether containers get a fence: on an enabled node, and on a disabled one while a board is
 * leased. The store must be open.
 */
bool node_is_fencing(const struct session *session);
/* Opens the store if it is not open yet, and reads the node and its boards. */
int node_open(struct session *session);
/*
 * Call node_open() first. On a disabled node this keeps the leases and fences in order, and opens
 * no free board.
 */
int bootstrap(struct session *session, enum health_effort effort);
/* Opens the store, and bootstraps if it is new, the node has rebooted or the file has changed. */
int bootstrap_if_due(struct session *session, enum health_effort effort);
/* The same, but a file that has gone wrong is only a warning, since it must not strand boards. */
int bootstrap_before_release(struct session *session);
