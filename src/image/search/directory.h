/* SPDX-License-Identifier: Apache-2.0 */
/* A repository that is a directory. */
#pragma once

#include "image/search/search.h"

int directory_search(const struct search *search, const char *repository, struct image *ret,
		     struct error *err);
/* The path of the file that directory_search() would take, and its extension. */
int directory_locate(const struct image_query *query, const char *repository, char path[PATH_MAX],
		     const char **extension, struct error *err);
/*
 * Fails if the repository is missing or empty, as one that is not mounted is, and a later
 * repository would be asked in its place.
 */
int directory_check_present(const struct config *config, const char *repository, struct error *err);
/*
 * Checks the image at `path` against the sums that other_sums.h describes, unless it has a
 * SHA256SUMS beside it. With a `sha256` of NULL, it checks only that they list the image.
 */
int directory_check_other_sums(const char *repository, const char *path, const char *sha256,
			       struct error *err);
/* The name of the type's directory, in whatever letter case it has there. False if it has none. */
bool directory_of_type(const char *repository, const char *type, char name[TYPE_NAME_SIZE]);
