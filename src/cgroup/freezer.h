/* SPDX-License-Identifier: Apache-2.0 */
/* Processes that a cgroup freezer, of v1 or v2, has paused. */
#pragma once

#include "util/base.h"

#include <sys/types.h>

bool freezer_has_frozen(pid_t pid);
/* Kills the process, even if it is frozen. The rest of its cgroup stays as it is. */
void freezer_kill(pid_t pid);
