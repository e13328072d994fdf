/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The process that gets a step its lease, once for all of the step's tasks.
 *
 * It is forked before slurmstepd joins the step's cgroups, so that vendor tools get none of the
 * job's signals: a tenant who could kill a scrub could have the board put in quarantine. The tasks
 * only wait for it, which leaves slurmstepd free to answer srun and scancel meanwhile.
 */
#pragma once

#include "slurm/job.h"

struct agent {
	pid_t pid;
	int socket;
};

int agent_start(struct agent *ret, struct step *step, struct error *err);
/* Tells it that the step's cgroups exist. Call it once. */
void agent_proceed(const struct agent *agent);
/* The outcome of job_begin_step(), for any number of processes. */
int agent_await(const struct agent *agent, char cgroup[PATH_MAX], struct error *err);
/* Makes it undo what it has not finished. */
void agent_cancel(const struct agent *agent);
/* Cancels it, and waits until it is gone. */
void agent_end(struct agent *agent);
