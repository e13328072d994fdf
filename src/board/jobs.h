/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The vendor's work on some boards of one lease: read back, check, scrub, program, confirm. Each
 * step runs on all of them at once, with no lock held but theirs.
 */
#pragma once

#include "node/supply.h"

struct job {
	struct board board; /* a copy, whose contents jobs_record() saves */
	const struct type_config *type;
	struct supply *supply; /* NULL: as it is */
	bool done;

	bool chosen; /* for the next step */
	enum {
		READ_NOT_YET,
		READ_OK,
		READ_FAILED,
		READ_IMPOSSIBLE
	} read;
	const struct supply *loading;
	bool programmed;
	bool scrubbing;  /* in the scrub that is under way */
	bool needs_load; /* its scrub left something of the last user, which only a load removes */

	bool failed;
	struct error error;
	bool replaced;    /* and another board has taken its place */
	bool swappable;   /* another board might do better */
	bool quarantine;  /* its scrub failed */
	bool load_failed; /* with the supply's image, and may have earned a strike */
};

struct job_list {
	struct job *items;
	size_t count;
	struct session *session;
	struct lease *lease;
	bool reprogram;
};

/* Copies one of session->boards. The caller holds its lock. NULL after an error. */
struct job *jobs_add(struct job_list *jobs, const struct board *board, struct supply *supply);
void jobs_done(struct job_list *jobs);

/*
 * Gets the boards that are not done ready for the lease; if it has not started, that includes
 * the scrub. Returns 1, with the first failure in session->err, if some board failed.
 */
int jobs_prepare(struct job_list *jobs);
/* Scrubs the boards, marking those that fail. */
int jobs_scrub(struct job_list *jobs);
/* In a write transaction: saves what is on the boards, their strikes and their quarantines. */
int jobs_record(struct job_list *jobs);

/* Takes in the answer of VENDOR_LOADED. */
void contents_learn(struct contents *contents, const struct vendor_call *call);
/* In a transaction: names an IP that was read back. */
int contents_name(struct session *session, const char *type, struct contents *contents);
/* So that it is scrubbed whoever comes next. */
void contents_mark_used_by_stranger(struct contents *contents);
/* These three go by the record alone. */
bool contents_last_used_by(const struct contents *contents, const char *user);
bool contents_need_scrub(const struct contents *contents, const struct type_config *type,
			 const char *user);
bool contents_will_do(const struct session *session, const struct contents *contents,
		      const struct supply *supply, const char *user);
