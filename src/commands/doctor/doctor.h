/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The checks of `doctor`. None may change anything: the store is a copy in memory, and plugins get
 * no state_dir, no cgroup and no call that opens a board.
 */
#pragma once

#include "node/discovery.h"

#define RUN_BOOTSTRAP "run fpgalease bootstrap as root"

enum level {
	LEVEL_OK,
	LEVEL_WARNING,
	LEVEL_ERROR, /* something is broken */
};

struct finding {
	enum level level;
	const char *check;
	char message[1024], remedy[1024];
};

struct doctor {
	struct session *session;
	const struct config *config;
	bool root;
	const char *check; /* the one that is running */
	struct finding *items;
	size_t count;
	bool out_of_memory;

	/* What earlier checks have learnt for later ones. */
	bool has_hierarchy;
	bool booted;  /* the store is of this boot; if not, its boards and leases are left empty */
	bool current; /* and of this file */
	struct lease_list leases;
};

/* ---- findings.c ---- */

void doctor_say(struct doctor *doctor, enum level level, const char *format, ...) PRINTF_LIKE(3, 4);
/* For the latest finding. */
void doctor_advise(struct doctor *doctor, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * Makes a finding of a failure. `remedy` serves where the message ends in none. What failed only
 * for want of root is reported as left out.
 */
void doctor_relay(struct doctor *doctor, enum level level, const struct error *err,
		  const char *remedy);
/* Whether the caller is not root, in which case it reports `what` as left out. */
bool doctor_lacks_root(struct doctor *doctor, const char *what);
/* The worst of the findings from `first` on. */
enum level doctor_worst(const struct doctor *doctor, size_t first);
/* Cuts an absolute path back to the part of it that exists. */
void cut_to_existing(char *path);

/* ---- The checks ---- */

void check_configuration(struct doctor *doctor);
void check_entry_point(struct doctor *doctor);
void check_cgroups(struct doctor *doctor);
void check_plugins(struct doctor *doctor);
void check_store(struct doctor *doctor);
void check_leases(struct doctor *doctor);
void check_boards(struct doctor *doctor);
void check_fences(struct doctor *doctor);
void check_guards(struct doctor *doctor);
void check_logins(struct doctor *doctor);
void check_scrubs(struct doctor *doctor);
void check_repositories(struct doctor *doctor);
void check_cache(struct doctor *doctor);

/* Takes a new copy of the store. FPGALEASE_UNAVAILABLE if there is none. */
int doctor_read_store(struct doctor *doctor, struct error *err);
/* Finds a plugin's "tool" as a vendor call would, and refuses what that would. */
int doctor_find_tool(const char *name, struct error *err);
/* 1 if a repository has the IP, 0 if none has, -1 if one cannot be asked. Fetches nothing. */
int doctor_find_image(struct doctor *doctor, const struct type_config *type,
		      const struct text_list *extensions, const char *ip);
