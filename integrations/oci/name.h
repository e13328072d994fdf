/* SPDX-License-Identifier: Apache-2.0 */
/* The name of a container's lease. */
#pragma once

#include "util/text.h"

#include <limits.h>

/*
 * The runtime's state directory, the same however it is spelt and whether or not it exists yet.
 * `given` is --root, or NULL for the default of `runtime`.
 */
void name_state_root(const char *given, const char *runtime, char ret[PATH_MAX]);

/* ID.HASH: a valid id, which tells apart containers of one id in different scopes. */
void name_lease(const char *scope, const char *id, char ret[ID_SIZE]);
