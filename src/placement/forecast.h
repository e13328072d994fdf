/* SPDX-License-Identifier: Apache-2.0 */
/* Guessing the coming requests from the past ones. Private to the allocator. */
#pragma once

#include "placement/demand.h"

#define DEMAND_HISTORY 720
#define DEMAND_ERAS 12
#define DEMAND_MAX_COPIES 255

enum theory {
	THEORY_POPULARITY,
	THEORY_SHORT_BURST,
	THEORY_LONG_BURST,
	THEORY_RECENCY,
	THEORY_CYCLE,
	THEORY_COUNT,
};

struct demand {
	/* The latest requests, by age: 0 is the newest. */
	size_t count;
	uint32_t tags[DEMAND_HISTORY]; /* see demand_tag() */
	uint8_t copies[DEMAND_HISTORY];

	float trust[THEORY_COUNT]; /* sums to 1 */
	/* Guesses at how many requests ago popularity last changed. The beliefs sum to 1. */
	struct era {
		uint16_t length;
		float belief;
	} eras[DEMAND_ERAS];
	/* Aged sums of the copies that requests found busy, and of the chances given to them. */
	float busy_copies, chances;
};

/* 24 bits, never 0. Two images with one tag only share their popularity. */
static inline uint32_t demand_tag(uint64_t image)
{
	return (uint32_t)(image * 0x9e3779b97f4a7c15 >> 40) ?: 1;
}

/* An image's chance is the base, plus the weights of the past requests for it. */
struct forecast {
	const struct demand *demand;
	double base;
	double weights[DEMAND_HISTORY];
};

/* Scores the theories against a request that is about to be added to the history. */
void forecast_learn(struct demand *demand, uint32_t tag, size_t copies);

/* `demand` may be NULL. */
void forecast_make(const struct demand *demand, struct forecast *ret);
/*
 * How often a `copy`-th board with the image will be needed, counting from 1: never negative, and
 * never more than for the copy before.
 */
double forecast_worth(const struct forecast *forecast, uint64_t image, size_t copy);
