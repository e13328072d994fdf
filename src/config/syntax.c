/* SPDX-License-Identifier: Apache-2.0 */
#include "config/syntax.h"

#include "util/text.h"

#include <string.h>

bool syntax_among(char c, const char *set)
{
	return c && strchr(set, c);
}

bool syntax_is_blank_or_comment(const char *text)
{
	text += strspn(text, BLANKS);
	return !*text || syntax_among(*text, ";#");
}

char *syntax_trim(char *text)
{
	text += strspn(text, BLANKS);
	for (char *end = text + strlen(text); end > text && syntax_among(end[-1], BLANKS);)
		*--end = '\0';
	return text;
}

static char lower(char c)
{
	return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

void syntax_lower(char *text)
{
	for (; *text; text++)
		*text = lower(*text);
}

void syntax_narrow(char *text)
{
	unsigned char *out = (unsigned char *)text;

	for (const unsigned char *in = out; *in; in++) {
		/* U+FF01 to U+FF5E */
		if (in[0] == 0xef && ((in[1] == 0xbc && in[2] > 0x80) ||
				      (in[1] == 0xbd && in[2] >= 0x80 && in[2] <= 0x9e))) {
			*out++ = ' ' + ((in[1] & 1) << 6 | (in[2] & 0x3f));
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
}

int syntax_compare(const char *a, const char *b)
{
	for (; *a && lower(*a) == lower(*b); a++)
		b++;
	return (unsigned char)lower(*a) - (unsigned char)lower(*b);
}

char *syntax_closing_quote(const char *text, const char *at)
{
	/* An apostrophe within a word is only that. */
	if (*at == '\'' && (at == text || syntax_among(at[-1], BLANKS ",+=")))
		return strchr(at + 1, '\'');
	if (*at != '"' || (at > text && at[-1] == '\\'))
		return NULL;
	for (at++; *at && *at != '"'; at++)
		at += at[0] == '\\' && at[1];
	return *at ? (char *)at : NULL;
}

char *syntax_find_marker(const char *text, const char *from)
{
	while ((from = strpbrk(from, ";#\"'")) && !syntax_among(*from, ";#")) {
		const char *closing = syntax_closing_quote(text, from);

		from = (closing ? closing : from) + 1;
	}
	return (char *)from;
}

char *syntax_unquote(char *text)
{
	char *closing = syntax_closing_quote(text, text), *out = text, quote = *text;

	if (!closing)
		return text;

	char *last = closing + strlen(closing) - 1;
	/* In "tool "a b" c", the second quote opens a word. */
	bool nested = *last == quote && syntax_among(closing[-1], BLANKS "=") &&
		      !syntax_among(closing[1], BLANKS);

	if (closing != last && !nested)
		return text;
	for (const char *in = text + 1; in < last; in++) {
		in += quote == '"' && in[0] == '\\' && in[1] == '"' && in + 1 < last;
		*out++ = *in;
	}
	*out = '\0';
	return text;
}

size_t syntax_scheme_length(const char *text)
{
	size_t length = strspn(text, LETTERS DIGITS "+");

	return length > 0 && strncmp(text + length, "://", 3) == 0 ? length + 3 : 0;
}

bool syntax_starts_with_item(const char *text)
{
	text += strspn(text, BLANKS "\"'");

	size_t digits = strspn(text, DIGITS "abcdefABCDEF");

	return *text == '/' || syntax_scheme_length(text) > 0 ||
	       (digits > 0 && text[digits] == ':' && syntax_among(text[digits + 1], DIGITS));
}

static bool is_systemd_unit(const char *word, size_t length)
{
	const char *dot = memrchr(word, '.', length);

	return dot && (text_starts_with(dot, ".slice") || text_starts_with(dot, ".scope") ||
		       text_starts_with(dot, ".service"));
}

bool syntax_only_items(const char *text)
{
	bool any = false;

	for (;; any = true) {
		text += strspn(text, BLANKS ",+");
		if (!*text || syntax_among(*text, ";#"))
			return any;

		size_t length = strcspn(text, BLANKS ",+");
		const char *next = text + length + strspn(text + length, BLANKS);

		if (!syntax_starts_with_item(text) && !is_systemd_unit(text, length) &&
		    !(*next == '+' && syntax_starts_with_item(next + 1)))
			return false;
		text = next;
	}
}

void syntax_tidy_path(char *path)
{
	char *out = path;

	for (const char *in = path; *in; in++) {
		bool after_slash = out > path && out[-1] == '/';

		if (!after_slash || !(*in == '/' || (*in == '.' && (in[1] == '/' || !in[1]))))
			*out++ = *in;
	}
	if (out > path + 1 && out[-1] == '/')
		out--;
	*out = '\0';
}
