/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the store keeps. Absent text is "". Fields ending in _at are wall-clock milliseconds, for
 * people; those ending in _ms are milliseconds since this boot, for limits.
 */
#pragma once

#include "cgroup/cgroup.h"
#include "util/hardware.h"
#include "util/process.h"
#include "util/tags.h"

#include <limits.h>

#define BOOT_ID_SIZE 40
#define WHERE_SIZE 1025
#define WANTED_SIZE (ID_SIZE + sizeof("@sha256:") + SHA256_HEX_SIZE)

/* These numbers are stored: never change them. */
enum lease_state {
	LEASE_WAITING = 0,
	LEASE_RESERVED = 1,
	LEASE_FETCHING = 2,
	LEASE_PROGRAMMING = 3,
	LEASE_RUNNING = 4,
	LEASE_RELEASING = 5,
	LEASE_RELEASED = 6,
	LEASE_FAILED = 7,
};

/* Why a lease ends. node/leases.c has the words. These numbers are stored: never change them. */
enum end_reason {
	END_NONE = 0, /* it has not begun to end */
	END_COMPLETED = 1,
	END_EXITED = 2,
	END_TIME_LIMIT = 3,
	END_ABANDONED = 4,
	END_SUPERSEDED = 5,
	END_TEARDOWN = 6,
	END_REBOOT = 7,
	END_LOADED = 8,
	END_FAILED = 9,
	END_CANCELLED = 10,
	END_REFUSED = 11,
	END_RELEASED = 12,
	END_REASON_COUNT
};

/* How the program of `run` ended. */
struct program_exit {
	bool known;
	int status;
};

/* Who could have programmed a board since we last did. */
enum exposure {
	EXPOSED_TO_NOBODY = 0,
	EXPOSED_TO_LAST_USER = 1,
	EXPOSED_TO_ANYONE = 2
};

/* What ends a quarantine. `resume` ends any. */
enum quarantine_end {
	ENDS_WITH_RESUME = 0,
	ENDS_WITH_HEALTH = 1, /* once the health check has passed several times */
	ENDS_WITH_TOOL = 2,   /* once a vendor's tool that could not be killed has gone */
};

/* The rows of the table of cgroups in docs/executors.md. */
enum cgroup_origin {
	CGROUP_FOR_PROCESS = 0,
	CGROUP_OF_EXECUTOR = 1,
	CGROUP_FOR_EXECUTOR = 2
};

/* The work of load_ahead on a free board. It is under way only while its process is alive. */
struct load_ahead {
	struct process process;
	char board[BOARD_ID_SIZE];
	char ip[ID_SIZE], sha256[SHA256_HEX_SIZE]; /* "" if the board is only scrubbed */
};

struct node_record {
	char boot_id[BOOT_ID_SIZE];
	int64_t config_hash;    /* of the file that the boards were last recorded under */
	int64_t config_read_us; /* when that file was read */
	/* When the discovery on record began. Negated while some fence has yet to follow it. */
	int64_t discovered_us;
	int64_t serial;    /* orders the leases; see also serial.h */
	char guards[8192]; /* the directories guarded, a line each */
	struct load_ahead ahead;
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
	/* An image that failed here. It becomes a strike if it loads on another board. */
	char failed_sha256[SHA256_HEX_SIZE];
	int failures; /* loads in a row, of different images from a repository, that have failed */
	char failure[256]; /* why the last load failed; "" once one has succeeded */
};

struct board {
	struct hardware hardware;
	char type[TYPE_NAME_SIZE];
	int position;
	bool config_pinned; /* it keeps the settings it was leased under; see node/pinned.h */

	int64_t offer_hash; /* of the settings that decide which boards its type offers */

	bool drained, quarantined;
	enum quarantine_end quarantine_end;
	bool unchecked;    /* its health has not been checked under this file and in this boot */
	int health_passes; /* in a row, during a quarantine */
	int recoveries; /* quarantines that its health has ended, each within a day of the last */
	int64_t recovered_at;
	char reason[256];
	char temperature[24];
	int64_t since_at, since_ms; /* the last change of hands */

	struct contents contents;

	/* Its holder. These are copies from the lease and its holding, and are saved with those. */
	int64_t lease; /* the token, or 0 */
	enum lease_state lease_state;
	char container[ID_SIZE], user[ID_SIZE], quota_user[ID_SIZE], wanted[WANTED_SIZE];
	bool programmable;
	int64_t expires_ms;
};

#define WANTED_OWN_IMAGE "(own image)"

struct board_list {
	struct board *items;
	size_t count;
};

/* A cgroup may belong to several leases. */
struct lease_cgroup {
	struct cgroup_ref ref;
	enum cgroup_origin origin;
	int position;
};

