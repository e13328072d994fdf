/* SPDX-License-Identifier: Apache-2.0 */
/*
 * No one rule suits every site: counting requests wins where some IPs are simply popular, and
 * loses badly to "longest free" where users submit in bursts. So several theories each put weights
 * on the past requests, and each is trusted as far as it has foretold the later ones.
 * docs/placement.md describes them. Nothing here needs libm, which every hook would have to load.
 */
#include "placement/forecast.h"

#include <stdlib.h>

#define LEARNING_RATE 0.02 /* of trust, per request */
#define LEAST_TRUST 0.002  /* lets a theory come back */
#define CHANGE_RATE 0.002  /* the chance, before any evidence, that popularity has just changed */
#define PRIOR_REQUESTS 0.5 /* credited to every image in every era */
#define SHORT_DECAY 0.7071 /* a half-life of 2 requests, or images */
#define LONG_DECAY 0.917   /* of 8 */
#define BUSY_DECAY 0.995
#define CYCLE_CLUES 3       /* so that one request out of turn does not lose the thread */
#define CYCLE_DISCOUNT 0.85 /* per request until an image is due */
#define OBSERVED_SHARE 0.3  /* of an image's own record in guessing how many copies it needs */
#define NEGLIGIBLE 1e-9

/* Which requests are the latest for their image. */
struct census {
	uint16_t ages[DEMAND_HISTORY]; /* rising */
	size_t images;
};

static void take_census(const struct demand *demand, struct census *census)
{
	enum {
		SLOTS = 1024
	};
	uint32_t seen[SLOTS] = { 0 };

	_Static_assert(SLOTS > DEMAND_HISTORY, "the search for a slot must end");
	census->images = 0;
	for (size_t age = 0; age < demand->count; age++) {
		uint32_t tag = demand->tags[age], slot = tag % SLOTS;

		while (seen[slot] && seen[slot] != tag)
			slot = (slot + 1) % SLOTS;
		if (!seen[slot])
			census->ages[census->images++] = age;
		seen[slot] = tag;
	}
}

/* What one request within the era adds to its image's chance. One image is yet to be seen. */
static double era_unit(const struct era *era, const struct census *census)
{
	return 1 / (era->length + PRIOR_REQUESTS * (census->images + 1));
}

/* Each request counts alike, back to where popularity last changed. */
static void weigh_popularity(struct forecast *forecast, const struct census *census, double trust)
{
	const struct demand *demand = forecast->demand;
	double ending[DEMAND_HISTORY + 1] = { 0 }, weight = 0;

	for (const struct era *era = demand->eras; era < demand->eras + DEMAND_ERAS; era++) {
		double unit = trust * era->belief * era_unit(era, census);

		ending[era->length] += unit;
		forecast->base += unit * PRIOR_REQUESTS;
	}
	for (size_t age = demand->count; age-- > 0;)
		forecast->weights[age] += weight += ending[age + 1];
}

/* What was asked for a moment ago is asked for again. */
static void weigh_burst(struct forecast *forecast, double decay, double trust)
{
	double weight = trust * (1 - decay);

	for (size_t age = 0; age < forecast->demand->count && weight > NEGLIGIBLE; age++) {
		forecast->weights[age] += weight;
		weight *= decay;
	}
}

/* The fewer other images since, the likelier, however many requests that was. */
static void weigh_recency(struct forecast *forecast, const struct census *census, double trust)
{
	double weight = trust * (1 - SHORT_DECAY);

	for (size_t rank = 0; rank < census->images && weight > NEGLIGIBLE; rank++) {
		forecast->weights[census->ages[rank]] += weight;
		weight *= SHORT_DECAY;
	}
}

/* What followed the latest requests last time follows again, in the same order. */
static void weigh_cycle(struct forecast *forecast, double discount, double trust)
{
	const struct demand *demand = forecast->demand;

	for (size_t clue = 0; clue < CYCLE_CLUES && clue < demand->count; clue++) {
		double weight = trust * (1 - discount) / CYCLE_CLUES;
		size_t before = clue + 1;

		while (before < demand->count && demand->tags[before] != demand->tags[clue])
			before++;
		if (before == demand->count)
			continue;
		for (size_t age = before - clue; age-- > 0 && weight > NEGLIGIBLE;) {
			forecast->weights[age] += weight;
			weight *= discount;
		}
	}
}

/* A discount of 0 looks at the very next request alone. */
static void weigh(struct forecast *forecast, const struct census *census, enum theory theory,
		  double discount, double trust)
{
	if (theory == THEORY_POPULARITY)
		weigh_popularity(forecast, census, trust);
	else if (theory == THEORY_RECENCY)
		weigh_recency(forecast, census, trust);
	else if (theory == THEORY_CYCLE)
		weigh_cycle(forecast, discount, trust);
	else
		weigh_burst(forecast, theory == THEORY_SHORT_BURST ? SHORT_DECAY : LONG_DECAY,
			    trust);
}

void forecast_make(const struct demand *demand, struct forecast *ret)
{
	static const struct demand none;
	struct census census;

	*ret = (struct forecast){ .demand = demand ?: &none, .base = NEGLIGIBLE };
	take_census(ret->demand, &census);
	for (enum theory theory = 0; theory < THEORY_COUNT; theory++)
		weigh(ret, &census, theory, CYCLE_DISCOUNT, ret->demand->trust[theory]);
}

