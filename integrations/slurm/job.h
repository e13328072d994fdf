/* SPDX-License-Identifier: Apache-2.0 */
/* A job's lease on this node: one for all of its steps. */
#pragma once

#include "slurm/ip_choice.h"
#include "slurm/library.h"

#include <limits.h>
#include <signal.h>

enum step_kind {
	STEP_TASKS,  /* of srun */
	STEP_SHELL,  /* a batch script, or salloc's shell: it starts other steps */
	STEP_EXTERN, /* has no tasks; holds the logins that pam_slurm_adopt brings */
};

struct step {
	uint32_t job;
	enum step_kind kind;
	pid_t stepd;
	int lock;                                 /* of job_lock_open() */
	const char *config, *wait, *bad_argument; /* from plugstack.conf */
	char user[ID_SIZE];
	char ips[IP_CHOICE_SIZE]; /* checked, or "" */
	volatile sig_atomic_t cancelled;
};

/* Makes or finds the lease, and fences the job's cgroup. That is "" if no fence is needed. */
int job_begin_step(const struct host *host, const struct step *step, char cgroup[PATH_MAX],
		   struct error *err);
/* Gives the calling task its view of the boards. The result is the lease. */
int job_enter(const struct host *host, const struct step *step, const char *cgroup,
	      struct fpgalease_result **ret, struct error *err);
int job_end(const struct host *host, uint32_t job, struct error *err);
