/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The lease store. Functions that write return nothing: the first failure is kept, and makes
 * store_commit() fail. Functions that read return -1 on failure.
 */
#pragma once

#include "store/records.h"

#define STORE_FILE "store.db" /* in state_dir */

struct store;

/*
 * After locks_prepare(), makes or migrates the store as needed. With `read_only` it changes
 * nothing, needs no root, and fails with FPGALEASE_UNAVAILABLE if there is no store yet. Release it
 * with store_close().
 *
 * A `read_only` store shows the moment of its opening. When it no longer can, its functions fail
 * with REASON_IN_USE; the caller then opens it again and starts over, up to STORE_READ_TRIES times.
 */
#define STORE_READ_TRIES 50
int store_open(const char *state_dir, bool read_only, struct store **ret, struct error *err);
void store_close(struct store *store);

enum store_access {
	STORE_READ,
	STORE_WRITE,         /* one at a time; survives the death of a process */
	STORE_WRITE_DURABLY, /* survives a loss of power too */
};

/* *changed says whether anything read in an earlier transaction may be out of date. */
int store_begin(struct store *store, enum store_access access, bool *changed, struct error *err);
int store_commit(struct store *store, struct error *err);
/* Does nothing outside a transaction. */
void store_rollback(struct store *store);
/* Why no request can be recorded now, in a few words; NULL if the disk seems fine. */
const char *store_disk_problem(const char *state_dir);
/* SQLite's own check of the whole file. */
int store_check(struct store *store, struct error *err);

/* ---- The node and its boards ---- */

/* All zero in a new store. */
int store_load_node(struct store *store, struct node_record *ret, struct error *err);
void store_save_node(struct store *store, const struct node_record *node);

/* In order of position. */
int store_load_boards(struct store *store, struct board_list *ret, struct error *err);
void store_save_board(struct store *store, const struct board *board);
void store_delete_board(struct store *store, const char *id);

/* Repository images that have loaded on some board of the type. */
void store_save_good_image(struct store *store, const char *type, const struct contents *contents);
/* Both return 1 for yes. */
int store_is_good_image(struct store *store, const char *type, const char *sha256,
			struct error *err);
int store_name_identity(struct store *store, const char *type, const char *identity,
			char ip[ID_SIZE], struct error *err);

/* ---- Demand ---- */

/* Returns the size, which is 0 if there is none. */
ssize_t store_load_demand(struct store *store, const char *type, void *bytes, size_t room,
			  struct error *err);
void store_save_demand(struct store *store, const char *type, const void *bytes, size_t size);

/* The most recently requested comes last. The caller frees ret->items. */
int store_load_requested(struct store *store, const char *type, struct requested_image_list *ret,
			 struct error *err);
/* Counts `in_a_row` itself, and drops IPs that have not been asked for in a long time. */
void store_save_requested(struct store *store, const char *type,
			  const struct requested_image *image);
void store_correct_requested(struct store *store, const char *type, const char *ip,
			     const char *sha256);
void store_forget_requested(struct store *store, const char *type, const char *ip);

/* ---- Leases ---- */

/* Returns 1 if there is none. *ret must be zeroed or hold a lease; release it with lease_done(). */
int store_load_lease(struct store *store, int64_t token, struct lease *ret, struct error *err);
/* Likewise the container's latest, passing over finished ones that are not `owner`'s or root's. */
int store_load_latest_lease(struct store *store, const char *container, int64_t owner,
			    struct lease *ret, struct error *err);
/* Those in a range of states, oldest first. */
int store_load_leases(struct store *store, enum lease_state first, enum lease_state last,
		      struct lease_list *ret, struct error *err);
/* Of the owner's held leases. Returns 1 if there is none. */
int store_load_last_ended(struct store *store, int64_t owner, struct lease *ret, struct error *err);
/* As the cgroups of a lease that has nothing else; see LEFTOVERS. */
int store_load_leftovers(struct store *store, struct lease *ret, struct error *err);
/* The live leases that have this cgroup. */
int store_load_leases_in(struct store *store, const struct cgroup_ref *cgroup,
			 struct lease_list *ret, struct error *err);
/* The first `limit` waiters whose serial is below `before`. */
int store_load_waiters(struct store *store, int64_t before, int64_t limit, struct lease_list *ret,
		       struct error *err);
/* The first `limit` waiters that want a board of the type and are not parked. */
int store_load_waiters_for(struct store *store, const char *type, int64_t limit,
			   struct lease_list *ret, struct error *err);
/* Notes that the type's waiters whose serial is below `before` have been passed once more. */
void store_count_overtake(struct store *store, const char *type, int64_t before);
/* How many earlier waiters, by type and id, may want one of its boards and are not fetching. */
int store_count_waiters_ahead(struct store *store, const struct lease *waiter, struct error *err);
/*
 * With its holdings, but not its cgroups. Both are dropped once it has finished. The commit fails
 * if another lease has one of its boards.
 */
void store_save_lease(struct store *store, const struct lease *lease);
void store_save_warned(struct store *store, int64_t token);
void store_save_progress(struct store *store, int64_t token, int64_t done, int64_t total);
/* For one that has no cgroups. */
void store_delete_lease(struct store *store, int64_t token);
void store_delete_holding(struct store *store, const char *board);
/* Drops the owner's finished leases of that container, and now and then the oldest of all. */
void store_forget_finished(struct store *store, const struct lease *successor);
void store_save_cgroup(struct store *store, int64_t token, const struct lease_cgroup *cgroup);
void store_delete_cgroup(struct store *store, int64_t token, const char *path);

/* ---- History ---- */

struct history_filter {
	const char *container, *board, *user, *ip; /* NULL for any */
	char sha256[SHA256_HEX_SIZE];              /* how the digest starts */
	char tags[TAGS_SIZE];                      /* all of which an event must have */
	int64_t since_at, until_at;
	int64_t limit; /* the newest so many that match; 0 for none, -1 for all */
	int64_t kept;  /* history_size */
};

void store_add_events(struct store *store, const struct event *events, size_t count, int64_t kept);
/* Gives a released lease's last event another reason, and the lease's exit status. */
void store_correct_end(struct store *store, const struct lease *lease, const char *reason);
/* Oldest first. */
int store_each_event(struct store *store, const struct history_filter *filter,
		     void (*visit)(void *data, const struct event *event), void *data,
		     struct error *err);
/* The time from which no event has been dropped; -1 if none ever was. */
int store_history_is_whole_from(struct store *store, int64_t kept, int64_t *ret, struct error *err);
void store_add_to_counter(struct store *store, const struct counter *counter);
/* The caller frees ret->items. */
int store_load_counters(struct store *store, struct counter_list *ret, struct error *err);
