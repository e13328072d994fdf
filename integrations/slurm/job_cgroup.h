/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the cgroup that Slurm keeps all of a job's steps in. */
#pragma once

#include "util/error.h"

#include <limits.h>
#include <sys/types.h>

/*
 * The job's path within the hierarchy that controls devices, from the text of /proc/PID/cgroup for
 * a process in one of its steps. False if that process is in no step of the job there.
 */
bool job_cgroup_parse(const char *text, bool v1, uint32_t job, char ret[PATH_MAX]);
/* The same as a directory. */
int job_cgroup_find(pid_t in_step, bool v1, uint32_t job, char ret[PATH_MAX], struct error *err);
/* Whether one of its steps lasts as long as the job. If not, Slurm removes it between steps. */
bool job_cgroup_is_lasting(const char *cgroup);
