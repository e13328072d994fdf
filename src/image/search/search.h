/* SPDX-License-Identifier: Apache-2.0 */
/* One search for one image, and the places that it asks: the plugin, directories and servers. */
#pragma once

#include "image/cache/shared_fetch.h"
#include "image/search/query.h"

#define PLUGIN_SOURCE "plugin" /* the source of an image that a plugin downloaded */

/* What a place answers, unless it fails with -1. Only FOUND sets the image. */
enum {
	FOUND = 0,
	NEEDS_WORK = 1, /* the search has no fetcher, and cannot tell without one */
	ABSENT = 2,
	DOWN = 3, /* the place did not answer; the error says why */
};

struct search {
	const struct config *config;
	const struct image_query *query;
	const struct observer *observer;
	const struct fetcher *fetcher; /* NULL for a peek */
	int64_t began_us;              /* since boot */
	bool afresh;                   /* uses no answer from before it began */
	bool skipped;         /* a place was not asked, because it had answered within cache_ttl */
	bool fetched;         /* the cache has grown, if only by an image that was passed over */
	bool has_pinned_copy; /* the cache can serve the request, whatever a place says */
	char passed_over[SHA256_HEX_SIZE]; /* the first image that had another digest, or "" */
};

/* What a server or a plugin is asked about one IP. */
struct question {
	const struct search *search;
	const char *place;
	struct shared_fetch *shared;
	bool has_fallback; /* the cache can serve the request if the place is down */
	/*
	 * The place's last answer. With FOUND, the ask function sets its source. It clears its
	 * image once that is known to be out of date.
	 */
	struct record *record;
};

/* `image` comes unpinned, and stays so unless the answer is FOUND. */
typedef int ask_fn(const struct question *question, struct image *image, struct error *err);

struct local_file;
struct file_state;

/* The steps of a search that need libcurl or libcrypto, and so exist only in fpgalease-fetch. */
struct fetcher {
	ask_fn *ask_server, *ask_plugin;
	/* verify/copy.h describes this one. */
	int (*copy_file)(const struct local_file *file, const struct file_state *state,
			 struct shared_fetch *shared, const char *subject, struct image *ret,
			 struct error *err);
	cache_digest_fn *digest_file;
};

/* Gives FOUND, NEEDS_WORK or -1. */
int search_run(struct search *search, struct image *ret, struct error *err);
/* What the plugin's own download answers. */
int search_plugin(struct search *search, struct image *ret, struct error *err);

/* oci:// or oci+http:// */
static inline bool repository_is_registry(const char *repository)
{
	return text_starts_with(repository, "oci");
}

static inline bool repository_is_directory(const char *repository)
{
	return *repository == '/';
}
