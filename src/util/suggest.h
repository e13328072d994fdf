/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the word that a misspelt one was meant to be. */
#pragma once

#include "util/base.h"

struct suggestion {
	const char *typed;
	const char *nearest; /* NULL until a candidate has been considered */
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);
/* Whether the nearest is near enough to be a slip. */
bool suggestion_is_close(const struct suggestion *suggestion);
