/* SPDX-License-Identifier: Apache-2.0 */
/* The requests that are made to a server. Each function gives FOUND, ABSENT, DOWN or -1. */
#pragma once

#include "image/http/http.h"
#include "image/search/expected.h"
#include "image/search/search.h"
#include "image/verify/incoming.h"

struct download {
	struct http *http;
	const char *address;
	const struct observer *observer;
	bool impatient;     /* there is a copy to fall back on */
	const char *accept; /* media types; or NULL */
};

/* A small file, for the caller to free. */
int download_blob(const struct download *download, size_t limit, struct blob *ret,
		  struct error *err);
/* Only whether the file is there. */
int download_probe(const struct download *download, struct error *err);

enum {
	UNCHANGED = 101
};

/*
 * For a copy whose digest the sums name: UNCHANGED, unless the server shows that its file is not
 * the version in `held` any more.
 */
int download_check(const struct download *download, const struct record *held, struct error *err);
/*
 * An image, into `incoming`, which it finishes. With `conditional` it may give UNCHANGED for the
 * version in `record`; else it replaces that. If it fails after the server has shown another
 * version, it clears the record's image, and does not give DOWN.
 */
int download_image(const struct download *download, const struct expected *expected,
		   bool conditional, struct record *record, struct incoming *incoming,
		   struct error *err);
