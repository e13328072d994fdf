/* SPDX-License-Identifier: Apache-2.0 */
/* The small pieces of syntax that lines and values share. None depends on the locale. */
#pragma once

#include "util/base.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* False for NUL. */
bool syntax_among(char c, const char *set);
bool syntax_is_blank_or_comment(const char *text);
char *syntax_trim(char *text);
void syntax_lower(char *text);
/* Turns the full-width forms of East Asian keyboards into ASCII, in place. Not for paths. */
void syntax_narrow(char *text);
/* As strcasecmp() in the C locale. */
int syntax_compare(const char *a, const char *b);

/* If `at`, somewhere in `text`, opens a quotation, the quote that closes it; else NULL. */
char *syntax_closing_quote(const char *text, const char *at);
/* The first comment marker (; or #) at or after `from` that is outside quotes, or NULL. */
char *syntax_find_marker(const char *text, const char *from);
/* Removes quotes that enclose all of `text`, in place. */
char *syntax_unquote(char *text);

/* The length of a leading "scheme://", or 0. */
size_t syntax_scheme_length(const char *text);
/* Whether the first word is a path, an address or a device number, which prose seldom is. */
bool syntax_starts_with_item(const char *text);
/*
 * Whether there are such words and no others, up to any further comment. The name of a systemd
 * unit counts as one, and so does an id that + joins to one.
 */
bool syntax_only_items(const char *text);

/* Drops doubled and final slashes and "." from a path, in place. */
void syntax_tidy_path(char *path);
