/* SPDX-License-Identifier: Apache-2.0 */
/* The text that says which image is wanted on a board: `wanted` in struct board. */
#pragma once

#include "store/records.h"

/* Both are "" unless the text names an IP, and `sha256` also unless it pins a digest. */
struct image_name {
	char ip[ID_SIZE];
	char sha256[SHA256_HEX_SIZE];
};

struct image_name wanted_image(const char *wanted);
/* Checks a request's IP or IP@sha256:HEX, and spells it in the one way that is compared. */
int wanted_parse(const char *text, char wanted[WANTED_SIZE], struct error *err);
