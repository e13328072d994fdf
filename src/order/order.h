/* SPDX-License-Identifier: Apache-2.0 */
/* What a call about one container asks for, checked for form alone. */
#pragma once

#include "client/request.h"
#include "node/wanted.h"
#include "store/records.h"
#include "util/process.h"
#include "util/text.h"

#define NO_ATTEMPT (-1)

/* One TYPE=N[:IP]. */
struct ask {
	char type[TYPE_NAME_SIZE];
	size_t count;
	char ip[WANTED_SIZE];
};

/* Its text belongs to the request, and is NULL or "" where absent. */
struct order {
	const char *container, *cgroup;
	char default_id[ID_SIZE]; /* where `container` points, if the request names none */
	const char *user;         /* for policy and history: a name, with or without an account */
	const char *account;      /* whose rights read the image, and who gets the nodes */
	char ip[WANTED_SIZE];
	char image[1024]; /* absolute */
	struct {
		struct ask *items;
		size_t count;
	} asks;
	struct text_list boards;
	char tags[TAGS_SIZE];
	char where[WHERE_SIZE];
	bool whole_card;
	bool reprogram, fence_later, only_new;
	bool only_shared; /* join only a held lease that has no user */
	int64_t attempt, time_ms, extend_by_ms, wait_ms, start_timeout_ms;
	struct process process; /* pid 0 if none is given */
	struct process runner;  /* the `run` whose child that is, or --while-pid; else pid 0 */
};

/* Release *ret with order_done(), whatever it returns. */
int order_parse(const struct fpgalease_request *request, struct order *ret, struct error *err);
/* Adds the asks of "TYPE=N[:IP],…". */
int order_add_asks(struct order *order, const char *text, struct error *err);
void order_done(struct order *order);

bool order_wants_boards(const struct order *order);
