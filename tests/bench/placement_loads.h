/* SPDX-License-Identifier: Apache-2.0 */
/* Seeded streams of one-board jobs. When a job ends does not depend on where it was placed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define JOBS 20000
#define MAX_IPS 200

struct job {
	int ip;     /* from 1 */
	int ends;   /* the job before which it returns its board */
	int copies; /* running jobs with its IP as it starts, itself included */
	/* The chance of each IP for this job, where jobs are drawn independently; else NULL. */
	const double *chances;
};

enum ending {
	ANY_JOB_ENDS,    /* when all places are taken, one job at random */
	OLDEST_JOB_ENDS, /* jobs of equal length */
	JOBS_END_FREELY, /* also while there is room, so that fewer are busy */
};

struct load {
	const char *name;
	void (*draw)(const struct load *load, uint64_t *random, struct job *jobs);
	int boards, busy, ips;
	int period; /* in jobs: of a reshuffle, a burst, or a stray request */
	enum ending ending;
	double limit; /* on reprogrammings, as a share of those of YARN's rule */
};

extern const struct load loads[];
extern const size_t load_count;

/* Valid until the next call. */
const struct job *load_jobs(const struct load *load, uint64_t seed);
