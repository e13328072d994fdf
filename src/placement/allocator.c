/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Each type is filled in three rounds: boards that carry a wanted image, boards to program, and
 * boards for wants with no image. In that order no round takes what a later one alone could use,
 * so the choice needs the fewest programmings, and fails only where every choice would.
 */
#include "placement/allocator.h"

#include "placement/forecast.h"
#include "util/base.h"

#define ANY_NODE (-1)
#define EMPTY_WORTH (-1.0) /* below that of any image */

struct entry {
	const struct candidate *board;
	bool open;    /* can still be taken in this attempt */
	double worth; /* of the copy that taking it would cost */
};

/* The boards of one wanted type. */
struct pool {
	size_t type;
	struct entry *entries; /* by image, then on cards in use and longest free first */
	size_t count, free;
	bool has_nodes;      /* some free board's NUMA node is known */
	size_t wanted;       /* by all wants together */
	size_t programmings; /* the fewest that will do */
};

struct cost {
	size_t taken, programmings;
	double worth;
};

struct placement {
	const struct candidate *candidates;
	const struct want *wants;
	size_t want_count;
	const struct demand *const *demand;
	size_t *chosen;
	struct slots {
		size_t next, end;
	} * slots; /* what each want has yet to fill of `chosen` */
	struct entry **queue;
	const struct pool *forecast_for; /* made on demand: a request that matches needs none */
	struct forecast forecast;
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_age(const struct candidate *a, const struct candidate *b)
{
	return ORDER(a->free_since, b->free_since) ?: ORDER(a, b);
}

static int by_image(const void *left, const void *right)
{
	const struct candidate *a = ((const struct entry *)left)->board;
	const struct candidate *b = ((const struct entry *)right)->board;

	return ORDER(a->image, b->image) ?: ORDER(a->breaks_card, b->breaks_card) ?: by_age(a, b);
}

static int by_worth(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return ORDER(a->board->breaks_card, b->board->breaks_card) ?: ORDER(a->worth, b->worth) ?: by_age(a->board, b->board);
}

static bool is_short(const struct placement *placement, const struct pool *pool, size_t want)
{
	return placement->wants[want].type == pool->type &&
	       placement->slots[want].next < placement->slots[want].end;
}

static void take(struct placement *placement, size_t want, struct entry *entry, struct cost *cost)
{
	const struct candidate *board = entry->board;
	uint64_t image = placement->wants[want].image;

	entry->open = false;
	placement->chosen[placement->slots[want].next++] = board - placement->candidates;
	cost->taken++;
	cost->programmings += image && !(board->image == image && board->reusable);
}

static size_t first_with_image(const struct pool *pool, uint64_t image)
{
	size_t low = 0, high = pool->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pool->entries[middle].board->image < image)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void take_carriers(struct placement *placement, struct pool *pool, bool reusable,
			  bool spared, struct cost *cost)
{
	for (size_t want = 0; want < placement->want_count; want++) {
		uint64_t image = placement->wants[want].image;

		if (!image || !is_short(placement, pool, want))
			continue;
		for (size_t i = first_with_image(pool, image);
		     i < pool->count && is_short(placement, pool, want); i++) {
			struct entry *entry = &pool->entries[i];

			if (entry->board->image != image)
				break;
			if (entry->open && entry->board->reusable == reusable &&
			    entry->board->spared == spared &&
			    (reusable || !entry->board->breaks_card))
				take(placement, want, entry, cost);
		}
	}
}

/*
 * Queues the open boards, least valuable first. Of an image on five boards, the first to go costs
 * the fifth copy, the next the fourth.
 */
static size_t queue_by_worth(struct placement *placement, struct pool *pool, bool spared_too)
{
	struct forecast *forecast = &placement->forecast;
	size_t queued = 0;

	if (placement->forecast_for != pool)
		forecast_make(placement->demand[pool->type], forecast);
	placement->forecast_for = pool;
	for (size_t i = 0, end = 0; i < pool->count; i = end) {
		uint64_t image = pool->entries[i].board->image;

		while (end < pool->count && pool->entries[end].board->image == image)
			end++;
		for (size_t copy = end - i; i < end; i++) {
			struct entry *entry = &pool->entries[i];

			if (!entry->open || (entry->board->spared && !spared_too))
				continue;
			entry->worth =
				image ? forecast_worth(forecast, image, copy--) : EMPTY_WORTH;
			placement->queue[queued++] = entry;
		}
	}
	qsort(placement->queue, queued, sizeof(struct entry *), by_worth);
	return queued;
}

static void take_least_valuable(struct placement *placement, struct pool *pool, bool to_program,
				struct cost *cost)
{
	size_t queued = SIZE_MAX, next = 0;

	for (size_t want = 0; want < placement->want_count; want++) {
		if ((placement->wants[want].image != 0) != to_program)
			continue;
		while (is_short(placement, pool, want) && next < queued) {
			if (queued == SIZE_MAX) {
				queued = queue_by_worth(placement, pool, !to_program);
				continue;
			}
			cost->worth += placement->queue[next]->worth;
			take(placement, want, placement->queue[next++], cost);
		}
	}
}

/* Fills the pool's wants from one NUMA node or all, replacing any earlier attempt. */
static struct cost fill(struct placement *placement, struct pool *pool, int node)
{
	struct cost cost = { 0 };

