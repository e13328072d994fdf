/* SPDX-License-Identifier: Apache-2.0 */
/* A process, told from a later one with the same pid by its start time. */
#pragma once

#include "util/base.h"

#include <sys/types.h>

struct process {
	pid_t pid;
	uint64_t start_time;
};

/* False if there is no such process, or only its zombie. */
bool process_find(pid_t pid, struct process *ret);
bool process_is_alive(const struct process *process);
/* Whether its real, effective and saved user ids are all `uid`. */
bool process_belongs_to(const struct process *process, uid_t uid);
