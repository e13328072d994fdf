/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Everything that one operation has open. Functions that take a session leave their error in
 * session->err.
 */
#pragma once

#include "store/locks.h"
#include "store/store.h"
#include "util/account.h"
#include "vendor/vendor.h"

struct survey;
struct supply;

/* A process that has a board open without holding it. */
struct opener {
	char board[BOARD_ID_SIZE];
	pid_t pid;
	uid_t uid;
};

/* Whom an operation works for. */
struct caller {
	const char *config_path;
	const struct account *account; /* NULL for root */
	struct observer observer;
};

struct session {
	const struct caller *caller;
	struct error *err;
	struct observer observer;

	struct config *config;
	int64_t config_read_us;
	struct hierarchy hierarchy;
	struct vendor *vendor;
	struct store *store;
	bool read_only;
	bool will_survey; /* set before the store is opened, to have the workers ready */
	int locks;
	char boot_id[BOOT_ID_SIZE];
	int64_t least_serial; /* a store with a lower serial number has been set back */

	/* As of the latest transaction. Pointers to boards last until the next one begins. */
	struct node_record node;
	struct board_list boards;

	struct survey *survey;
	struct supply *supplies;
	struct {
		struct opener *items;
		size_t count;
	} openers;
	struct error fence_failure; /* the first fence of a live lease that could not be renewed */

	const char *container; /* whose turn this call has */
	int64_t token;         /* of the lease that it works on, by which others can cancel it */
	struct lease *shown;   /* gets the progress, for `status` */
	int64_t shown_ms;
	unsigned int uncancellable;

	/* Not yet in the store. */
	struct event *events;
	size_t event_count, events_before;
	struct counter_list counters;
	size_t counters_before;
	bool in_transaction, writing;
	bool changed; /* since the transaction before this one */
};

/* Reads the configuration. Call session_close() whatever it returns. */
int session_open(struct session *session, const struct caller *caller, bool config_is_optional,
		 struct error *err);
/* Opens the store, and with root the cgroups and plugins too. */
int session_open_store(struct session *session);
bool session_store_exists(const struct session *session);
void session_close(struct session *session);

int session_begin(struct session *session, enum store_access access);
/* Commits if `result` is not negative, and otherwise undoes. Returns it, or -1. */
int session_end(struct session *session, int result);
/* Reads the container's lease as store_load_lease() does, in a transaction of its own. */
int session_read_lease(struct session *session, const char *container, int64_t token,
		       struct lease *ret);

struct board *session_board(const struct session *session, const char *id);
bool session_has_boards_of(const struct session *session, int64_t token);
/* NULL if the file no longer has it. */
const struct type_config *session_type_of(const struct session *session, const struct board *board);

/* Fails with FPGALEASE_CANCELLED once the call should give up. */
int session_check_cancel(struct session *session);
/* Waits, for as long as the call is not cancelled. */
int session_lock(struct session *session, enum lock_kind kind, const char *name, bool shared);

struct note {
	const struct lease *lease;
	const char *board, *ip, *detail;
	bool timed;
	double duration_ms;
};

/* History and counters go to the store with the next write. Those of an undone one are dropped. */
void session_note(struct session *session, const char *event, struct note note);
void session_count(struct session *session, const char *name, const char *type, const char *label,
		   double amount);
/* Writes them now, if there are any and it can. Keeps session->err. */
void session_flush(struct session *session);

#define session_log(session, ...) observer_log(&(session)->observer, __VA_ARGS__)
