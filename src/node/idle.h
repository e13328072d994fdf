/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How long a cgroup has been unused. The kernel does not say when a cgroup became empty, so the
 * first call that finds it empty notes the time in an extended attribute of the cgroup.
 */
#pragma once

#include "cgroup/cgroup.h"

/*
 * For a cgroup that is empty or populated. Returns 0 if it has been used since the last look, and
 * INT64_MAX to a caller who may not keep such notes.
 */
int64_t idle_time_ms(const struct cgroup_ref *cgroup, enum cgroup_state state);
