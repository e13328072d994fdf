/* SPDX-License-Identifier: Apache-2.0 */
/* What the sums beside an image, and their signature, demand of it. */
#pragma once

#include "image/signature.h"
#include "image/sums.h"

struct evidence {
	char where[PATH_MAX]; /* the path or address of the sums */
	struct blob sums, signature;
};

struct proof {
	struct sum sum; /* all "" where nothing is demanded */
	char signer[SIGNER_SIZE];
};

#define AUTO_EVIDENCE CLEANUP(evidence_done)
void evidence_done(struct evidence *evidence);

/* Fails if no bytes at all could be loaded as the file `name`. */
int proof_from(const struct config *config, const struct evidence *evidence, const char *name,
	       struct proof *ret, struct error *err);
/* Takes a digest, or a name in the cache. */
bool proof_accepts(const struct proof *proof, const char *sha256);
/* `source` and `where` name the image and its sums, for the message. */
int proof_check(const struct proof *proof, const char *source, const char *where,
		const char *sha256, struct error *err);
