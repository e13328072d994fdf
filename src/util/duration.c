/* SPDX-License-Identifier: Apache-2.0 */
#include "util/duration.h"

#include <string.h>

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

bool duration_parse(const char *text, int64_t *ret_ms)
{
	static const char units[] = "wdhms";
	static const int64_t unit_s[] = { 7 * DAY_MS / 1000, DAY_MS / 1000, 3600, 60, 1 };
	const char *smaller = units;
	int64_t total_ms = 0, thousandths;
	char number[10];

	do {
		size_t length = strspn(text, "0123456789.");
		const char *unit = text[length] ? strchr(smaller, text[length]) : NULL;

		if (!unit || !TEXT_FORMAT(number, "%.*s", (int)length, text) ||
		    !text_to_milliseconds(number, &thousandths))
			return false;
		total_ms += thousandths * unit_s[unit - units];
		smaller = unit + 1;
		text += length + 1;
	} while (*text);
	*ret_ms = total_ms;
	return true;
}

bool duration_parse_or_seconds(const char *text, int64_t *ret_ms)
{
	return duration_parse(text, ret_ms) || text_to_milliseconds(text, ret_ms);
}
