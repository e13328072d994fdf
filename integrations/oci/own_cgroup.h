/* SPDX-License-Identifier: Apache-2.0 */
/* The cgroup that a runtime has made for a container, as seen from one of its hooks. */
#pragma once

#include "util/error.h"

#include <limits.h>
#include <sys/types.h>

/* Fails if the process shares its cgroup with the runtime, as a fence there would hit the host. */
int own_cgroup_find(pid_t pid, char path[PATH_MAX], struct error *err);
int own_cgroup_missing(struct error *err);
