/* SPDX-License-Identifier: Apache-2.0 */
/* Bounded strings, ids, strict numbers, and making untrusted text safe to print. */
#pragma once

#include "util/base.h"

#define ID_SIZE 256 /* a container, IP or user name, with its NUL */
#define BOARD_ID_SIZE 128
#define TYPE_NAME_SIZE 64
#define SHA256_HEX_SIZE 65

/* These three always add a NUL, and return false if the text was cut. NULL copies as "". */
bool text_copy(char *to, size_t size, const char *from);
bool text_format(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
bool text_append(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
#define TEXT_COPY(array, from) text_copy(array, sizeof(array), from)
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
#define TEXT_IS_TERMINATED(array) (memchr(array, '\0', sizeof(array)) != NULL)

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
/* Whether `word` is an item of the comma-separated `list`. An empty list has the word "". */
bool text_has_word(const char *list, const char *word);

/* 1 to 255 of A-Z a-z 0-9 _ . + -, starting with a letter or digit. */
bool text_is_id(const char *text);
#define TEXT_ID_RULE "1 to 255 characters of A-Z a-z 0-9 _ . + -, starting with a letter or digit"

/* Reads a number of at most `max`, which must be written in decimal digits and nothing else. */
bool text_to_unsigned(const char *text, uint64_t max, uint64_t *ret);
/* Reads seconds such as "7" or "1.25", whatever the locale, and gives milliseconds. */
bool text_to_milliseconds(const char *seconds, int64_t *ret);
/* Writes milliseconds since the epoch as an RFC 3339 time in UTC. */
void text_from_time(int64_t time_ms, char *to, size_t size);

/* In place: line breaks and tabs become spaces; other controls and invalid UTF-8 become '?'. */
void text_make_printable(char *text);

/* An FNV-1a hash that is never 0. Do not use it where a tenant could gain from a collision. */
uint64_t text_hash(const char *text);

struct text_list {
	char **items;
	size_t count;
};

/* Adds a copy of `text`. Returns false when out of memory. */
bool text_list_add(struct text_list *list, const char *text);
bool text_list_has(const struct text_list *list, const char *text);
void text_list_done(struct text_list *list);
