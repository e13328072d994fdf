/* SPDX-License-Identifier: Apache-2.0 */
#include "ip/encoding.h"

#include "util/text.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static size_t put_utf8(char *to, uint32_t point)
{
	static const unsigned char lead[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
	size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;

	for (size_t i = length - 1; i > 0; i--, point >>= 6)
		to[i] = (char)(0x80 | (point & 0x3f));
	to[0] = (char)(lead[length] | point);
	return length;
}

/* `high` is the place of each pair's more significant byte. */
static size_t from_utf16(const unsigned char *bytes, size_t size, size_t high, char *to)
{
	size_t used = 0;

	for (size_t i = 0; i + 1 < size; i += 2) {
		uint32_t point = bytes[i + high] << 8 | bytes[i + !high];

		if (point >> 10 == 0x36 && i + 3 < size && bytes[i + 2 + high] >> 2 == 0x37) {
			i += 2;
			point = 0x10000 + ((point & 0x3ff) << 10 | (bytes[i + high] & 3) << 8 |
					   bytes[i + !high]);
		}
		used += put_utf8(to + used, point);
	}
	return used;
}

char *encoding_normalise(const char *bytes, size_t size)
{
	const unsigned char *first = (const unsigned char *)bytes;
	char *text = calloc(size / 2 * 3 + 2, 1);
	size_t used = 0;

	if (!text)
		return NULL;
	if (size >= 2 && ((first[0] == 0xff && first[1] == 0xfe) || (first[0] && !first[1])))
		size = from_utf16(first, size, 1, text);
	else if (size >= 2 && ((first[0] == 0xfe && first[1] == 0xff) || (!first[0] && first[1])))
		size = from_utf16(first, size, 0, text);
	else if (size)
		memcpy(text, bytes, size);

	for (size_t i = 0; i < size; i++) {
		/* Files that were joined have marks within. */
		if (text_starts_with(text + i, BYTE_ORDER_MARK))
			i += strlen(BYTE_ORDER_MARK) - 1;
		else if (text[i] != '\r' || text[i + 1] != '\n')
			text[used++] = text[i] == '\r' || text[i] == '\0' ? '\n' : text[i];
	}
	text[used] = '\0';
	return text;
}

static size_t blank_length(const char *text)
{
	if (*text == ' ' || *text == '\t' || *text == '\x1a')
		return 1;
	return text_starts_with(text, NO_BREAK_SPACE) ? 2 : 0;
}

char *encoding_trim(char *text)
{
	while (blank_length(text))
		text += blank_length(text);

	char *end = text;

	for (char *at = text; *at;) {
		size_t blank = blank_length(at);

		at += blank ? blank : 1;
		if (!blank)
			end = at;
	}
	*end = '\0';
	return text;
}

char *encoding_unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || (text[0] != '"' && text[0] != '\'') || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text + 1;
}
