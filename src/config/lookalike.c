/* SPDX-License-Identifier: Apache-2.0 */
#include "config/lookalike.h"

#include "config/syntax.h"
#include "util/text.h"

#include <string.h>

#define APOSTROPHE "\u2019"
#define BEFORE_WORD BLANKS "=:,+"
#define AFTER_WORD BLANKS ",+;#]"

struct lookalike {
	const char *first, *last; /* a range of characters, as UTF-8 of one length */
	char plain;               /* 0 if it is invisible */
};

static const struct lookalike lookalikes[] = {
	{ "\v", "\f", ' ' },         { "\x1a", "\x1a", 0 },       { "\u00a0", "\u00a0", ' ' },
	{ "\u00ad", "\u00ad", 0 },   { "\u2000", "\u200a", ' ' }, { "\u200b", "\u200b", 0 },
	{ "\u200e", "\u200f", 0 },   { "\u2010", "\u2011", '-' }, { "\u2018", "\u201b", '\'' },
	{ "\u201c", "\u201f", '"' }, { "\u202a", "\u202e", 0 },   { "\u202f", "\u202f", ' ' },
	{ "\u205f", "\u205f", ' ' }, { "\u2060", "\u2060", 0 },   { "\u2212", "\u2212", '-' },
	{ "\u3000", "\u3000", ' ' }, { "\ufeff", "\ufeff", 0 },
};

static const struct lookalike *find(const char *text)
{
	for (size_t i = 0; (*text < ' ' || *text > '~') && i < COUNT_OF(lookalikes); i++) {
		const struct lookalike *one = &lookalikes[i];
		size_t length = strlen(one->first);

		if (strncmp(text, one->first, length) >= 0 && strncmp(text, one->last, length) <= 0)
			return one;
	}
	return NULL;
}

/* Passes over blanks, plain or not, and invisible characters. Sets *blank if one was a blank. */
static const char *skip_gap(const char *text, bool *blank)
{
	for (;;) {
		const struct lookalike *one = find(text);

		if (one ? one->plain && one->plain != ' ' : !syntax_among(*text, BLANKS))
			return text;
		*blank |= !one || one->plain;
		text += one ? strlen(one->first) : 1;
	}
}

static bool ends_word(const char *rest)
{
	bool blank = false;

	rest = skip_gap(rest, &blank);
	return blank || !*rest || syntax_among(*rest, AFTER_WORD);
}

/* Whether a path cannot go on after the gap that starts here. */
static bool ends_path(const char *gap)
{
	bool blank = false;
	const char *rest = skip_gap(gap, &blank);

	return !*rest || *rest == ',' ||
	       (blank && (syntax_among(*rest, ";#+/{\\\"") || text_starts_with(rest, "--") ||
			  text_starts_with(rest, "\u201c")));
}

struct context {
	bool starts_word;
	bool in_path; /* after a slash. A path may have spaces, so only a comma or quote ends it. */
	bool in_quotes; /* single ones */
};

static bool stands_for_plain(const struct lookalike *one, const char *text,
			     const struct context *context)
{
	const char *rest = text + strlen(one->first);

	if (one->plain == '"')
		return context->starts_word || ends_word(rest);
	if (one->plain == '\'')
		return context->starts_word ? !context->in_path
					    : context->in_quotes && ends_word(rest);
	return !context->in_path || (one->plain != '-' && ends_path(text));
}

void lookalike_replace(char *line)
{
	struct context context = { 0 };
	char *out = line;

	for (const char *in = line, *rest; *in; in = rest) {
		const struct lookalike *one = find(in);
		char c = one ? one->plain : *in;

		rest = in + (one ? strlen(one->first) : 1);
		context.starts_word = out == line || syntax_among(out[-1], BEFORE_WORD);
		if (one && !stands_for_plain(one, in, &context)) {
			/* Copy the whole run of blanks, so that a long one is scanned only once. */
			if (!c || c == ' ')
				rest = skip_gap(in, &(bool){ false });
			out = (char *)memmove(out, in, rest - in) + (rest - in);
			continue;
		}
		if (c)
			*out++ = c;
		if (c == '\'')
			context.in_quotes = context.starts_word;
		if (c == '/')
			context.in_path = true;
		else if (one || c == ',' || (syntax_among(c, "\"'") && ends_word(rest)))
			context.in_path = false;
	}
	*out = '\0';
}

int lookalike_check(const struct place *at, const char *text, struct error *err)
{
	AUTO_FREE char *printable = strdup(text);

	if (!printable)
		return error_oom(err);
	text_make_printable(printable);
	for (size_t i = 0; text[i]; i++) {
		const struct lookalike *one = find(text + i);

		if (one && !text_starts_with(text + i, APOSTROPHE))
			return place_error(at, err,
					   "type the line again, or use a link with a plain name",
					   "%s could be a slip or part of a name",
					   !one->plain         ? "an invisible character"
					   : one->plain == ' ' ? "a no-break or wide space"
					   : one->plain == '-' ? "a typographic hyphen"
							       : "a curly quote");
		if (text[i] == printable[i] || text[i] == '\t')
			continue;
		if ((unsigned char)text[i] < 0x80)
			return place_error(at, err, "type it again",
					   "the line holds the control character 0x%02x", text[i]);
		return place_error(at, err, "save the file as UTF-8",
				   "the byte 0x%02x is not UTF-8 text", (unsigned char)text[i]);
	}
	return 0;
}
