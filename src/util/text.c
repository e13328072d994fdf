/* SPDX-License-Identifier: Apache-2.0 */
#include "util/text.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS

bool text_copy(char *to, size_t size, const char *from)
{
	size_t length = from ? strnlen(from, size) : 0;
	bool fits = length < size;

	if (!fits)
		length = size - 1;
	if (from)
		memmove(to, from, length);
	to[length] = '\0';
	return fits;
}

bool text_format(char *to, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(to, size, format, arguments);
	va_end(arguments);
	return length >= 0 && (size_t)length < size;
}

bool text_append(char *to, size_t size, const char *format, ...)
{
	size_t used = strlen(to);
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(to + used, size - used, format, arguments);
	va_end(arguments);
	return length >= 0 && (size_t)length < size - used;
}

bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_has_word(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = list; at; at = strchr(at, ','), at = at ? at + 1 : NULL)
		if (strncmp(at, word, length) == 0 && (at[length] == ',' || !at[length]))
			return true;
	return false;
}

bool text_is_id(const char *text)
{
	size_t length = strspn(text, LETTERS_AND_DIGITS "_.+-");

	return length > 0 && length < ID_SIZE && !text[length] && !strchr("_.+-", text[0]);
}

bool text_to_unsigned(const char *text, uint64_t max, uint64_t *ret)
{
	/* strtoull() alone would also take blanks and a sign. */
	if (!*text || text[strspn(text, DIGITS)])
		return false;
	errno = 0;

	uint64_t value = strtoull(text, NULL, 10);

	if (errno == ERANGE || value > max)
		return false;
	*ret = value;
	return true;
}

bool text_to_milliseconds(const char *seconds, int64_t *ret)
{
	size_t whole = strspn(seconds, DIGITS);
	const char *fraction = seconds + whole + (seconds[whole] == '.');

	if (whole > 10 || fraction[strspn(fraction, DIGITS)] || (!whole && !*fraction))
		return false;

	int64_t value = strtoll(seconds, NULL, 10);

	for (int i = 0; i < 3; i++)
		value = value * 10 + (*fraction ? *fraction++ - '0' : 0);
	*ret = value;
	return true;
}

void text_from_time(int64_t time_ms, char *to, size_t size)
{
	time_t seconds = time_ms / 1000;
	struct tm tm;

	if (gmtime_r(&seconds, &tm) && strftime(to, size, "%FT%T", &tm))
		text_append(to, size, ".%03dZ", (int)(time_ms % 1000));
	else
		*to = '\0';
}

/* Returns the length in bytes of the UTF-8 character at `text`, or 0 if it is not printable. */
static size_t printable_length(const unsigned char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0xa0, 0x800, 0x10000 };

	if (text[0] < 0x80)
		return text[0] >= 0x20 && text[0] != 0x7f;
	if (text[0] < 0xc2 || text[0] > 0xf4)
		return 0;

	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t point = text[0] & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (text[i] & 0x3f);
	}
	bool surrogate = point >= 0xd800 && point <= 0xdfff;
	bool reorders =
		(point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);

	return point < smallest[length] || point > 0x10ffff || surrogate || reorders ? 0 : length;
}

void text_make_printable(char *text)
{
	while (*text) {
		size_t length = printable_length((const unsigned char *)text);

		if (length == 0)
			*text = strchr("\n\r\t", *text) ? ' ' : '?';
		text += length ? length : 1;
	}
}

uint64_t text_hash(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash ? hash : 1;
}

bool text_list_add(struct text_list *list, const char *text)
{
	AUTO_FREE char *copy = strdup(text);
	char **item = copy ? APPEND(list->items, list->count) : NULL;

	if (item)
		*item = TAKE(copy);
	return item != NULL;
}

bool text_list_has(const struct text_list *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (text_equal(list->items[i], text))
			return true;
	return false;
}

void text_list_done(struct text_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct text_list){ 0 };
}
