/* SPDX-License-Identifier: Apache-2.0 */
/* SHA-256, from libcrypto. */
#pragma once

#include "util/error.h"
#include "util/observer.h"
#include "util/text.h"

#define BLOCK_BYTES ((size_t)256 * 1024) /* how much of an image is in memory at once */

struct digest;

/* Release *ret with digest_free(). */
int digest_new(struct digest **ret, struct error *err);
void digest_free(struct digest *digest);
int digest_add(struct digest *digest, const void *data, size_t size, struct error *err);
/* Adds the whole file, wherever its offset is. `path` is for messages. */
int digest_add_file(struct digest *digest, int fd, const char *path,
		    const struct observer *observer, struct error *err);
int digest_finish(struct digest *digest, char sha256[SHA256_HEX_SIZE], struct error *err);

int digest_file(int fd, const char *path, const struct observer *observer,
		char sha256[SHA256_HEX_SIZE], struct error *err);
