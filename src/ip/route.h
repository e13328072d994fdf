/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A route is what a place that is slow to ask, a server or a plugin, last said about one IP of one
 * type. It is believed for cache_ttl, and beyond that while the place is down.
 */
#pragma once

#include "ip/search.h"

struct question {
	const struct search *search;
	const char *place;
	struct flight *flight;
	bool has_fallback; /* the cache holds the last answer's image */
	/* With FOUND, takes source and signer. Its image is cleared once known to be out of date.
	 */
	struct record *record;
};

/* Answers as a place does. `image` comes unpinned, and stays so unless FOUND. */
typedef int route_ask_fn(const struct question *question, struct image *image, struct error *err);

int route_search(struct search *search, const char *place, route_ask_fn *ask, struct image *ret,
		 struct error *err);
/* Forgets that the place lacks the IP, so that mistyped names do not pile up. */
void route_forget_absence(const struct search *search, const char *place);
