/* SPDX-License-Identifier: Apache-2.0 */
#include "placement_loads.h"

#include "support/unit.h"
#include "util/base.h"

#include <math.h>
#include <string.h>

#define SHORTEST_RESHUFFLE 200

static double random_fraction(uint64_t *random)
{
	return (double)(random_next(random) >> 11) / (1ULL << 53);
}

static int any_ip(const struct load *load, uint64_t *random)
{
	return 1 + (int)random_below(random, load->ips);
}

static void draw_ranked(const struct load *load, uint64_t *random, struct job *jobs,
			double exponent)
{
	static double tables[JOBS / SHORTEST_RESHUFFLE][MAX_IPS + 1];
	double sum = 0;

	for (int rank = 1; rank <= load->ips; rank++)
		sum += pow(rank, -exponent);
	for (int t = 0; t < JOBS; t++) {
		double *chances = tables[t / load->period], rest = random_fraction(random);
		int ip = 1;

		for (int rank = 1; t % load->period == 0 && rank <= load->ips; rank++) {
			int other = 1 + (int)random_below(random, rank);

			chances[rank] = chances[other];
			chances[other] = pow(rank, -exponent) / sum;
		}
		while (ip < load->ips && (rest -= chances[ip]) >= 0)
			ip++;
		jobs[t] = (struct job){ .ip = ip, .chances = chances };
	}
}

static void draw_zipf(const struct load *load, uint64_t *random, struct job *jobs)
{
	draw_ranked(load, random, jobs, 1.1);
}

static void draw_uniform(const struct load *load, uint64_t *random, struct job *jobs)
{
	draw_ranked(load, random, jobs, 0);
}

/* Each user submits one IP for `period` jobs on average, then turns to another. */
static void draw_users(const struct load *load, uint64_t *random, struct job *jobs, int users)
{
	int current[8] = { 0 };

	for (int t = 0; t < JOBS; t++) {
		int *ip = &current[random_below(random, users)];

		if (!*ip || random_below(random, load->period) == 0)
			*ip = any_ip(load, random);
		jobs[t] = (struct job){ .ip = *ip };
	}
}

static void draw_bursts(const struct load *load, uint64_t *random, struct job *jobs)
{
	draw_users(load, random, jobs, 1);
}

static void draw_mixed_bursts(const struct load *load, uint64_t *random, struct job *jobs)
{
	draw_users(load, random, jobs, 3);
}

/*
 * The more recently an IP was used, the likelier it is: the best case for YARN's rule. The chance
 * falls by a share of 1 / period with each IP used since, or with no period, by a power law.
 */
static void draw_recent(const struct load *load, uint64_t *random, struct job *jobs)
{
	int recent[MAX_IPS];

	for (int i = 0; i < MAX_IPS; i++)
		recent[i] = i + 1;
	for (int t = 0; t < JOBS; t++) {
		int depth = 0;

		while (depth < load->ips - 1 &&
		       random_below(random, load->period ?: depth + 3) != 0)
			depth++;
		jobs[t] = (struct job){ .ip = recent[depth] };
		memmove(recent + 1, recent, depth * sizeof(*recent));
		recent[0] = jobs[t].ip;
	}
}

static void draw_cycle(const struct load *load, uint64_t *random, struct job *jobs)
{
	for (int t = 0, turn = 0; t < JOBS; t++) {
		bool stray = load->period && random_below(random, load->period) == 0;

		jobs[t] =
			(struct job){ .ip = stray ? any_ip(load, random) : 1 + turn++ % load->ips };
	}
}

const struct load loads[] = {
	{ "Zipf 1.1, reshuffled every 2,000", draw_zipf, 8, 4, 24, 2000, ANY_JOB_ENDS, 0.83 },
	{ "Zipf, jobs of equal length", draw_zipf, 8, 4, 24, 2000, OLDEST_JOB_ENDS, 0.83 },
	{ "Zipf, often fewer than 4 busy", draw_zipf, 8, 4, 24, 2000, JOBS_END_FREELY, 0.83 },
	{ "Zipf, reshuffled every 200", draw_zipf, 8, 4, 24, 200, ANY_JOB_ENDS, 1.05 },
	{ "Zipf, 32 boards, 16 busy, 200 IPs", draw_zipf, 32, 16, 200, 5000, ANY_JOB_ENDS, 1.05 },
	{ "Uniform", draw_uniform, 8, 4, 24, JOBS, ANY_JOB_ENDS, 1.05 },
	{ "Uniform, 6 IPs", draw_uniform, 8, 4, 6, JOBS, ANY_JOB_ENDS, 1.05 },
	{ "Bursts of 8", draw_bursts, 8, 4, 24, 8, ANY_JOB_ENDS, 1.05 },
	{ "Bursts of 8 from 3 users", draw_mixed_bursts, 8, 4, 24, 8, ANY_JOB_ENDS, 1.05 },
	{ "Bursts of 40 from 3 users", draw_mixed_bursts, 8, 4, 24, 40, ANY_JOB_ENDS, 1.05 },
	{ "Bursts of 20 from 3 users, 1 busy", draw_mixed_bursts, 8, 1, 24, 20, ANY_JOB_ENDS,
	  1.05 },
	{ "Recently used IPs return", draw_recent, 8, 4, 24, 4, ANY_JOB_ENDS, 1.05 },
	{ "Recently used IPs return, 1 busy", draw_recent, 8, 1, 24, 4, ANY_JOB_ENDS, 1.05 },
	{ "Recently used IPs return, 2 busy, 200 IPs", draw_recent, 8, 2, 200, 0, ANY_JOB_ENDS,
	  1.05 },
	{ "Cycle of 6", draw_cycle, 8, 4, 6, 0, ANY_JOB_ENDS, 1.05 },
	{ "Cycle of 9", draw_cycle, 8, 4, 9, 0, ANY_JOB_ENDS, 1.05 },
	{ "Cycle of 12, 1 in 10 out of turn", draw_cycle, 8, 4, 12, 10, ANY_JOB_ENDS, 1.05 },
	{ "Cycle of 24", draw_cycle, 8, 4, 24, 0, ANY_JOB_ENDS, 1.05 },
};
const size_t load_count = COUNT_OF(loads);

static void end_jobs(const struct load *load, uint64_t *random, struct job *jobs)
{
	int running[64], count = 0; /* oldest first */

	for (int t = 0; t < JOBS; t++) {
		while (count > 0 && (count == load->busy || (load->ending == JOBS_END_FREELY &&
							     random_below(random, 2) == 0))) {
			int at = load->ending == OLDEST_JOB_ENDS ? 0 : random_below(random, count);

			jobs[running[at]].ends = t;
			memmove(running + at, running + at + 1, (--count - at) * sizeof(*running));
		}
		running[count++] = t;
		jobs[t].ends = JOBS;
		for (int i = 0; i < count; i++)
			jobs[t].copies += jobs[running[i]].ip == jobs[t].ip;
	}
}

const struct job *load_jobs(const struct load *load, uint64_t seed)
{
	static struct job jobs[JOBS];
	uint64_t random = random_next(&seed);

	load->draw(load, &random, jobs);
	end_jobs(load, &random, jobs);
	return jobs;
}
