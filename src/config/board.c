/* SPDX-License-Identifier: Apache-2.0 */
/* The values of a [board.ID] section. */
#include "config/syntax.h"
#include "config/value.h"

#include <string.h>

#define MAX_NAME 63
#define MAX_WORDS 64

int value_name(struct value *value, void *field, struct error *err)
{
	char **name = field;

	if (value_text(value, field, err) < 0)
		return -1;
	if (*name && (!text_is_id(*name) || strlen(*name) > MAX_NAME))
		return place_error(&value->at, err,
				   REMEDY("use 1 to %d characters of A-Z a-z 0-9 _ . + -, starting "
					  "with a letter or digit",
					  MAX_NAME),
				   "%s is not valid", SHOW(*name));
	return 0;
}

/* Removes the quotes of the word at *text, in place, and moves *text to the next word. */
static int cut_word(const struct value *value, char **text, struct error *err)
{
	char *in = *text, *out = *text, quote = 0;

	for (; *in && (quote || !syntax_among(*in, BLANKS)); in++) {
		if (!quote && syntax_among(*in, "|&<>`$"))
			return place_error(&value->at, err, "quote it, or name a script",
					   "there is no shell to act on the %c", *in);
		if (quote ? *in == quote : syntax_among(*in, "\"'"))
			quote = quote ? '\0' : *in;
		else
			*out++ = *in;
	}
	*text = in + strspn(in, BLANKS);
	*out = '\0';
	return quote ? place_error(&value->at, err, "close it", "a %c is never closed", quote) : 0;
}

int value_command(struct value *value, void *field, struct error *err)
{
	struct text_list *words = field;
	AUTO_FREE char *text = NULL;

	if (value_setting(value, &text, err) < 0)
		return -1;
	for (char *rest = text, *word; *(word = rest);) {
		if (cut_word(value, &rest, err) < 0)
			return -1;
		if (words->count == MAX_WORDS)
			return place_error(&value->at, err, "name a script", "more than %d words",
					   MAX_WORDS);
		if (!words->count && *word != '/' && !text_is_id(word))
			return place_error(&value->at, err,
					   "begin with the tool's name or absolute path",
					   "%s is not valid", SHOW(word));
		if (!text_list_add(words, word))
			return error_oom(err);
	}
	return 0;
}

static bool goes_by(const struct board_config *board, const char *name)
{
	return name && (syntax_compare(board->id, name) == 0 ||
			(board->name && syntax_compare(board->name, name) == 0));
}

int board_check_repeats(const struct config *config, struct error *err)
{
	const struct board_config *last = &config->boards.items[config->boards.count - 1];

	for (const struct board_config *other = config->boards.items; other < last; other++) {
		const char *key = NULL;

		if (goes_by(other, last->name) || goes_by(last, other->name))
			key = "name";
		else if (last->console && text_equal(last->console, other->console))
			key = "console";
		if (key)
			return place_error((&(struct place){ config->path, last->line, key }), err,
					   "give each board its own",
					   "[board.%s] on line %u has the same", other->id,
					   other->line);
	}
	return 0;
}