/* The chance that a Poisson variable with this mean is `least` or more. */
static double poisson_tail(double mean, size_t least)
{
	double term = 1, all = 0, tail = 0;

	for (size_t k = 0; term > all * NEGLIGIBLE; k++) {
		all += term;
		tail += k >= least ? term : 0;
		term *= mean / (k + 1);
	}
	return tail / all;
}

double forecast_worth(const struct forecast *forecast, uint64_t image, size_t copy)
{
	const struct demand *demand = forecast->demand;
	size_t noted = copy < DEMAND_MAX_COPIES ? copy : DEMAND_MAX_COPIES;
	uint32_t tag = demand_tag(image);
	double asked = 0, needed = 0;

	for (size_t age = 0; age < demand->count; age++) {
		if (demand->tags[age] == tag) {
			asked += forecast->weights[age];
			needed += demand->copies[age] >= noted ? forecast->weights[age] : 0;
		}
	}
	double chance = forecast->base + asked;

	if (copy <= 1)
		return chance;
	/*
	 * A further copy helps only a request that finds the others busy. The image's own record
	 * of that is thin, so lean on how busy images with such a chance are in general.
	 */
	double busy = chance * demand->busy_copies / (demand->chances + NEGLIGIBLE);
	double expected =
		poisson_tail(busy < DEMAND_MAX_COPIES ? busy : DEMAND_MAX_COPIES, copy - 1);
	double observed = asked > 0 ? needed / asked : 0;

	return chance * (OBSERVED_SHARE * observed + (1 - OBSERVED_SHARE) * expected);
}

static struct era *nearest_era(struct demand *demand, const struct era *to)
{
	struct era *nearest = NULL;
	int least = 0;

	for (struct era *era = demand->eras; era < demand->eras + DEMAND_ERAS; era++) {
		int apart = abs(era->length - to->length);

		if (era != to && (!nearest || apart < least)) {
			nearest = era;
			least = apart;
		}
	}
	return nearest;
}

/* Makes room for the guess that popularity changes now, by merging the guess least missed. */
static void begin_era(struct demand *demand)
{
	struct era *weakest = demand->eras;

	for (struct era *era = demand->eras; era < demand->eras + DEMAND_ERAS; era++) {
		/* Eras that have outgrown the history can no longer be told apart. */
		if (era->length == DEMAND_HISTORY &&
		    nearest_era(demand, era)->length == DEMAND_HISTORY) {
			weakest = era;
			break;
		}
		if (era->belief < weakest->belief)
			weakest = era;
	}
	nearest_era(demand, weakest)->belief += weakest->belief;
	*weakest = (struct era){ .belief = CHANGE_RATE };
}

/* Bayesian change-point detection. `ages` are those of the earlier requests for the image. */
static void learn_eras(struct demand *demand, const struct census *census, const uint16_t *ages,
		       size_t count)
{
	double beliefs[DEMAND_ERAS], sum = 0;

	for (size_t i = 0; i < DEMAND_ERAS; i++) {
		const struct era *era = &demand->eras[i];
		size_t within = 0;

		while (within < count && ages[within] < era->length)
			within++;
		sum += beliefs[i] = era->belief * (within + PRIOR_REQUESTS) * era_unit(era, census);
	}
	for (size_t i = 0; i < DEMAND_ERAS; i++) {
		demand->eras[i].belief = beliefs[i] / sum * (1 - CHANGE_RATE);
		demand->eras[i].length += demand->eras[i].length < DEMAND_HISTORY;
	}
	begin_era(demand);
}

/* A step of online expectation-maximisation. Returns the chance that all gave together. */
static double learn_trust(struct demand *demand, const double chances[THEORY_COUNT])
{
	double together = 0, sum = 0;

	for (enum theory theory = 0; theory < THEORY_COUNT; theory++)
		together += demand->trust[theory] * chances[theory];
	for (enum theory theory = 0; theory < THEORY_COUNT; theory++) {
		float *trust = &demand->trust[theory];

		*trust *= 1 + LEARNING_RATE * (chances[theory] / together - 1);
		sum += *trust = *trust < LEAST_TRUST ? LEAST_TRUST : *trust;
	}
	for (enum theory theory = 0; theory < THEORY_COUNT; theory++)
		demand->trust[theory] /= sum;
	return together;
}

void forecast_learn(struct demand *demand, uint32_t tag, size_t copies)
{
	double chances[THEORY_COUNT];
	uint16_t ages[DEMAND_HISTORY];
	struct census census;
	size_t count = 0;

	take_census(demand, &census);
	for (size_t age = 0; age < demand->count; age++)
		if (demand->tags[age] == tag)
			ages[count++] = age;
	for (enum theory theory = 0; theory < THEORY_COUNT; theory++) {
		struct forecast alone = { .demand = demand, .base = NEGLIGIBLE };

		weigh(&alone, &census, theory, 0, 1);
		chances[theory] = alone.base;
		for (size_t i = 0; i < count; i++)
			chances[theory] += alone.weights[ages[i]];
	}
	demand->chances = demand->chances * BUSY_DECAY + learn_trust(demand, chances);
	demand->busy_copies = demand->busy_copies * BUSY_DECAY + (copies - 1);
	learn_eras(demand, &census, ages, count);
}
