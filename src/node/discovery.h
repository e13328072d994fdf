/* SPDX-License-Identifier: Apache-2.0 */
/* The boards that the plugins find right now. */
#pragma once

#include "node/session.h"

struct found_board {
	struct hardware hardware;
	const struct type_config *type; /* that offers it, or else that found it */
};

struct discovery {
	struct found_board *items;
	size_t count;
	int64_t began_us;
	struct vendor_call *calls;         /* one for each type */
	uint64_t shares[CONFIG_MAX_TYPES]; /* a bit for each type that has seen one of its cards */
};

/*
 * Fills in session->discovery, unless it is there already. A type whose discovery fails is no
 * failure here.
 */
int discovery_ensure(struct session *session);
/* For when device numbers may have moved: after a wait, a download, a scrub or a load. */
void discovery_forget(struct session *session);
/* Lets plugins open the boards of idle types. They keep what they learn for later discoveries. */
int discovery_run_idle(struct session *session);

/* Waits for that to end for the type, or with NULL for all, and keeps it from beginning again. */
int discovery_await_idle(struct session *session, const struct type_config *type);

/* Fails as that type's discovery did; with NULL, as any type's. */
int discovery_check(struct session *session, const struct type_config *type);
/* By id, or else as hardware_answers_to() does. */
const struct found_board *discovery_find(const struct discovery *discovery, const char *name);
/* The board's nodes as they are now, which may be newer than its record. */
const struct hardware *discovery_hardware(const struct session *session, const struct board *board);
