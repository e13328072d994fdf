/* SPDX-License-Identifier: Apache-2.0 */
/* The steps that lease_advance() chooses from, in their usual order. */
#pragma once

#include "lease/task.h"

/* admit.c: applies the rules that do not depend on other leases, and finds the images. */
int lease_admit(struct task *task);
/*
 * grant/grant.c: gives the holdings boards, or fetches their images first, or waits until it is
 * worth trying again. A new lease enters the store here.
 */
int lease_grant(struct task *task);
/* target.c */
int lease_make_cgroup(struct task *task);
/* prepare.c. Only a reservation and a running lease still have something to download here. */
int lease_fetch(struct task *task);
/* Scrubs and loads the boards. One that fails is given back, if another may take its place. */
int lease_prepare(struct task *task);
/* commit.c: starts the lease and fences its cgroup, in one transaction. */
int lease_commit(struct task *task);

/* grant/queue.c: for a request that gives up before it has boards. */
void queue_leave(struct task *task, const char *why);
