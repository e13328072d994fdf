/* SPDX-License-Identifier: Apache-2.0 */
/* What makes an engine a background process that outlives whoever started it. */
#pragma once

#include "cgroup/cgroup.h"
#include "client/handle.h"

/*
 * Returns in a child, which has a session and a cgroup of its own. The process that called exits
 * once that is so, and its parent may then be killed with its whole cgroup. SIGTERM cancels the
 * handle's operation. A failure is left in handle->error. Call detach_end() in either case.
 */
int detach_begin(struct fpgalease *handle, char cgroup[CGROUP_PATH_SIZE]);
/* Leaves the cgroup and removes it. After a kill, `bootstrap` does that. */
void detach_end(char cgroup[CGROUP_PATH_SIZE]);
