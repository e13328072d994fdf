/* SPDX-License-Identifier: Apache-2.0 */
/* Undoes what editors, word processors and web pages do to a text file. */
#include "config/ini.h"
#include "config/place.h"

#include <string.h>

#define REPLACEMENT 0xfffd
#define DROPPED UINT32_MAX

struct source {
	const unsigned char *at, *end;
	size_t unit; /* 1, 2 or 4 bytes */
	bool big_endian;
};

/* Without a byte-order mark, wide text shows by the zeros that pad ASCII. */
static void detect_encoding(struct source *in)
{
	size_t size = in->end - in->at, sample = size < 512 ? size : 512, zeros[4] = { 0 };

	for (size_t i = 0; i < sample; i++)
		zeros[i % 4] += in->at[i] == 0;

	size_t even = zeros[0] + zeros[2], odd = zeros[1] + zeros[3], units = sample / 4;
	bool little = size >= 2 && memcmp(in->at, "\xff\xfe", 2) == 0;
	bool big = size >= 2 && memcmp(in->at, "\xfe\xff", 2) == 0;

	if (units > 0 && size % 4 == 0 && (zeros[0] == units) != (zeros[3] == units) &&
	    zeros[1] > units / 2 && zeros[2] > units / 2) {
		in->unit = 4;
		in->big_endian = zeros[0] == units;
	} else if (little || big) {
		in->unit = 2;
		in->big_endian = big;
	} else if (even > 4 * odd + 1 || odd > 4 * even + 1) {
		in->unit = 2;
		in->big_endian = even > odd;
	}
}

static uint32_t read_unit(struct source *in)
{
	uint32_t value = 0;

	if ((size_t)(in->end - in->at) < in->unit) {
		/* `echo >>` adds a single byte to wide text. Anything else was cut off. */
		value = in->at + 1 == in->end && *in->at == '\n' ? '\n' : 0;
		in->at = in->end;
		return value;
	}
	for (size_t i = 0; i < in->unit; i++)
		value = value << 8 | in->at[in->big_endian ? i : in->unit - 1 - i];
	in->at += in->unit;
	return value;
}

static uint32_t read_wide(struct source *in)
{
	uint32_t point = read_unit(in);

	if (point >= 0xd800 && point < 0xdc00) {
		struct source ahead = *in;
		uint32_t low = read_unit(&ahead);

		if (low >= 0xdc00 && low <= 0xdfff) {
			*in = ahead;
			return 0x10000 + ((point - 0xd800) << 10) + (low - 0xdc00);
		}
	}
	return point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff) ? REPLACEMENT : point;
}

/* UTF-8, with any byte that is not taken as Windows-1252, of which Latin-1 is a part. */
static uint32_t read_narrow(struct source *in)
{
	static const uint16_t windows[32] = {
		0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021,
		0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd,
		0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
		0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178,
	};
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	uint32_t first = *in->at++;

	if (first < 0x80)
		return first;
	if (first < 0xa0)
		return windows[first - 0x80];
	if (first < 0xc2 || first > 0xf4)
		return first;

	size_t more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
	uint32_t point = first & (0x3f >> more);

	for (size_t i = 0; i < more; i++) {
		if (in->at + i == in->end || (in->at[i] & 0xc0) != 0x80)
			return first;
		point = point << 6 | (in->at[i] & 0x3f);
	}
	if (point < smallest[more] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return first;
	in->at += more;
	return point;
}

/* The character that the writer meant. */
static uint32_t plain(uint32_t point)
{
	static const struct {
		uint32_t first, last, meant;
	} lookalikes[] = {
		{ '\v', '\f', ' ' },         { 0x1a, 0x1a, DROPPED },
		{ 0xa0, 0xa0, ' ' },         { 0xad, 0xad, DROPPED },
		{ 0x2000, 0x200a, ' ' },     { 0x200b, 0x200b, DROPPED },
		{ 0x200e, 0x200f, DROPPED }, { 0x2010, 0x2011, '-' },
		{ 0x2018, 0x201b, '\'' },    { 0x201c, 0x201f, '"' },
		{ 0x2028, 0x2029, '\n' },    { 0x202f, 0x202f, ' ' },
		{ 0x205f, 0x205f, ' ' },     { 0x2060, 0x2060, DROPPED },
		{ 0x2212, 0x2212, '-' },     { 0x3000, 0x3000, ' ' },
		{ 0xfeff, 0xfeff, DROPPED },
	};

	if (point >= ' ' && point < 0x80)
		return point;
	for (size_t i = 0; i < COUNT_OF(lookalikes) && point >= lookalikes[i].first; i++)
		if (point <= lookalikes[i].last)
			return lookalikes[i].meant;
	return point;
}

static char *write_utf8(char *out, uint32_t point)
{
	static const unsigned char lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	*out++ = (char)(lead[more] | point >> 6 * more);
	while (more-- > 0)
		*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return out;
}

int ini_decode(const char *path, const char *bytes, size_t size, char **ret, struct error *err)
{
	struct source in = { (const unsigned char *)bytes, (const unsigned char *)bytes + size, 1 };
	AUTO_FREE char *text = malloc(3 * size + 1);
	struct place at = { path, 1 };
	size_t returns = 0;
	char *out = text;

	if (!text)
		return error_oom(err);
	detect_encoding(&in);
	while (in.at < in.end) {
		uint32_t point = plain(in.unit == 1 ? read_narrow(&in) : read_wide(&in));

		if (point == '\r')
			returns++;
		if (point == '\r' || point == DROPPED)
			continue;
		/* A file converted twice has CR CR LF, which is still one line break. */
		for (returns = point == '\n' ? 0 : returns; returns > 0; returns--, at.line++)
			*out++ = '\n';
		if (point == 0)
			return place_error(&at, err,
					   "the file is damaged or is not text; save it as UTF-8");
		at.line += point == '\n';
		out = write_utf8(out, point);
	}
	*out = '\0';
	*ret = TAKE(text);
	return 0;
}
