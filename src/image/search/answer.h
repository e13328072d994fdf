/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A route is what a place last said about one IP of one type. That of a server or a plugin is
 * believed for cache_ttl, and while the place is down, for a day after its answer.
 */
#pragma once

#include "image/search/search.h"

#define ANSWER_KEY_PREFIX "route "

struct question {
	const struct search *search;
	const char *place;
	struct shared_fetch *shared;
	bool has_fallback; /* the cache can serve the request if the place is down */
	/* With FOUND, takes the source. Its image is cleared once known to be out of date. */
	struct record *record;
};

/* Answers as a place does. `image` comes unpinned, and stays so unless FOUND. */
typedef int answer_ask_fn(const struct question *question, struct image *image, struct error *err);

int answer_search(struct search *search, const char *place, answer_ask_fn *ask, struct image *ret,
		  struct error *err);
/* For a place that is asked every time: notes its image, or with NULL that it has none. */
void answer_note(const struct search *search, const char *place, const struct image *image);
/* The digest that the place had last; or "". */
void answer_last_digest(const struct search *search, const char *place,
			char sha256[SHA256_HEX_SIZE]);
/* Forgets that the place lacks the IP, so that mistyped names do not pile up. */
void answer_forget_absence(const struct search *search, const char *place);
