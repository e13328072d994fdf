/* SPDX-License-Identifier: Apache-2.0 */
/* Pieces of a line, cut out in place. */
#pragma once

#include <string.h>

static inline char *words_trim(char *text)
{
	text += strspn(text, " \t");
	for (size_t end = strlen(text); end > 0 && strchr(" \t", text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

/* What follows `prefix`, whatever its letter case; or NULL. */
static inline char *words_after(char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}
