/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/text/format.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"

struct words format_duration(double ms)
{
	struct words words;

	if (ms >= MINUTE_MS)
		return format_age(ms);
	if (ms >= 999.5)
		TEXT_FORMAT(words.text, "%.1fs", ms / 1000);
	else
		TEXT_FORMAT(words.text, "%.*fms", ms < 9.95, ms);
	return words;
}

struct words format_size(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct words words;
	size_t unit = 0;

	for (; bytes >= 1023.95 && unit + 1 < COUNT_OF(units); unit++)
		bytes /= 1024;
	TEXT_FORMAT(words.text, "%.*f %s", unit > 0, bytes, units[unit]);
	return words;
}

struct words format_count(size_t count, const char *noun)
{
	struct words words;

	TEXT_FORMAT(words.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
	return words;
}

struct words format_time(int64_t time_ms, const char *format)
{
	time_t seconds = time_ms / 1000;
	struct words words;
	struct tm tm;

	if (!localtime_r(&seconds, &tm) || !strftime(words.text, sizeof(words.text), format, &tm))
		TEXT_COPY(words.text, "?");
	return words;
}

/* Each take_ function returns the rest of the text, or NULL if it does not start as it should. */
static const char *take_date(const char *text, struct tm *tm)
{
	const char *rest = strptime(text, "%F", tm);
	struct tm normal = *tm;
	char written[16];

	/* strptime() also takes 30 February, and takes 25-03-01 for a day in the year 25. */
	timegm(&normal);
	strftime(written, sizeof(written), "%04Y-%m-%d", &normal);
	return text_starts_with(text, written) ? rest : NULL;
}

static const char *take_time_of_day(const char *text, struct tm *tm, int64_t *ms)
{
	const char *rest = strchr("Tt ", *text) ? strptime(text + 1, "%T", tm) : NULL;
	char fraction[sizeof(".123")];

	if (!rest || *rest != '.')
		return rest;

	int length = 1 + (int)strspn(rest + 1, DIGITS);

	TEXT_FORMAT(fraction, "%.*s", length, rest);
	return text_to_milliseconds(fraction, ms) ? rest + length : NULL;
}

bool parse_time(const char *text, int64_t *ret)
{
	struct tm tm = { .tm_isdst = -1 }, zone = { 0 };
	const char *rest = take_date(text, &tm);
	int64_t ms = 0;

	if (rest && *rest)
		rest = take_time_of_day(rest, &tm, &ms);

	bool local = rest && !*rest;

	if (rest && *rest)
		rest = *rest == 'z' ? rest + 1 : strptime(rest, "%z", &zone);
	if (!rest || *rest)
		return false;
	*ret = ((int64_t)(local ? mktime(&tm) : timegm(&tm)) - zone.tm_gmtoff) * 1000 + ms;
	return true;
}

bool parse_time_or_age(const char *text, int64_t now_ms, int64_t *ret)
{
	int64_t age_ms, time_ms;

	if (duration_parse(text, &age_ms))
		time_ms = now_ms - age_ms;
	else if (!parse_time(text, &time_ms))
		return false;
	*ret = time_ms > 0 ? time_ms : 0;
	return true;
}
