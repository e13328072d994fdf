/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What one operation has open: the configuration, the store and the plugins. Functions that take a
 * session leave their error in session->err.
 */
#pragma once

#include "store/locks.h"
#include "store/store.h"
#include "util/account.h"
#include "vendor/vendor.h"

struct discovery;
struct needed_image;

/* Whom an operation works for. */
struct caller {
	const char *config_path;
	const struct account *account; /* NULL for root */
	struct observer observer;
	int socket; /* which a caller in another process hangs up to cancel; otherwise -1 */
	/* NULL unless the process is detached. Once it is set, the caller's end cancels nothing. */
	bool *outlives_caller;
};

/* Events and counts that go to the store with the next write; see history.h. */
struct unsaved_history {
	struct event *events;
	size_t event_count, events_before; /* "before" is before the open transaction */
	struct counter_list counters;
	size_t counters_before;
};

struct session {
	const struct caller *caller;
	struct error *err;
	/* Wraps the caller's, to save progress and to see cancellations by other calls. */
	struct observer observer;
	unsigned int uncancellable;
	int64_t give_up_ms; /* when vendor calls are cancelled, or 0 */
	bool only_looks; /* the operation is a report, so it scrubs no board and ends no live job */

	struct config *config;
	int64_t config_read_us;
	struct hierarchy hierarchy;
	struct vendor *vendor;
	struct discovery *discovery; /* or NULL if none is recent enough */
	struct needed_image *images;

	struct store *store;
	bool read_only;
	int locks;
	char boot_id[BOOT_ID_SIZE];
	int64_t least_serial; /* a store with a lower serial number has been set back */
	struct {
		bool open, writing;
		bool others_wrote;  /* since the one before */
		bool wakes_waiters; /* it frees a board or changes the queue */
	} transaction;
	struct unsaved_history history;

	/* As of the latest transaction. Pointers to boards last until the next one begins. */
	struct node_record node;
	struct board_list boards;

	/* The lease that this call works on. */
	struct {
		const char *container;  /* whose lock it has */
		int64_t token;          /* by which others can cancel the call */
		int64_t progress_at_ms; /* when its progress was last saved; 0 while none is */
		int wakeup; /* its pipe while it waits for boards, or -1; see store/wakeups.h */
	} own;
	bool may_load_ahead; /* it has changed what a type with load_ahead should have loaded */
	struct error fence_failure; /* the first fence of a live lease that could not be renewed */
};

/* Reads the configuration. Call session_close() whatever it returns. */
int session_open(struct session *session, const struct caller *caller, bool config_is_optional,
		 struct error *err);
/* Opens the store, and with root the cgroups and plugins too. */
int session_open_store(struct session *session);
bool session_store_exists(const struct session *session);
/*
 * Reads the configuration again, and returns 1 if it has changed. All that came from the old one is
 * then gone: types, workers, the discovery and images.
 */
int session_reload(struct session *session);
void session_close(struct session *session);

int session_begin(struct session *session, enum store_access access);
/* Commits if `result` is not negative, and otherwise undoes. Returns it, or -1. */
int session_end(struct session *session, int result);
/* Each of these is a transaction of its own. The first only updates `node` and `boards`. */
int session_read(struct session *session);
int session_read_lease(struct session *session, int64_t token, struct lease *ret);
int session_read_live_leases(struct session *session, struct lease_list *ret);

struct board *session_board(const struct session *session, const char *id);
/* NULL if the file no longer has it. */
const struct type_config *session_type_of(const struct session *session, const struct board *board);
bool session_has_rebooted(const struct session *session);
/* Whether another call has recorded a newer file since this one read the configuration. */
bool session_config_is_outdated(const struct session *session);
/* Fails unless enabled = true. */
int session_require_enabled(struct session *session);

/* Fails with FPGALEASE_CANCELLED once the call should give up. */
int session_check_cancel(struct session *session);
/* Ends early with 1 if this call is a waiter and is woken, and with -1 if it is cancelled. */
int session_sleep(struct session *session, int64_t ms);
/* Waits, for as long as the call is not cancelled. */
int session_lock(struct session *session, enum lock_kind kind, const char *name, bool shared);

#define session_log(session, ...) observer_log(&(session)->observer, __VA_ARGS__)
