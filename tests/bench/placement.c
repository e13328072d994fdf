/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Counts the reprogrammings of the shipped allocator and of three other rules on the same jobs.
 *
 *   placement [SEEDS [FIRST_SEED]]
 *
 * Prints a Markdown table, and exits 1 if the allocator is over a load's limit.
 */
#include "placement/allocator.h"
#include "placement_loads.h"
#include "util/text.h"

#include <math.h>

#define MAX_BOARDS 32

struct node {
	const struct load *load;
	const struct job *jobs;
	int now;
	struct candidate boards[MAX_BOARDS]; /* free_since is when the last job ends */
	unsigned char record[DEMAND_MAX_ENCODED];
	size_t record_size;
};

typedef size_t rule(struct node *node);
/* What it would cost to lose a board, which is the `copy`-th with its image. */
typedef double price(const struct node *node, const struct candidate *board, int copy);

/* Between jobs the demand is bytes, as it is in the store. */
static size_t shipped(struct node *node)
{
	const struct job *job = &node->jobs[node->now];
	struct demand *demand = demand_decode(node->record, node->record_size);
	struct want want = { .count = 1, .image = job->ip };
	struct shortfall shortfall;
	size_t chosen;

	if (!demand || allocator_choose(node->boards, node->load->boards, &want, 1,
					(const struct demand *[]){ demand }, &chosen, &shortfall))
		abort();
	demand_record(demand, job->ip, job->copies);
	node->record_size = demand_encode(demand, node->record);
	demand_free(demand);
	return chosen;
}

static int copies_of(const struct node *node, uint64_t image)
{
	int copies = 0;

	for (int i = 0; i < node->load->boards; i++)
		copies += node->boards[i].image == image;
	return copies;
}

/* A match, else an empty board, else the cheapest; among equals, the longest free. */
static size_t cheapest(const struct node *node, price *price_of)
{
	const struct candidate *best = NULL;
	double least = 0;

	for (int i = 0; i < node->load->boards; i++) {
		const struct candidate *board = &node->boards[i];

		if (!board->free)
			continue;
		double cost = board->image == (uint64_t)node->jobs[node->now].ip ? -2
			      : board->image ? price_of(node, board, copies_of(node, board->image))
					     : -1;

		if (!best || cost < least ||
		    (cost == least && board->free_since < best->free_since)) {
			best = board;
			least = cost;
		}
	}
	return best - node->boards;
}

static double no_price(const struct node *node UNUSED, const struct candidate *board UNUSED,
		       int copy UNUSED)
{
	return 0;
}

static size_t yarn(struct node *node)
{
	return cheapest(node, no_price);
}

/* The chance that a job asks for the image while its other copies are all busy. */
static double chance_of_need(const struct node *node, const struct candidate *board, int copy)
{
	double p = node->jobs[node->now].chances[board->image], ways = 1, others_busy = 0;
	int others = node->load->busy - 1;

	for (int k = 0; k <= others; ways = ways * (others - k) / (k + 1), k++)
		if (k >= copy - 1)
			others_busy += ways * pow(p, k) * pow(1 - p, others - k);
	return p * others_busy;
}

static size_t knows_chances(struct node *node)
{
	return cheapest(node, chance_of_need);
}

static double nearness_of_need(const struct node *node, const struct candidate *board, int copy)
{
	for (int t = node->now + 1; t < JOBS; t++)
		if ((uint64_t)node->jobs[t].ip == board->image && node->jobs[t].copies >= copy)
			return JOBS - t;
	return 0;
}

static size_t knows_future(struct node *node)
{
	return cheapest(node, nearness_of_need);
}

static double reprogrammings(const struct load *load, const struct job *jobs, rule *choose)
{
	struct node node = { .load = load, .jobs = jobs };
	int count = 0;

	for (; node.now < JOBS; node.now++) {
		for (int i = 0; i < load->boards; i++) {
			node.boards[i].free = node.boards[i].free_since <= node.now;
			node.boards[i].reusable = true;
		}
		struct candidate *board = &node.boards[choose(&node)];

		if (!board->free)
			abort();
		count += board->image != (uint64_t)jobs[node.now].ip;
		board->image = jobs[node.now].ip;
		board->free_since = jobs[node.now].ends;
	}
	return count;
}

/* Prints the load's row, and returns whether the allocator kept within its limit. */
static bool measure(const struct load *load, uint64_t seeds, uint64_t first_seed)
{
	double base = 0, ours = 0, chances = 0, future = 0, best = INFINITY, worst = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++) {
		const struct job *jobs = load_jobs(load, seed);
		double theirs = reprogrammings(load, jobs, yarn);
		double count = reprogrammings(load, jobs, shipped);

		base += theirs;
		ours += count;
		best = fmin(best, count / theirs);
		worst = fmax(worst, count / theirs);
		chances += jobs->chances ? reprogrammings(load, jobs, knows_chances) : 0;
		future += reprogrammings(load, jobs, knows_future);
	}
	printf("| %s | %.1f | **%.3f** | %.3f to %.3f | ", load->name, 100 * base / seeds / JOBS,
	       ours / base, best, worst);
	if (chances > 0)
		printf("%.3f ", chances / base);
	printf("| %.3f | %.2f%s |\n", future / base, load->limit,
	       ours > load->limit * base ? ", missed" : "");
	return ours <= load->limit * base;
}

int main(int argc, char **argv)
{
	/* The predictor's constants were chosen on seeds below 2,000. */
	uint64_t seeds = 5, first_seed = 2000;
	bool kept = true;

	if (argc > 3 || (argc > 1 && (!text_to_unsigned(argv[1], 10000, &seeds) || !seeds)) ||
	    (argc > 2 && !text_to_unsigned(argv[2], UINT32_MAX, &first_seed))) {
		fprintf(stderr, "usage: placement [SEEDS [FIRST_SEED]]\n");
		return 64;
	}
	printf("Reprogrammings as a share of those of YARN's rule, over %d seeds of %d jobs. "
	       "Unless "
	       "stated: 8 boards, 4 busy, 24 IPs.\n\n"
	       "| Demand | YARN's rule, per 100 jobs | fpgalease | Range over seeds "
	       "| Knowing the chances | Knowing the future | Limit |\n"
	       "|---|--:|--:|--:|--:|--:|--:|\n",
	       (int)seeds, JOBS);
	for (size_t i = 0; i < load_count; i++)
		kept &= measure(&loads[i], seeds, first_seed);
	return !kept;
}
