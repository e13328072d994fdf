/* SPDX-License-Identifier: Apache-2.0 */
/* SHA256SUMS.sig, checked against ip_trusted_keys. */
#pragma once

#include "image/cache/record.h"

#define SIGNATURE_NAME "SHA256SUMS.sig"
#define SIGNATURE_MAX_BYTES ((size_t)16 << 10)

/* A small file in memory. `data` is NULL if there is no such file. */
struct blob {
	char *data;
	size_t size;
};

/*
 * Fails with FPGALEASE_BAD_IMAGE unless a trusted key signed `sums`. `signer` then stands for the
 * contents of that key's file.
 */
int signature_verify(const struct config *config, const struct blob *sums,
		     const struct blob *signature, const char *where, char signer[SIGNER_SIZE],
		     struct error *err);
/* Whether what `signer` vouched for may still be loaded. Loads no library. */
bool signature_still_trusted(const struct config *config, const char *signer);
