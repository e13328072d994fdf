/* SPDX-License-Identifier: Apache-2.0 */
/* SHA256SUMS.sig, checked against ip_trusted_keys. */
#pragma once

#include "image/search/trusted_keys.h"

/* Fails with FPGALEASE_BAD_IMAGE unless a trusted key signed `sums`. */
int signature_verify(const struct config *config, const struct blob *sums,
		     const struct blob *signature, const char *where, char signer[SIGNER_SIZE],
		     struct error *err);
/*
 * What the sums expect of the file `name`, once their signature is verified. Fails if the file
 * could not be loaded whatever its contents.
 */
int expected_from(const struct config *config, const struct sums_files *files, const char *name,
		  struct expected *ret, struct error *err);
