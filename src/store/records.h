/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the store keeps. Absent text is "". Fields ending in _at are wall-clock milliseconds, for
 * people; those ending in _ms are milliseconds since this boot, for limits.
 */
#pragma once

#include "cgroup/cgroup.h"
#include "util/hardware.h"

#include <limits.h>

#define BOOT_ID_SIZE 40
#define WANTED_SIZE (ID_SIZE + sizeof("@sha256:") + SHA256_HEX_SIZE)

/* These numbers are stored: never change them. */
enum lease_state {
	LEASE_RESERVED = 0,
	LEASE_FETCHING = 1,
	LEASE_PROGRAMMING = 2,
	LEASE_RUNNING = 3,
	LEASE_RELEASING = 4,
	LEASE_RELEASED = 5,
	LEASE_FAILED = 6,
};

/* Who could have programmed a board since we last did. */
enum exposure {
	EXPOSED_TO_NOBODY = 0,
	EXPOSED_TO_LAST_USER = 1,
	EXPOSED_TO_ANYONE = 2
};

/* The rows of the table of cgroups in docs/executors.md. */
enum cgroup_origin {
	CGROUP_FOR_PROCESS = 0,
	CGROUP_OF_EXECUTOR = 1,
	CGROUP_FOR_EXECUTOR = 2
};

struct node_record {
	char boot_id[BOOT_ID_SIZE];
	int64_t config_stamp;
	int64_t stamped_us;  /* when that file was read */
	int64_t surveyed_us; /* when the discovery on record began; negated while fences lag behind
				it */
	int64_t serial;      /* orders leases and waiters */
	char guards[8192];   /* the directories guarded, a line each */
};

/* What is on a board. */
struct contents {
	char ip[ID_SIZE], identity[ID_SIZE];
	char sha256[SHA256_HEX_SIZE]; /* only if we loaded it, or read the digest back */
	bool cut_off;                 /* programming began and was not confirmed */
	bool from_user;
	enum exposure exposure;
	bool dirty; /* a tenant has had it since the last scrub */
	char last_user[ID_SIZE];
	int64_t programmed_ms;
	int strikes; /* failures in a row with images that load elsewhere */
};

struct board {
	struct hardware hardware;
	char type[TYPE_NAME_SIZE];
	int position;
	bool frozen; /* kept as it was leased, although the file has changed */

	bool drained, quarantined;
	char reason[256];
	char temperature[24];

	int64_t lease; /* its holder's token, or 0 */
	char container[ID_SIZE], user[ID_SIZE];
	char wanted[WANTED_SIZE]; /* IP, IP@sha256:HEX, WANTED_OWN_IMAGE, or "" */
	int slot;                 /* its position in the lease */
	bool programmable;        /* the holder has its programming nodes */
	bool reprogrammed;
	enum lease_state phase;     /* its holder's: reserved, running or releasing */
	int64_t since_at, since_ms; /* the last change of hands */

	struct contents contents;
};

#define WANTED_OWN_IMAGE "(own image)"

struct board_list {
	struct board *items;
	size_t count;
};

struct lease_cgroup {
	struct cgroup_ref ref;
	enum cgroup_origin origin;
	int64_t lease;
	int position;
};

struct lease_cgroup_list {
	struct lease_cgroup *items;
	size_t count;
};

struct lease {
	char container[ID_SIZE];
	int64_t serial;
	int64_t token; /* random, never 0 */
	enum lease_state state;
	int attempt;
	char user[ID_SIZE];
	int64_t owner;    /* the uid that called */
	char image[1024]; /* the user's own file */
	bool by_reserve;  /* begun by `reserve` */
	bool unfenced;    /* started with fence=later, and no cgroup has come since */
	bool named;       /* the executor knows its boards, so they cannot be swapped */
	bool reprogram;
	int64_t created_at, started_at, finished_at;
	int64_t start_timeout;
	int64_t idle_until_ms; /* start_timeout after the last call's return */
	int64_t expires_ms;    /* max_lease_time; 0 without one */
	int64_t progress_done, progress_total;
	struct lease_cgroup_list cgroups; /* oldest first */
};

struct lease_list {
	struct lease *items;
	size_t count;
};

/* One part of a waiting request: some boards of a type, or one named board. */
struct claim {
	int64_t serial, token;
	char container[ID_SIZE], user[ID_SIZE];
	int64_t owner;
	int attempt;
	char type[TYPE_NAME_SIZE], board[BOARD_ID_SIZE], wanted[WANTED_SIZE];
	int count;
	bool parked; /* no release of others' boards would serve it, so it holds nobody up */
	int64_t since_at;
};

struct claim_list {
	struct claim *items;
	size_t count;
};

struct event {
	int64_t at;
	char event[24];
	char container[ID_SIZE], board[BOARD_ID_SIZE], user[ID_SIZE], ip[ID_SIZE];
	double duration_ms; /* negative if it has none */
	char detail[512];
};

struct counter {
	char name[32], type[TYPE_NAME_SIZE], label[32];
	double value;
};

struct counter_list {
	struct counter *items;
	size_t count;
};

void board_list_done(struct board_list *list);
void lease_done(struct lease *lease);
void lease_list_done(struct lease_list *list);
