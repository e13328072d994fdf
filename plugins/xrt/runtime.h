/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The installed libxrt, loaded only by the operations that open a board. The driver's ioctls
 * change their numbers and arguments between releases; the library's C interface does not.
 */
#pragma once

#include "common/base.h"

struct runtime {
	const char *root;       /* what XRT calls XILINX_XRT */
	const char *lib;        /* the directory beneath it that has the libraries */
	char library[PATH_MAX]; /* where it is, or else where it should be */
	bool installed;
};

/* `root` is NULL for the usual places. */
void runtime_locate(const char *root, struct runtime *ret);
/* False for a distribution's layout, in which XRT 2.13 cannot find itself from `root`. */
bool runtime_is_self_contained(const struct runtime *runtime);

int runtime_load(const struct fpgalease_host *host, const struct runtime *runtime,
		 const char *address, const char *path);
/* UNSUPPORTED where the administrator has switched resets off. */
int runtime_reset(const struct fpgalease_host *host, const struct runtime *runtime,
		  const char *address);
