/* SPDX-License-Identifier: Apache-2.0 */
/* Asking a server again, a bounded number of times, and what its statuses mean. */
#pragma once

#include "image/http/http.h"
#include "image/search/search.h"

struct retry {
	unsigned int failures; /* since the last progress */
	unsigned int tries;
	bool patient; /* false: a single try */
};

enum {
	RETRY_AGAIN = 100
};

/*
 * Takes what http_get() returned. Gives FOUND (200, 206 or 304), ABSENT, DOWN or -1; or waits and
 * gives RETRY_AGAIN.
 */
int retry_decide(struct retry *retry, const struct http_request *request, int result,
		 const struct http_reply *reply, struct error *err);
/* Gives RETRY_AGAIN, or -1 if it is cancelled. */
int retry_pause(int64_t ms, const struct observer *observer, struct error *err);
/* The whole loop, for a request that is the same each time. */
int retry_get(struct http *http, const struct http_request *request, struct http_reply *reply,
	      struct error *err);
