/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the cgroup that Slurm keeps all of a job's steps in. */
#pragma once

#include "util/error.h"

#include <limits.h>
#include <sys/types.h>

/* Cuts the cgroup path of a process down to its job's. False if it is in no step of that job. */
bool job_cgroup_cut(char *path, uint32_t job);
/* Finds the job's directory in the hierarchy that controls devices, from a process in a step. */
int job_cgroup_find(pid_t in_step, bool v1, uint32_t job, char ret[PATH_MAX], struct error *err);
/* Whether one of its steps lasts as long as the job. If not, Slurm removes it between steps. */
bool job_cgroup_is_lasting(const char *cgroup);
