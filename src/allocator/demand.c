/* SPDX-License-Identifier: Apache-2.0 */
#include "allocator/demand.h"

#include <stdlib.h>

#define VERSION 1
#define HISTORY 340
#define ENTRY_SIZE 9

struct demand {
	size_t count;
	uint64_t image[HISTORY]; /* newest first */
	unsigned char copies[HISTORY];
};

struct demand *demand_decode(const void *bytes, size_t size)
{
	struct demand *demand = calloc(1, sizeof(*demand));
	const unsigned char *at = bytes;

	if (!demand || !at || size < 1 || size > 1 + HISTORY * ENTRY_SIZE || *at++ != VERSION)
		return demand;
	for (; demand->count < (size - 1) / ENTRY_SIZE; demand->count++) {
		for (int i = 0; i < 8; i++)
			demand->image[demand->count] |= (uint64_t)*at++ << 8 * i;
		demand->copies[demand->count] = *at++;
	}
	return demand;
}

size_t demand_encode(const struct demand *demand, unsigned char bytes[DEMAND_MAX_ENCODED])
{
	unsigned char *at = bytes;

	*at++ = VERSION;
	for (size_t age = 0; age < demand->count; age++) {
		for (int i = 0; i < 8; i++)
			*at++ = demand->image[age] >> 8 * i;
		*at++ = demand->copies[age];
	}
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
	demand->count += demand->count < HISTORY;
	for (size_t age = demand->count - 1; age > 0; age--) {
		demand->image[age] = demand->image[age - 1];
		demand->copies[age] = demand->copies[age - 1];
	}
	demand->image[0] = image;
	demand->copies[0] = copies < 255 ? copies : 255;
}

double demand_worth(const struct demand *demand, uint64_t image, size_t copy)
{
	double worth = 0, weight = 1;

	for (size_t age = 0; demand && age < demand->count; age++) {
		if (demand->image[age] == image && demand->copies[age] >= copy)
			worth += weight;
		weight *= 0.993;
	}
	return worth;
}
