/* SPDX-License-Identifier: Apache-2.0 */
/* What operators do to repositories and the cache: the ip commands, and the checks of doctor. */
#pragma once

#include "image/cache/eviction.h"
#include "image/image.h"

/* A type, with what its plugin says about images. */
struct catalog_type {
	const struct type_config *type;
	const struct text_list *extensions;
	image_download_fn *download; /* or NULL */
	void *download_data;
};

struct catalog {
	const struct config *config;
	const struct observer *observer;
	const struct catalog_type *types; /* those that the operation is about */
	size_t type_count;
};

struct catalog_entry {
	char ip[ID_SIZE];
	char type[TYPE_NAME_SIZE];    /* "" for an image that is for any type */
	char *source;                 /* a path, an address or "plugin" */
	char sha256[SHA256_HEX_SIZE]; /* "" if not known */
	int64_t size;                 /* -1 if not known */
	bool cached;
	size_t rank; /* in the order of search */
};

struct catalog_entries {
	struct catalog_entry *items;
	size_t count;
};

/*
 * Sorted by IP, then in the order of search. `ret` must be zeroed, and needs
 * catalog_entries_done() after a failure too.
 */
int catalog_list(const struct catalog *catalog, struct catalog_entries *ret, struct error *err);
void catalog_entries_done(struct catalog_entries *entries);

struct addition {
	const char *file;
	const char *ip; /* NULL: the file's name without its extension */
	bool for_type;  /* into the directory of the catalog's only type */
	bool force;     /* may replace a file that has other contents */
};

struct added {
	char ip[ID_SIZE], path[PATH_MAX], sha256[SHA256_HEX_SIZE];
	uint64_t size;
};

/*
 * Copies an image into the first directory of ip_repository, so that at every instant the sums
 * accept the file that is there. Refused if a request would get another image under that name.
 */
int catalog_add(const struct catalog *catalog, const struct addition *addition, struct added *ret,
		struct error *err);

/*
 * Removes the IP's files and their sums from the first directory of ip_repository that has any: at
 * its top or, with `for_type`, in the directory of the catalog's only type. `ret` is as for
 * catalog_list(), but its entries have only a source.
 */
int catalog_remove(const struct catalog *catalog, const char *ip, bool for_type,
		   struct catalog_entries *ret, struct error *err);

/* These four need no types. */

/* Drops the cached images that no IP leads to any more, or `all`; never one that is in use. */
int catalog_prune(const struct catalog *catalog, bool all, struct removed *ret, struct error *err);
/*
 * The digest of any file. Fails if it is plainly no image. With `unpacked` the file is gzipped: it
 * is unpacked to that new path, which the caller removes, and the digest is of the result.
 */
int catalog_hash(const struct catalog *catalog, const char *file, const char *unpacked,
		 char sha256[SHA256_HEX_SIZE], struct error *err);
int catalog_check_credentials(const struct catalog *catalog, struct error *err);
int catalog_check_keys(const struct catalog *catalog, struct error *err);

typedef void catalog_warning_fn(void *data, const struct error *warning);
/*
 * Fails if the repository, its sums or their signatures cannot be used. Calls `warn` for the first
 * image of each directory that could not be loaded. Downloads and hashes no image.
 */
int catalog_check_repository(const struct catalog *catalog, const char *repository,
			     catalog_warning_fn *warn, void *data, struct error *err);
/* 1 if the repository has the IP for the catalog's only type, and 0 if not. Downloads nothing. */
int catalog_locate(const struct catalog *catalog, const char *repository, const char *ip,
		   struct error *err);
