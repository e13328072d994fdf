/* SPDX-License-Identifier: Apache-2.0 */
/* A request's flags, as the operations read them. Every function takes a NULL request. */
#pragma once

#include "util/error.h"

#include <stdatomic.h>

struct flag {
	char *key, *value;
};

struct fpgalease_request {
	struct flag *items;
	size_t count;
	enum {
		REQUEST_WHOLE,
		REQUEST_NO_MEMORY,
		REQUEST_TOO_LARGE,
		REQUEST_HAS_NULL,
		REQUEST_BAD_KEY
	} fault;
	atomic_bool cancelled;
};

/* Reports what went wrong in fpgalease_request_add(). request_check() does so too. */
int request_check_whole(const struct fpgalease_request *request, struct error *err);

/*
 * `keys` lists what the command takes besides "verbose", separated by spaces; * marks a key that
 * may repeat.
 */
int request_check(const struct fpgalease_request *request, const char *command, const char *keys,
		  struct error *err);

/* The value, or NULL. With `cursor`, which starts at 0, each value of a repeated key in turn. */
const char *request_text(const struct fpgalease_request *request, const char *key);
const char *request_next(const struct fpgalease_request *request, const char *key, size_t *cursor);

/* These leave *ret as it is where the key is absent. */
int request_switch(const struct fpgalease_request *request, const char *key, bool *ret,
		   struct error *err);
int request_number(const struct fpgalease_request *request, const char *key, int64_t min,
		   int64_t max, int64_t *ret, struct error *err);
int request_seconds(const struct fpgalease_request *request, const char *key, int64_t *ret_ms,
		    struct error *err);
/* It needs a unit, and is more than 0. */
int request_duration(const struct fpgalease_request *request, const char *key, int64_t *ret_ms,
		     struct error *err);
/* A container or IP id. */
int request_id(const struct fpgalease_request *request, const char *key, const char **ret,
	       struct error *err);
/* A user's name or other short text, which must be printable. */
int request_label(const struct fpgalease_request *request, const char *key, const char **ret,
		  struct error *err);
/* Fails if the key is absent. */
int request_require(const struct fpgalease_request *request, const char *key, struct error *err);
