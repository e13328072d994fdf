/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which cached images a repository has ever given for an IP and a type. Only those can be asked for
 * as IP@sha256:HEX without a repository having them now.
 */
#pragma once

#include "image/search/search.h"

void served_note(const struct search *search, const struct image *image);
/* The one whose digest begins as the query's does: FOUND, ABSENT, NEEDS_WORK or -1. */
int served_find(const struct search *search, struct image *ret, struct error *err);
/* Fails, for two digests that both begin as the query's does. */
int served_ambiguous(const struct image_query *query, const char *one, const char *other,
		     struct error *err);
