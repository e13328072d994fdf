/* SPDX-License-Identifier: Apache-2.0 */
/* What operators do to repositories and the cache: ip add, ip list and ip prune. */
#pragma once

#include "image/cache/eviction.h"

/* A type, and the extensions that its plugin gives images. */
struct catalog_type {
	const struct type_config *type;
	const struct text_list *extensions;
	/* As in struct image_query. */
	int (*download)(void *data, const char *ip, const char *path, struct error *err);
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

/* By IP, then in the order of search. Fills zeroed entries, after a failure too. */
int catalog_list(const struct catalog *catalog, struct catalog_entries *ret, struct error *err);
void catalog_entries_done(struct catalog_entries *entries);

struct addition {
	const char *file;
	const char *ip; /* NULL: the file's name without its extension */
	bool for_type;  /* into the directory of the catalog's only type */
	bool force;     /* may replace other bytes */
};

struct added {
	char ip[ID_SIZE], path[PATH_MAX], sha256[SHA256_HEX_SIZE];
	uint64_t size;
};

/*
 * Into the first directory of ip_repository. At every instant the sums accept the file there. It is
 * refused if a request would get another image under that name.
 */
int catalog_add(const struct catalog *catalog, const struct addition *addition, struct added *ret,
		struct error *err);

/* Drops the images that no IP leads to any more, or `all`; never a pinned one. */
int catalog_prune(const struct config *config, bool all, struct removed *ret, struct error *err);
