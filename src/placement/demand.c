/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The record's bytes, all little-endian, with floats as IEEE 754 binary32:
 *
 *   version (1), trust (4 each), eras (2 + 4 each), busy_copies (4), chances (4),
 *   requests from the newest (3 of tag + 1 of copies each), checksum of all that (4)
 */
#include "placement/demand.h"

#include "placement/forecast.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define VERSION 1
#define FIXED_SIZE (1 + THEORY_COUNT * 4 + DEMAND_ERAS * 6 + 8 + 4)
#define REQUEST_SIZE 4

_Static_assert(FIXED_SIZE + DEMAND_HISTORY * REQUEST_SIZE <= DEMAND_MAX_ENCODED, "it must fit");

union float_bits {
	float value;
	uint32_t bits;
};

static inline uint32_t get(const unsigned char **at, int width)
{
	uint32_t value = 0;

	for (int i = 0; i < width; i++)
		value |= (uint32_t)(*at)[i] << 8 * i;
	*at += width;
	return value;
}

static inline void put(unsigned char **at, int width, uint32_t value)
{
	for (int i = 0; i < width; i++)
		*(*at)++ = value >> 8 * i;
}

static float get_float(const unsigned char **at)
{
	return (union float_bits){ .bits = get(at, 4) }.value;
}

static void put_float(unsigned char **at, float value)
{
	put(at, 4, (union float_bits){ .value = value }.bits);
}

/* Fletcher's, modulo 65,536. */
static uint32_t checksum(const unsigned char *bytes, size_t size)
{
	uint32_t low = 1, high = 0;

	for (size_t i = 0; i < size; i++)
		high += low += bytes[i];
	return high << 16 | (low & 0xffff);
}

/* False for NaN too. */
static bool within(double value, double least, double most)
{
	return value >= least && value <= most;
}

/* Whatever passes keeps every later sum finite, and every index in range. */
static bool is_sound(const struct demand *demand)
{
	bool sound = within(demand->busy_copies, 0, 1e6) && within(demand->chances, 0, 1e6);
	double trust = 0, belief = 0;

	for (enum theory theory = 0; theory < THEORY_COUNT; theory++) {
		sound &= demand->trust[theory] >= 0;
		trust += demand->trust[theory];
	}
	for (const struct era *era = demand->eras; era < demand->eras + DEMAND_ERAS; era++) {
		sound &= era->belief >= 0 && era->length <= demand->count;
		belief += era->belief;
	}
	return sound && within(trust, 0.99, 1.01) && within(belief, 0.99, 1.01);
}

static bool parse(const unsigned char *bytes, size_t size, struct demand *demand)
{
	if (!bytes || size < FIXED_SIZE || size > FIXED_SIZE + DEMAND_HISTORY * REQUEST_SIZE ||
	    (size - FIXED_SIZE) % REQUEST_SIZE)
		return false;
	const unsigned char *at = bytes;

	if (get(&at, 1) != VERSION)
		return false;
	for (enum theory theory = 0; theory < THEORY_COUNT; theory++)
		demand->trust[theory] = get_float(&at);
	for (struct era *era = demand->eras; era < demand->eras + DEMAND_ERAS; era++) {
		era->length = get(&at, 2);
		era->belief = get_float(&at);
	}
	demand->busy_copies = get_float(&at);
	demand->chances = get_float(&at);
	demand->count = (size - FIXED_SIZE) / REQUEST_SIZE;
	for (size_t age = 0; age < demand->count; age++) {
		demand->tags[age] = get(&at, 3);
		demand->copies[age] = get(&at, 1);
	}
	return get(&at, 4) == checksum(bytes, size - 4) && is_sound(demand);
}

struct demand *demand_decode(const void *bytes, size_t size)
{
	struct demand *demand = malloc(sizeof(*demand));

	if (!demand || parse(bytes, size, demand))
		return demand;
	*demand = (struct demand){ .eras[0].belief = 1 };
	for (enum theory theory = 0; theory < THEORY_COUNT; theory++)
		demand->trust[theory] = 1.0F / THEORY_COUNT;
	return demand;
}

size_t demand_encode(const struct demand *demand, unsigned char bytes[DEMAND_MAX_ENCODED])
{
	unsigned char *at = bytes;

	put(&at, 1, VERSION);
	for (enum theory theory = 0; theory < THEORY_COUNT; theory++)
		put_float(&at, demand->trust[theory]);
	for (const struct era *era = demand->eras; era < demand->eras + DEMAND_ERAS; era++) {
		put(&at, 2, era->length);
		put_float(&at, era->belief);
	}
	put_float(&at, demand->busy_copies);
	put_float(&at, demand->chances);
	for (size_t age = 0; age < demand->count; age++) {
		put(&at, 3, demand->tags[age]);
		put(&at, 1, demand->copies[age]);
	}
	put(&at, 4, checksum(bytes, at - bytes));
	return at - bytes;
}

void demand_free(struct demand *demand)
{
	free(demand);
}

void demand_record(struct demand *demand, uint64_t image, size_t copies)
{
	if (!image)
		return;
	copies = copies < DEMAND_MAX_COPIES ? (copies ?: 1) : DEMAND_MAX_COPIES;
	forecast_learn(demand, demand_tag(image), copies);

	size_t kept = demand->count < DEMAND_HISTORY ? demand->count++ : DEMAND_HISTORY - 1;

	memmove(demand->tags + 1, demand->tags, kept * sizeof(*demand->tags));
	memmove(demand->copies + 1, demand->copies, kept * sizeof(*demand->copies));
	demand->tags[0] = demand_tag(image);
	demand->copies[0] = copies;
}
