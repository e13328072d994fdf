/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a place last answered about one IP of one type, kept as a record. The answer of a server or
 * a plugin is used without asking again for cache_ttl, and for a day if the place is down.
 */
#pragma once

#include "image/search/search.h"

/* Gives the recorded answer if it is new enough, or else calls `ask`. NULL gives NEEDS_WORK. */
int answer_search(struct search *search, const char *place, ask_fn *ask, struct image *ret,
		  struct error *err);
/* For a place that is asked every time: notes its image, or with NULL that it has none. */
void answer_note(const struct search *search, const char *place, const struct image *image);
/* The digest that the place had last; or "". */
void answer_last_digest(const struct search *search, const char *place,
			char sha256[SHA256_HEX_SIZE]);
/* Forgets that the place lacks the IP, so that mistyped names do not pile up. */
void answer_forget_absence(const struct search *search, const char *place);
