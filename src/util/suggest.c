/* SPDX-License-Identifier: Apache-2.0 */
#include "util/suggest.h"

#include <string.h>
#include <sys/param.h>

#define MAX_LENGTH 64

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, MAX_LENGTH), columns = strnlen(b, MAX_LENGTH);
	unsigned char cost[MAX_LENGTH + 1][MAX_LENGTH + 1] = { { 0 } };

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}

			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	const char *typed = suggestion->typed;
	size_t distance = edit_distance(typed, candidate);

	/* "repository" is nearer to ip_repository than its three missing characters suggest. */
	if (distance > 2 && strlen(typed) > 3 &&
	    (strstr(candidate, typed) || strstr(typed, candidate)))
		distance = 2;
	if (!suggestion->nearest || distance < suggestion->distance) {
		suggestion->nearest = candidate;
		suggestion->distance = distance;
	}
}

bool suggestion_is_close(const struct suggestion *suggestion)
{
	return suggestion->nearest && suggestion->distance <= 1 + strlen(suggestion->typed) / 3;
}
