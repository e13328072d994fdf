/* SPDX-License-Identifier: Apache-2.0 */
/* An image in the cache, as its users see it. */
#pragma once

#include "util/text.h"

#include <limits.h>

#define SIGNER_SIZE 17

struct image {
	char ip[ID_SIZE];    /* a user's own image is called "user:" and 12 digits of its digest */
	char path[PATH_MAX]; /* in the cache, ending in the extension; only root can change it */
	char sha256[SHA256_HEX_SIZE];
	/* Only for a file on this node: the digest that sums list, which is another if it is
	 * gzipped. */
	char file_sha256[SHA256_HEX_SIZE];
	char signer[SIGNER_SIZE]; /* a hash of the key file that verified its sums, or "" */
	uint64_t size;
	bool from_user;
	bool fetched; /* this call copied or downloaded it */
	int pin;      /* a descriptor that keeps it from eviction until image_release(); or -1 */
};

/* Does nothing if the pin is -1. */
void image_release(struct image *image);
/* Hands the image over with its pin. `to` must hold none. */
void image_move(struct image *to, struct image *from);
