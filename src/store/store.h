/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The lease store. Functions that write return nothing: the first failure is kept, and makes
 * store_commit() fail. Functions that read return -1 on failure.
 */
#pragma once

#include "store/records.h"

struct store;

/*
 * After locks_prepare(), makes or migrates the store as needed. With `read_only` it changes
 * nothing, needs no root, and fails with FPGALEASE_UNAVAILABLE if there is no store yet. Release it
 * with store_close().
 */
int store_open(const char *state_dir, const char *boot_id, bool read_only, struct store **ret,
	       struct error *err);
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

/* Returns the size, which is 0 if there is none. */
ssize_t store_load_demand(struct store *store, const char *type, void *bytes, size_t room,
			  struct error *err);
void store_save_demand(struct store *store, const char *type, const void *bytes, size_t size);

/* Repository images that have loaded on some board of the type. */
void store_save_good_image(struct store *store, const char *type, const struct contents *contents);
/* Both return 1 for yes. */
int store_is_good_image(struct store *store, const char *type, const char *sha256,
			struct error *err);
int store_name_identity(struct store *store, const char *type, const char *identity,
			char ip[ID_SIZE], struct error *err);

/* ---- Leases ---- */

/*
 * The container's lease with that token or, with 0, its latest, finished or not. Returns 1 if there
 * is none. *ret must be zeroed or hold a lease; release it with lease_done().
 */
int store_load_lease(struct store *store, const char *container, int64_t token, struct lease *ret,
		     struct error *err);
/* Likewise its latest, passing over finished ones that are neither `owner`'s nor root's. */
int store_load_lease_for(struct store *store, const char *container, int64_t owner,
			 struct lease *ret, struct error *err);
/* Oldest first. */
int store_load_live_leases(struct store *store, struct lease_list *ret, struct error *err);
/* The live leases that have this cgroup. */
int store_load_leases_in(struct store *store, const char *cgroup, struct lease_list *ret,
			 struct error *err);
/* Also forgets its owner's finished leases of the container, and the oldest finished ones of all.
 */
void store_add_lease(struct store *store, const struct lease *lease);
/* Leaves out its cgroups, but drops them once it has finished. */
void store_save_lease(struct store *store, const struct lease *lease);
void store_save_cgroup(struct store *store, const struct lease_cgroup *cgroup);
void store_delete_cgroup(struct store *store, const struct lease_cgroup *cgroup);

/* In order of arrival. The caller frees ret->items. */
int store_load_claims(struct store *store, struct claim_list *ret, struct error *err);
void store_add_claim(struct store *store, const struct claim *claim);
void store_delete_claims(struct store *store, int64_t token);

/* ---- History ---- */

struct history_filter {
	const char *container, *board, *user; /* NULL for any */
	int64_t since_at, until_at;
	int64_t limit; /* the newest so many that match */
	int64_t kept;  /* history_size */
};

void store_add_events(struct store *store, const struct event *events, size_t count, int64_t kept);
/* Oldest first. */
int store_each_event(struct store *store, const struct history_filter *filter,
		     void (*visit)(void *data, const struct event *event), void *data,
		     struct error *err);
void store_add_to_counter(struct store *store, const struct counter *counter);
/* The caller frees ret->items. */
int store_load_counters(struct store *store, struct counter_list *ret, struct error *err);
