/* SPDX-License-Identifier: Apache-2.0 */
/* Times and sizes, as people read and write them. Times are milliseconds since the epoch. */
#pragma once

#include "util/duration.h"

/* "0.4ms", "250ms", "3.2s", and from a minute on as an age. */
struct words format_duration(double ms);
/* "512 B", "1.5 MiB" */
struct words format_size(double bytes);
/* "1 board", "2 boards" */
struct words format_count(size_t count, const char *noun);
/* In local time, by strftime(). */
struct words format_time(int64_t time_ms, const char *format);

/* An RFC 3339 time, or a date, which means its start. Without a zone, it is in local time. */
bool parse_time(const char *text, int64_t *ret);
/*
 * Also takes an age such as "2h" or "1h30m", counted back from `now_ms`. Never gives less than 0.
 */
bool parse_time_or_age(const char *text, int64_t now_ms, int64_t *ret);
