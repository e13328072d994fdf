/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Locks on names: bytes of one file in state_dir, which only root can open. They go when their
 * descriptor does, so a lock that is held means a call that is alive.
 */
#pragma once

#include "util/error.h"

#include <sys/types.h>

enum lock_kind {
	LOCK_STORE,      /* a write transaction */
	LOCK_CONTAINER,  /* a call works on this container */
	LOCK_BOARD,      /* vendor calls may touch this board */
	LOCK_TYPE,       /* shared by requests; exclusive while discovery may open boards */
	LOCK_CANCEL,     /* shared; asks the call that works on this lease token to give up */
	LOCK_LOAD_AHEAD, /* see node/ahead.h */
};

/* Makes state_dir if need be, and refuses one that others can write. */
int locks_prepare(const char *state_dir, struct error *err);
/* After that. Returns a descriptor. */
int locks_open(const char *state_dir, struct error *err);
void locks_close(int *locks);

#define TOKEN_NAME_SIZE 24

/* The name of a token, for LOCK_CANCEL. */
void lock_name_token(int64_t token, char name[TOKEN_NAME_SIZE]);

/* Locks taken through one descriptor never exclude each other. */
bool lock_try(int locks, enum lock_kind kind, const char *name, bool shared);
/* Waits in the kernel's queue, and meanwhile does what lock_wake_holder() does. */
int lock_wait(int locks, enum lock_kind kind, const char *name);
void lock_drop(int locks, enum lock_kind kind, const char *name);
/* Through another descriptor. */
bool lock_is_held(int locks, enum lock_kind kind, const char *name);

/* What a call that waits for a lock has seen of its holder. All zero at first. */
struct lock_watch {
	int64_t looked_ms;
	pid_t frozen; /* the holder, if it was frozen at the last look */
	int frozen_looks;
};

/*
 * Call this between tries, so that a paused call holds nobody up. A holder that is stopped is
 * continued, and stops itself again in lock_drop() or locks_close(), unless it blocks SIGCONT or
 * someone else has continued it too. One that stays frozen for two seconds is killed, since on
 * cgroup v2 it could run only by leaving its limits.
 */
void lock_wake_holder(int locks, enum lock_kind kind, const char *name, struct lock_watch *watch);
