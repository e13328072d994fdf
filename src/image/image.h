/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Images: found in the repositories, verified, and kept in the cache under their digest.
 *
 * The functions here and in catalog.h do their work in a child process (job.h), which they kill
 * if a repository hangs. The folders, each of which uses only those above it in this list:
 *
 *   cache/   the files in STATE_DIR/cache
 *   search/  which place serves an IP, as far as that can be told without reading an image
 *   verify/  copying an image into the cache, digests and signatures (libcrypto)
 *   http/    repositories on servers (libcurl)
 *   fetch/   main() of fpgalease-fetch, and its jobs
 *
 * The last three are linked into fpgalease-fetch alone.
 */
#pragma once

#include "image/cache/cached_image.h"
#include "image/search/query.h"
#include "util/observer.h"

/*
 * Splits `IP` or `IP@sha256:HEX`, and fails with FPGALEASE_USAGE for anything else. HEX may be in
 * either case; `sha256` gets it in lower case, or "" if there is none.
 */
int image_name_parse(const char *text, char ip[ID_SIZE], char sha256[SHA256_HEX_SIZE],
		     struct error *err);

/*
 * Answers without downloading, copying or hashing an image, at the cost of one fork. Returns 0 with
 * the image as image_get() would give it; 1 if that needs image_get(); -1 if that is certain to
 * fail, as for an IP that is in no repository. It takes long only if a directory does not answer.
 */
int image_peek(const struct config *config, const struct image_query *query,
	       const struct observer *observer, struct image *ret, struct error *err);
/* Reports progress as "fetching". */
int image_get(const struct config *config, const struct image_query *query,
	      const struct observer *observer, struct image *ret, struct error *err);

/* For metrics; works without root. */
int image_cache_usage(const struct config *config, uint64_t *images, uint64_t *bytes,
		      struct error *err);
