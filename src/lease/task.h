/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One call's work on one lease. A command finds or drafts the lease, marks the holdings that it
 * requests, and calls lease_advance(). docs/architecture.md follows one call from start to end.
 */
#pragma once

#include "board/jobs.h"
#include "board/openers.h"
#include "order/order.h"

/* The cgroup that this call puts the fence on. */
struct target {
	enum {
		TARGET_NONE,
		TARGET_KNOWN, /* the lease has it already */
		TARGET_NEW,
	} kind;
	struct lease_cgroup cgroup;
	bool shared; /* it may belong to other leases too */
	/* The leases of the process's present cgroup, which get this cgroup too. */
	struct token_list also_of;
	bool joining; /* the order's process is to move there */
	bool fenced;  /* its rules may have been touched, and that is not yet committed */
};

/* What a call that asks for boards knows, besides what the store says. */
struct search {
	int64_t deadline_ms;     /* 0 until the first try has failed */
	int64_t queued_us;       /* when it began to wait for boards; 0 while it does not */
	bool has_fetched;        /* its images, at least once */
	int64_t asking_again_ms; /* how long it last took to fetch them again after a wait */
	int told_ahead;          /* how many waiters were ahead when it last told its caller */
	int64_t gives_way_to;    /* the token of the later waiter that it last let go first */
	int64_t gives_way_until_ms;
	struct opener_list openers; /* of the free boards */
	struct text_list tried;     /* boards that have failed this request */
	struct error failure;       /* of the last of those */
};

struct task {
	struct session *session;
	const struct order *order;
	struct lease lease;
	struct target target;

	bool holds;           /* a new lease is to be a held one */
	bool only_reserves;   /* a lease that has not started is neither prepared nor started */
	bool checks_health;   /* of each board that it gets, even if that is known */
	bool renews_fences;   /* all of the lease's fences are applied again */
	bool ends_on_failure; /* a failure of this call is the end of the lease */

	struct {
		bool admitted, cgroup_made, fetched, committed;
	} done;
	struct search search;
	struct job_list jobs;
	struct text_list env; /* the plugins' part of the program's environment, once committed */
};

/* task.c. Each of these first takes the container's lock. */

/* The container's live lease, or else the draft of a new one, whose serial is 0. */
int task_find_or_draft(struct task *task);
/* Fails for one that is past its time limit. One that is dead is ended. */
int task_find_running(struct task *task);
/* The same, but it also accepts a reservation, and a lease that is past its time limit. */
int task_find_alive(struct task *task);
void task_done(struct task *task);

/* advance.c */

/* Takes the lease's next step, under the file as it is then, until no step is left. */
int lease_advance(struct task *task);
/* After any failure, also one that follows lease_advance(): takes back what this call did. */
void lease_undo(struct task *task);
