/* SPDX-License-Identifier: Apache-2.0 */
/* The files of ip_trusted_keys. A hash of a file's contents, the "signer", stands for its keys. */
#pragma once

#include "config/config.h"
#include "image/search/expected.h"

/* The caller frees ret->data. */
int trusted_key_read(const char *path, struct blob *ret, char signer[SIGNER_SIZE],
		     struct error *err);
/* Whether an image whose sums `signer` verified may still be loaded. True if no keys are set. */
bool signer_is_trusted(const struct config *config, const char *signer);
