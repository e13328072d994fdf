/* SPDX-License-Identifier: Apache-2.0 */
/* Where in the file something stands, and messages that say so. */
#pragma once

#include "util/error.h"

struct place {
	const char *path;
	unsigned int line;
	const char *key; /* or NULL */
};

void place_fill_error(const struct place *at, struct error *err, const char *remedy,
		      const char *format, ...) PRINTF_LIKE(4, 5);
#define place_error(at, err, ...) (place_fill_error(at, err, __VA_ARGS__), error_failed())

struct shown {
	char text[112];
};

/* A value for a message: quoted and cut short, or withheld if it may hold a password. */
struct shown place_show(const char *value);
#define SHOW(value) (place_show(value).text)