/*
 * A process that ends its own lease stays in the cgroup that we made for it, with every board
 * closed. Until it has left, the cgroup is recorded under this token, so that its fence is still
 * kept up to date.
 */
#define LEFTOVERS 0

struct lease_cgroup_list {
	struct lease_cgroup *items;
	size_t count;
};

/* One board that a lease asks for, or has. */
struct holding {
	int position; /* in the request */
	char type[TYPE_NAME_SIZE];
	char selector[BOARD_ID_SIZE]; /* the only board that will do; "" for any of the type */
	char wanted[WANTED_SIZE];     /* IP, IP@sha256:HEX, WANTED_OWN_IMAGE, or "" */
	char board[BOARD_ID_SIZE];    /* "" until one is granted */
	bool programmable;            /* the holder has the board's programming nodes */
	bool reprogrammed;
	/* What was on the board when the lease got it ready, or last loaded it; "" before that. */
	char ip[ID_SIZE], sha256[SHA256_HEX_SIZE];

	/* What the present call has to do with it. This is not stored. */
	bool to_reset;
	enum {
		HOLDING_KEPT,      /* nothing */
		HOLDING_REQUESTED, /* admit it, and get a board with the image on it */
		HOLDING_PREPARED,
	} progress;
};

struct holding_list {
	struct holding *items;
	size_t count;
};

struct lease {
	int64_t token; /* random, never 0 */
	char container[ID_SIZE];
	int64_t serial; /* the order of arrival; 0 until the lease is in the store */
	enum lease_state state;
	int attempt;
	char user[ID_SIZE];
	int64_t owner;            /* the uid that called */
	char owner_name[ID_SIZE]; /* "" for root, and where only the uid is on record */
	char quota_user[ID_SIZE]; /* the one name of the user's account, where a quota needs that */
	/* For `run`: itself and its child. For a held lease, `runner` is --while-pid. Else 0. */
	struct process runner, program;
	char joined[1024]; /* the processes that were moved into it; see board/members.h */
	char tags[TAGS_SIZE];
	char where[WHERE_SIZE]; /* what its boards must be like; see board/labels.h */
	bool whole_card;        /* its holdings stand for every region of their cards */
	char image[1024];       /* the user's own file */
	bool by_reserve;        /* begun by `reserve` */
	bool unfenced;          /* started with fence=later, and no cgroup has come since */
	bool named;             /* the executor knows its boards, so they cannot be swapped */
	bool held;              /* it lives on with no process in it */
	bool load_only; /* nobody waits to use its boards, so it ends once they are loaded */
	bool reprogram;
	bool scrubs_at_end; /* as if its type had scrub = always. This is not stored. */
	/* It waits for a quota or a resume rather than a release, so later requests may pass it. */
	bool parked;
	/* While it fetches its image before it has boards: from when later requests may pass it. */
	int64_t passable_ms;
	bool only_fetches; /* it is in the state WAITING for that alone, having found boards free */
	int overtaken;     /* how often later waiters have gone first; see max_overtakes */
	int64_t created_at, started_at, finished_at;
	int64_t start_timeout;
	int64_t idle_until_ms; /* start_timeout after the last call's return */
	int64_t asked_time_ms; /* --time, or 0 */
	int64_t started_ms;
	int64_t expires_ms; /* 0 without a time limit */
	bool warned;        /* its holder has been told that the limit is near */
	/* Who ended it with `release`, and why. A running lease with this is in its grace. */
	char released_by[512];
	int64_t progress_done, progress_total;
	enum end_reason end_reason;
	struct program_exit exit;
	struct holding_list holdings;     /* by position */
	struct lease_cgroup_list cgroups; /* oldest first */
};

struct lease_list {
	struct lease *items;
	size_t count;
};

struct token_list {
	int64_t *items;
	size_t count;
};

/* The latest request for an IP from the repositories, where its type has load_ahead. */
struct requested_image {
	char ip[ID_SIZE], wanted[WANTED_SIZE], sha256[SHA256_HEX_SIZE];
	char user[ID_SIZE];
	int in_a_row; /* how many of the latest requests for it were that user's */
};

struct requested_image_list {
	struct requested_image *items;
	size_t count;
};

struct event {
	int64_t at;
	char event[24];
	char container[ID_SIZE], board[BOARD_ID_SIZE], user[ID_SIZE], ip[ID_SIZE];
	double duration_ms; /* negative if it has none */
	char detail[512];
	char sha256[SHA256_HEX_SIZE], tags[TAGS_SIZE];
	char reason[24]; /* only on the event that ends a lease, like `exit` */
	struct program_exit exit;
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
void token_list_done(struct token_list *list);
void lease_done(struct lease *lease);
void lease_list_done(struct lease_list *list);
