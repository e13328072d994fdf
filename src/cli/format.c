/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/format.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"

struct words format_age(int64_t ms)
{
	long long seconds = ms > 0 ? ms / 1000 : 0, minutes = seconds / 60, hours = minutes / 60;
	struct words words;

	if (hours >= 24)
		TEXT_FORMAT(words.text, "%lldd%02lldh", hours / 24, hours % 24);
	else if (hours)
		TEXT_FORMAT(words.text, "%lldh%02lldm", hours, minutes % 60);
	else
		TEXT_FORMAT(words.text, "%lld%c", minutes ?: seconds, minutes ? 'm' : 's');
	return words;
}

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

struct words format_rfc3339(int64_t time_ms)
{
	time_t seconds = time_ms / 1000;
	struct words words = { "" };
	struct tm tm;

	if (gmtime_r(&seconds, &tm))
		TEXT_FORMAT(words.text, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", tm.tm_year + 1900,
			    tm.tm_mon + 1, tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec,
			    (int)(time_ms % 1000));
	return words;
}

static bool take_one_of(const char **text, const char *characters)
{
	bool found = **text && strchr(characters, **text);

	*text += found;
	return found;
}

static bool take_digits(const char **text, size_t count, int max, int *ret)
{
	if (strspn(*text, DIGITS) < count)
		return false;
	for (*ret = 0; count--; (*text)++)
		*ret = *ret * 10 + (**text - '0');
	return *ret <= max;
}

static bool take_date(const char **text, struct tm *tm)
{
	if (!take_digits(text, 4, 9999, &tm->tm_year) || !take_one_of(text, "-") ||
	    !take_digits(text, 2, 12, &tm->tm_mon) || !take_one_of(text, "-") ||
	    !take_digits(text, 2, 31, &tm->tm_mday) || tm->tm_mon == 0)
		return false;
	tm->tm_year -= 1900;
	tm->tm_mon--;

	/* timegm() would turn 30 February into a day of March. */
	struct tm normal = *tm;

	timegm(&normal);
	return normal.tm_mday == tm->tm_mday;
}

static bool take_time_of_day(const char **text, struct tm *tm, int *ms)
{
	if (!take_digits(text, 2, 23, &tm->tm_hour) || !take_one_of(text, ":") ||
	    !take_digits(text, 2, 59, &tm->tm_min))
		return false;
	if (!take_one_of(text, ":"))
		return true;
	if (!take_digits(text, 2, 60, &tm->tm_sec))
		return false;
	if (!take_one_of(text, ".,"))
		return true;

	size_t digits = strspn(*text, DIGITS);

	for (size_t i = 0; i < 3; i++)
		*ms = *ms * 10 + (i < digits ? (*text)[i] - '0' : 0);
	*text += digits;
	return digits > 0;
}

static bool take_zone(const char **text, int *seconds_east)
{
	int sign = **text == '-' ? -1 : 1, hours, minutes;

	if (take_one_of(text, "Zz"))
		return true;
	if (!take_one_of(text, "+-") || !take_digits(text, 2, 23, &hours))
		return false;
	take_one_of(text, ":");
	if (!take_digits(text, 2, 59, &minutes))
		return false;
	*seconds_east = sign * (hours * 3600 + minutes * 60);
	return true;
}

bool parse_time(const char *text, int64_t *ret)
{
	struct tm tm = { .tm_isdst = -1 };
	int ms = 0, seconds_east = 0;

	if (!take_date(&text, &tm) ||
	    (*text && !(take_one_of(&text, "Tt ") && take_time_of_day(&text, &tm, &ms))))
		return false;

	bool local = !*text;

	if (!local && (!take_zone(&text, &seconds_east) || *text))
		return false;
	*ret = ((int64_t)(local ? mktime(&tm) : timegm(&tm)) - seconds_east) * 1000 + ms;
	return true;
}

static bool parse_age(const char *text, int64_t *ret)
{
	static const char units[] = "smhdw";
	static const int64_t unit_ms[] = { 1000, MINUTE_MS, HOUR_MS, DAY_MS, 7 * DAY_MS };
	int parts = 0;

	for (*ret = 0; *text && parts < 5; parts++) {
		size_t digits = strspn(text, DIGITS);
		const char *unit = text[digits] ? strchr(units, text[digits]) : NULL;
		int count;

		if (!unit || digits < 1 || digits > 9 ||
		    !take_digits(&text, digits, INT32_MAX, &count))
			return false;
		*ret += count * unit_ms[unit - units];
		text++;
	}
	return parts > 0 && !*text;
}

bool parse_time_or_age(const char *text, int64_t now_ms, int64_t *ret)
{
	int64_t age_ms, time_ms;

	if (parse_age(text, &age_ms))
		time_ms = now_ms - age_ms;
	else if (!parse_time(text, &time_ms))
		return false;
	*ret = time_ms > 0 ? time_ms : 0;
	return true;
}