	for (size_t want = 0; want < placement->want_count; want++)
		if (placement->wants[want].type == pool->type)
			placement->slots[want].next =
				placement->slots[want].end - placement->wants[want].count;
	for (struct entry *entry = pool->entries; entry < pool->entries + pool->count; entry++)
		entry->open = entry->board->free && (node == ANY_NODE || !pool->has_nodes ||
						     entry->board->numa_node == node);

	/* Spared boards go first, since they are of no use for another image. */
	take_carriers(placement, pool, true, true, &cost);
	take_carriers(placement, pool, true, false, &cost);
	/* Loading an image over itself loses none. */
	take_carriers(placement, pool, false, false, &cost);
	take_least_valuable(placement, pool, true, &cost);
	take_least_valuable(placement, pool, false, &cost);
	return cost;
}

/* The lowest node above `node` that has a free board, or ANY_NODE. */
static int next_node(const struct pool *pools, size_t count, int node)
{
	int next = ANY_NODE;

	for (const struct pool *pool = pools; pool < pools + count; pool++) {
		for (size_t i = 0; i < pool->count; i++) {
			const struct candidate *board = pool->entries[i].board;

			if (board->free && board->numa_node > node &&
			    (next == ANY_NODE || board->numa_node < next))
				next = board->numa_node;
		}
	}
	return next;
}

/* The node that can serve all these pools with no more programming and the least loss, if any. */
static int best_node(struct placement *placement, struct pool *pools, size_t count)
{
	int best = ANY_NODE;
	double least = 0;

	for (int node = ANY_NODE; (node = next_node(pools, count, node)) != ANY_NODE;) {
		double worth = 0;
		bool serves = true;

		for (struct pool *pool = pools; serves && pool < pools + count; pool++) {
			struct cost cost = fill(placement, pool, node);

			serves = cost.taken == pool->wanted &&
				 cost.programmings == pool->programmings;
			worth += cost.worth;
		}
		if (serves && (best == ANY_NODE || worth < least)) {
			best = node;
			least = worth;
		}
	}
	return best;
}

static bool is_on_one_node(const struct placement *placement, size_t total)
{
	for (size_t i = 1; i < total; i++)
		if (placement->candidates[placement->chosen[i]].numa_node !=
		    placement->candidates[placement->chosen[0]].numa_node)
			return false;
	return true;
}

/* Where no node can serve the whole request, each type's boards may still stay together. */
static void gather(struct placement *placement, struct pool *pools, size_t count)
{
	int common = best_node(placement, pools, count);

	for (struct pool *pool = pools; pool < pools + count; pool++) {
		bool alone = common == ANY_NODE && count > 1 && pool->wanted > 1;

		fill(placement, pool, alone ? best_node(placement, pool, 1) : common);
	}
}

/* One pool for each wanted type, in the order of the wants, sharing out `entries`. */
static size_t make_pools(const struct placement *placement, size_t candidate_count,
			 struct entry *entries, struct pool *pools)
{
	size_t count = 0;

	for (size_t i = 0; i < placement->want_count; i++) {
		const struct want *want = &placement->wants[i];
		size_t at = 0;

		if (want->count == 0)
			continue;
		while (at < count && pools[at].type != want->type)
			at++;
		count += at == count;
		pools[at].type = want->type;
		pools[at].wanted += want->count;
	}
	for (struct pool *pool = pools; pool < pools + count; entries += pool++->count) {
		pool->entries = entries;
		for (size_t i = 0; i < candidate_count; i++) {
			const struct candidate *board = &placement->candidates[i];

			if (board->type != pool->type)
				continue;
			entries[pool->count++].board = board;
			pool->free += board->free;
			pool->has_nodes |= board->free && board->numa_node >= 0;
		}
		qsort(entries, pool->count, sizeof(*entries), by_image);
	}
	return count;
}

int allocator_choose(const struct candidate *candidates, size_t candidate_count,
		     const struct want *wants, size_t want_count,
		     const struct demand *const *demand, size_t *chosen,
		     struct shortfall *shortfall)
{
	AUTO_FREE struct entry *entries = calloc(candidate_count + 1, sizeof(*entries));
	AUTO_FREE struct entry **queue = calloc(candidate_count + 1, sizeof(struct entry *));
	AUTO_FREE struct pool *pools = calloc(want_count + 1, sizeof(*pools));
	AUTO_FREE struct slots *slots = calloc(want_count + 1, sizeof(*slots));
	struct placement placement = {
		candidates, wants, want_count, demand, chosen, slots, queue
	};
	size_t total = 0;

	if (!entries || !queue || !pools || !slots)
		return -1;
	for (size_t want = 0; want < want_count; want++)
		slots[want].end = total += wants[want].count;
	size_t pool_count = make_pools(&placement, candidate_count, entries, pools);

	for (struct pool *pool = pools; pool < pools + pool_count; pool++) {
		struct cost cost = fill(&placement, pool, ANY_NODE);

		if (cost.taken < pool->wanted) {
			*shortfall = (struct shortfall){ .type = pool->type,
							 .wanted = pool->wanted,
							 .usable = cost.taken,
							 .spared = pool->free - cost.taken };
			return 1;
		}
		pool->programmings = cost.programmings;
	}
	if (!is_on_one_node(&placement, total))
		gather(&placement, pools, pool_count);
	return 0;
}
