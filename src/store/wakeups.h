/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How waiters sleep until something changes. Each listens on a named pipe in state_dir/waiters,
 * called by its token, and whoever frees a board writes a byte to every pipe. The pipe also tells
 * the others how its waiter is: gone if nobody listens, and stopped if a byte stays unread.
 */
#pragma once

#include "util/error.h"

#define WAITER_STOPPED_AFTER_MS 2000

enum waiter_state {
	WAITER_GONE,
	WAITER_STOPPED,
	WAITER_LISTENING,
};

/* In a write transaction. Returns a descriptor that polls as readable once the waiter is woken. */
int wakeup_listen(const char *state_dir, int64_t token, struct error *err);
/* Reads what has been sent. `listener` may be -1. */
void wakeup_acknowledge(int listener);
void wakeup_remove(const char *state_dir, int64_t token);
/* In a write transaction: removes the pipes on which nobody listens. */
void wakeup_remove_unused(const char *state_dir);

void wakeup_send(const char *state_dir, int64_t token);
void wakeup_send_all(const char *state_dir);
enum waiter_state wakeup_state(const char *state_dir, int64_t token);
