/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/gres.h"

#include <string.h>

#define MAX_COUNT 1000000

/* Slurm prints 1024 as 1K. */
static bool parse_count(const char *text, uint64_t *ret)
{
	char digits[16];
	size_t length = strlen(text);
	bool thousands = length && text[length - 1] == 'K';

	if (!TEXT_COPY(digits, text))
		return false;
	digits[length - thousands] = '\0';
	if (!text_to_unsigned(digits, thousands ? MAX_COUNT / 1024 : MAX_COUNT, ret))
		return false;
	*ret *= thousands ? 1024 : 1;
	return true;
}

/* Takes what follows the name: [:TYPE](CNT:N), or [:TYPE][:no_consume]:N[(…)]. */
static bool parse_entry(char *rest, const char **type, uint64_t *count)
{
	char *note = strchr(rest, '('), *number;

	if (note) {
		char *end = strchr(note, ')');

		if (!end || end[1])
			return false;
		*note++ = *end = '\0';
	}
	if (note && text_starts_with(note, "CNT:")) {
		number = note + strlen("CNT:");
	} else {
		number = strrchr(rest, ':');
		if (!number)
			return false;
		*number++ = '\0';
	}

	char *flag = strrchr(rest, ':');

	if (text_equal(flag, ":no_consume"))
		*flag = '\0';
	*type = *rest ? rest + 1 : rest;
	return parse_count(number, count) &&
	       (!*rest || (text_is_id(*type) && strlen(*type) < TYPE_NAME_SIZE));
}

static bool add(struct gres *gres, const char *type, uint64_t count)
{
	size_t at = 0;

	while (at < gres->count && strcasecmp(gres->items[at].type, type) != 0)
		at++;
	if (at == GRES_MAX_TYPES || gres->items[at].count + count > MAX_COUNT)
		return false;
	if (at == gres->count) {
		TEXT_COPY(gres->items[at].type, type);
		gres->count++;
	}
	gres->items[at].count += count;
	return true;
}

/* A comma within brackets belongs to a list of indices or sockets. */
static size_t entry_length(const char *text)
{
	bool bracketed = false;
	size_t length = 0;

	for (; text[length] && (bracketed || text[length] != ','); length++)
		if (text[length] == '(' || text[length] == ')')
			bracketed = text[length] == '(';
	return length;
}

int gres_parse(const char *text, struct gres *ret, struct error *err)
{
	struct gres gres = { 0 };

	for (size_t length; text && *text; text += length + (text[length] == ',')) {
		const char *type;
		uint64_t count;

		length = entry_length(text);
		if (!text_starts_with(text, GRES_NAME) || !strchr(":(,", text[strlen(GRES_NAME)]))
			continue;

		AUTO_FREE char *entry = strndup(text, length);

		if (!entry)
			return error_oom(err);
		if (!parse_entry(entry + strlen(GRES_NAME), &type, &count) ||
		    (count && !add(&gres, type, count)))
			return error_raise(
				err, REASON_SETTING,
				"describe the node as fpgalease export slurm-gres prints it",
				"cannot read Slurm's GRES \"%.*s\"",
				length < 200 ? (int)length : 200, text);
	}
	*ret = gres;
	return 0;
}
