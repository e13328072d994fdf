/* SPDX-License-Identifier: Apache-2.0 */
/* Lengths of time, as people write and read them. */
#pragma once

#include "util/text.h"

#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

#define DURATION_RULE "a time with its unit, such as 90s, 10m, 1.5h, 1h30m or 2d"

/* A short text that is returned by value, so that a call can be an argument of printf(). */
struct words {
	char text[48];
};

/* "45s", "12m", "2h05m", "3d04h" */
struct words format_age(int64_t ms);
/* As DURATION_RULE says, or with w for weeks. Each unit comes once, and the larger first. */
bool duration_parse(const char *text, int64_t *ret_ms);
/* The same, or seconds with no unit. */
bool duration_parse_or_seconds(const char *text, int64_t *ret_ms);
