/* SPDX-License-Identifier: Apache-2.0 */
/* One search for one image, and the places that it asks. */
#pragma once

#include "image/cache/shared_fetch.h"

struct search {
	const struct config *config;
	const struct image_query *query;
	const struct observer *observer;
	bool peek;            /* may not wait, copy, hash or load a library */
	int64_t began_us;     /* since boot */
	bool afresh;          /* believes no answer from before it began */
	bool skipped;         /* a place was not asked, because it had answered within cache_ttl */
	bool fetched;         /* the cache has grown, if only by an image that was passed over */
	bool has_pinned_copy; /* the cache can serve the request, whatever a place says */
	char passed_over[SHA256_HEX_SIZE]; /* the first image that had another digest, or "" */
};

/* What a place answers, unless it fails with -1. Only FOUND sets the image. */
enum {
	FOUND = 0,
	NEEDS_WORK = 1, /* to a peek */
	ABSENT = 2,
	DOWN = 3, /* no answer; the error says why */
};

int directory_search(const struct search *search, const char *repository, struct image *ret,
		     struct error *err);
/* The path of the file that directory_search() would take, and its extension. */
int directory_locate(const struct image_query *query, const char *repository, char path[PATH_MAX],
		     const char **extension, struct error *err);
/*
 * Fails if the repository is missing or empty, as one that is not mounted is, and a later
 * repository would be asked in its place.
 */
int directory_check_present(const struct config *config, const char *repository, struct error *err);
/*
 * Holds the image at `path` against other_sums.h, unless it has a SHA256SUMS beside it. `sha256`
 * may be NULL.
 */
int directory_check_other_sums(const struct config *config, const char *repository,
			       const char *path, const char *sha256, struct error *err);
/* The name of the type's directory, in whatever letter case it has there. False if it has none. */
bool directory_of_type(const char *repository, const char *type, char name[TYPE_NAME_SIZE]);

int remote_search(struct search *search, const char *repository, struct image *ret,
		  struct error *err);
/* Whether the server has the IP, and at which address. Downloads nothing, and tries only once. */
int remote_locate(const struct search *search, const char *repository, char address[PATH_MAX],
		  struct error *err);

#define PLUGIN_SOURCE "plugin"
int plugin_source_search(struct search *search, struct image *ret, struct error *err);

static inline const char *plugin_source_place(const struct image_query *query)
{
	return query->type->plugin_path ? query->type->plugin_path : PLUGIN_SOURCE;
}

int user_file_search(const struct search *search, struct image *ret, struct error *err);
