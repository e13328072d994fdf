/* SPDX-License-Identifier: Apache-2.0 */
/* What the head of an HTTP answer says. */
#pragma once

#include "image/cache/record.h"

struct http_reply {
	long status;
	char etag[ETAG_SIZE], modified[DATE_SIZE], date[DATE_SIZE]; /* "" if absent or unusable */
	/* The address_hash() of the address that answered; "" if there was no redirect. */
	char redirect[NUMBER_SIZE];
	int64_t age_s;         /* for how long a cache on the way has kept it; -1 if not stated */
	bool cache_hit;        /* a cache on the way says that it gave the answer */
	int64_t length;        /* of the body; -1 if not stated */
	int64_t start, total;  /* from Content-Range; -1 if not stated */
	bool framed;           /* a body that is cut short can be told from a whole one */
	bool encoded, is_page; /* it is compressed in transit; it is HTML or XHTML */
	int64_t retry_after_s; /* 0 if not stated */
	char region[64];       /* the one that an object store says the bucket is in; or "" */
	char challenge[1024];  /* what follows "Bearer " in WWW-Authenticate; or "" */
	char excerpt[512];     /* of the body of a refusal */
};

/* Takes the status line, which starts the reply afresh, or a header. */
void http_reply_add_line(struct http_reply *reply, const char *bytes, size_t size);
/* Whether a cache on the way shows that it has answered without asking the server. */
bool http_reply_is_stale(const struct http_reply *reply);
/* An object store's name for a refusal, such as SignatureDoesNotMatch; or "". */
void http_reply_reason(const struct http_reply *reply, char *reason, size_t size);
