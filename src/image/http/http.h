/* SPDX-License-Identifier: Apache-2.0 */
/* Single requests to one repository, over one connection where the server allows it. */
#pragma once

#include "image/http/http_reply.h"

struct http;

struct http_request {
	const char *address;
	const char *accept; /* media types; or NULL */
	bool head;          /* HEAD, not GET */
	const char *etag;   /* makes it conditional; or NULL */
	/* `redirect` of the reply that gave the ETag. Only the same address is sent the ETag. */
	const char *etag_redirect;
	char range[48]; /* as in "100-"; or "" */
	char if_range[ETAG_SIZE];
	bool impatient; /* gives a server that has not begun to answer only a few seconds */
	bool any_age;   /* a digest will check the answer, so a cache on the way may give it */
	const struct observer *observer;

	/* For a 200 or 206 only. begin() returns 1 to do without the body. Any may be NULL. */
	int (*begin)(void *data, const struct http_reply *reply, struct error *err);
	int (*write)(void *data, const char *bytes, size_t size, struct error *err);
	void (*waiting)(void *data); /* called often while the body comes, or fails to */
	void *data;
};

enum {
	HTTP_ANSWERED = 0,
	HTTP_BROKEN = 1,      /* another try may work */
	HTTP_UNREACHABLE = 2, /* another try will not, as with a bad certificate */
};

/* Release *ret with http_close(). */
int http_open(const struct config *config, const char *repository, struct http **ret,
	      struct error *err);
void http_close(struct http *http);

static inline void http_close_at(struct http **http)
{
	http_close(*http);
}

/* Follows redirects, and gets the token that a registry asks for. Fills `err` unless the server has
 * answered, whatever the status. */
int http_get(struct http *http, const struct http_request *request, struct http_reply *reply,
	     struct error *err);
