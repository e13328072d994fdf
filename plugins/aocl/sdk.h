/* SPDX-License-Identifier: Apache-2.0 */
/* The installed SDK or runtime, and its board packages. Functions return a plugin status. */
#pragma once

#include "common/base.h"

#define SDK_KEYS "sdk_root", "board_package", "variant"

struct sdk {
	char root[PATH_MAX]; /* "" if aocl is in the system's directories, or nowhere */
	char tool[PATH_MAX];
	bool installed;
	const char *package; /* as configured, or NULL */
	const char *variant; /* as configured, or NULL */
};

int sdk_init(const struct fpgalease_host *host, struct sdk *ret);
/* Runs aocl with up to three arguments; those not used are NULL. Returns what host->run() does. */
int sdk_run(const struct fpgalease_host *host, const struct sdk *sdk, const char *verb,
	    const char *alias, const char *file, const char **output, const char **errors);

/*
 * aocl does not tell which variant a board has, so this takes the configured one, else any in the
 * board's package, else any at all.
 */
int sdk_check_variant(const struct fpgalease_host *host, const struct sdk *sdk, const char *package,
		      const char *board, const char *ip, const char *variant);
/* The package's own image for the configured variant, or else its default variant. */
bool sdk_default_image(const struct sdk *sdk, const char *package, char ret[PATH_MAX]);
