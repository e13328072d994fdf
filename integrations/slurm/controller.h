/* SPDX-License-Identifier: Apache-2.0 */
/* What we ask and tell slurmctld. No other file knows Slurm's RPC API. */
#pragma once

#include "slurm/gres.h"

#include <time.h>

#define REASON_SIZE 512

/* What a job has on one node. */
struct allocation {
	struct gres gres;
	unsigned int attempt; /* 1, and one more for each requeue */
	time_t end_time;
};

struct advertisement {
	struct gres gres;
	bool drained;
	char reason[REASON_SIZE];
};

/*
 * Reads slurm.conf and loads the plugin that authenticates. A program that is not Slurm's needs
 * this, and from Slurm 23.02 so does the epilog's process.
 */
void controller_init(void);
/* Returns 1 if the job is not running on the node. */
int controller_find_job(uint32_t job, const char *node, struct allocation *ret, struct error *err);
int controller_find_node(const char *node, struct advertisement *ret, struct error *err);
/* Gives the reason to the job's srun or salloc, if it has one. */
int controller_cancel_job(uint32_t job, const char *reason, struct error *err);
/* A NULL reason ends the drain. */
int controller_set_drain(const char *node, const char *reason, struct error *err);
