/* SPDX-License-Identifier: Apache-2.0 */
/* Bounded text, numbers, hexadecimal digits and UUIDs. */
#pragma once

#include "common/base.h"

/* Always terminates. False, with ENAMETOOLONG, if the text was cut. */
bool string_format(char *to, size_t size, const char *format, ...) FORMATS(3);
#define STRING_FORMAT(array, ...) string_format(array, sizeof(array), __VA_ARGS__)

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *string_after(const char *text, const char *prefix);
/* Decimal digits, or hexadecimal ones after 0x, and nothing else. */
bool string_to_number(const char *text, uint64_t *ret);
/* What follows the last slash. */
const char *path_name(const char *path);

#define UUID_SIZE 37 /* in lower case, with dashes and the NUL */

void uuid_format(char to[UUID_SIZE], const uint8_t bytes[16]);
/* From 32 hexadecimal digits in either case, with or without dashes. `to` may be `text`. */
bool uuid_normalize(char to[UUID_SIZE], const char *text);
bool uuid_is_zero(const char *uuid);
