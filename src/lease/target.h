/* SPDX-License-Identifier: Apache-2.0 */
/* The cgroup that a call puts the fence on. */
#pragma once

#include "lease/task.h"

/*
 * By the order's process or cgroup; without either, the lease's latest cgroup or a new one. With
 * `entering`, a process that is in a fenced cgroup of the executor's stays there.
 */
int target_choose(struct task *task, bool entering);
/* These two belong in the write transaction that commits the call. */
int target_add_to_lease(struct task *task);
int target_fence(struct task *task);
/* Moves the order's process into it. This comes last, since it cannot be undone. */
int target_join(struct task *task);
/* After a failure: takes back what was done to it. */
void target_undo(struct task *task);
