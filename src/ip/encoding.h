/* SPDX-License-Identifier: Apache-2.0 */
/* Text files as editors and shells save them. */
#pragma once

#include "util/base.h"

/*
 * UTF-8 without byte-order marks, with every line ending (CRLF, CR, NUL) as "\n". Takes UTF-8 and
 * UTF-16 of either order, with or without a mark. The caller frees it; NULL when out of memory.
 */
char *encoding_normalise(const char *bytes, size_t size);
/* In place; no-break spaces count as blanks. */
char *encoding_trim(char *text);
/* Removes one pair of quotes that encloses all of the text. */
char *encoding_unquote(char *text);
