/* SPDX-License-Identifier: Apache-2.0 */
/* Images: found in the repositories, verified, and kept in the cache under their digest. */
#pragma once

#include "config/config.h"
#include "util/account.h"
#include "util/observer.h"

#include <limits.h>

struct image_query {
	const struct type_config *type;
	const struct text_list *extensions; /* the plugin's, in order of preference */
	const char *ip;                     /* a valid id, or NULL with `file` */
	/* 12 to 64 lower-case hex digits that the image's digest must begin with, or NULL */
	const char *sha256;
	const char *file;             /* a user's own image */
	const struct account *reader; /* whose rights `file` is read with; NULL: ours */
	/*
	 * The plugin's own source, asked before the repositories; or NULL. It writes `path` and
	 * returns 0, returns 1 to leave the IP to the repositories, or fails.
	 */
	int (*download)(void *data, const char *ip, const char *path, struct error *err);
	void *download_data;
};

#define SIGNER_SIZE 17

struct image {
	char ip[ID_SIZE];    /* a user's own image is called "user:" and 12 digits of its digest */
	char path[PATH_MAX]; /* in the cache, ending in the extension; only root can change it */
	char sha256[SHA256_HEX_SIZE];
	char signer[SIGNER_SIZE]; /* the key that vouched for it, or ""; see signature.h */
	uint64_t size;
	bool from_user;
	bool fetched; /* this call copied or downloaded it */
	int pin;      /* keeps it from eviction until image_release(); -1 if not held */
};

/*
 * Splits `IP` or `IP@sha256:HEX`, and fails with FPGALEASE_USAGE for anything else. HEX may be in
 * either case; `sha256` gets it in lower case, or "" if there is none.
 */
int image_name_parse(const char *text, char ip[ID_SIZE], char sha256[SHA256_HEX_SIZE],
		     struct error *err);

/*
 * What is known at once: never downloads, copies or hashes an image, or waits. Returns 0 with the
 * image as image_get() would give it; 1 if that needs image_get(); -1 if that is certain to fail,
 * as for an IP that is in no repository. On every request's path, so it loads no library.
 */
int image_peek(const struct config *config, const struct image_query *query, struct image *ret,
	       struct error *err);
/* Reports progress as "fetching". */
int image_get(const struct config *config, const struct image_query *query,
	      const struct observer *observer, struct image *ret, struct error *err);
/* Takes an image whose pin is -1 too. */
void image_release(struct image *image);
/* Hands the image over with its pin. `to` must hold none. */
void image_move(struct image *to, struct image *from);

/* For metrics; works without root. */
int image_cache_usage(const struct config *config, uint64_t *images, uint64_t *bytes,
		      struct error *err);
