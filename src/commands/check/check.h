/* SPDX-License-Identifier: Apache-2.0 */
/* `plugin check`: an ordinary lease of one board, whose calls to the plugin are written down. */
#pragma once

#include "lease/task.h"

struct check_step {
	const char *name;
	enum {
		CHECK_OK,
		CHECK_SKIPPED,
		CHECK_FAILED,
	} result;
	double duration_ms;
	char detail[1024]; /* never quotes a tool, whose output may hold a secret */
	char breach[BREACH_SIZE];
};

struct check {
	struct session *session;
	char type[TYPE_NAME_SIZE], plugin[ID_SIZE];
	struct hardware board; /* without its nodes; the id is "" until there is one */
	struct {
		struct check_step *items;
		size_t count;
	} steps;
	bool out_of_memory;
};

/* steps.c */
void check_add(struct check *check, const struct check_step *step);
/* The latest step of that name, or NULL. */
struct check_step *check_find(const struct check *check, const char *name);
bool check_passed(const struct check *check);
/* The observer's watcher: adds a step for a call to the type's plugin. */
void check_watch(void *data, const struct vendor_call *call);

/* fence.c: opens the board's nodes from the lease's cgroup, and from that of another lease. */
int check_fence(struct check *check, const struct lease *lease);
