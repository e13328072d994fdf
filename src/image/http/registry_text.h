/* SPDX-License-Identifier: Apache-2.0 */
/* What a registry and its token realm say. In errors, `source` names where it came from. */
#pragma once

#include "image/search/expected.h"

#define TOKEN_SIZE 16384

/* The one file of an artifact. */
struct layer {
	char sha256[SHA256_HEX_SIZE];
	char title[PATH_MAX]; /* its path as it was pushed, which tells only its extension */
	int64_t size;
};

/* Fails with FPGALEASE_BAD_IMAGE unless the manifest is of one file. */
int registry_read_manifest(const struct blob *manifest, const char *source, struct layer *ret,
			   struct error *err);
/* Adds the tags of one page of the list to `tags`. */
int registry_read_tags(const struct blob *page, const char *source, struct text_list *tags,
		       struct error *err);
/* Where to ask for a token, by the `challenge` of a reply. False if it names no http(s) realm. */
bool registry_read_challenge(const char *challenge, char address[PATH_MAX]);
/* False if the realm's answer holds no token that fits in a header. */
bool registry_read_token(const struct blob *answer, char token[TOKEN_SIZE]);
bool registry_is_tag(const char *text);
