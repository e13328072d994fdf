/* SPDX-License-Identifier: Apache-2.0 */
#include "config/place.h"

#include "util/text.h"

#include <stdarg.h>
#include <string.h>

#define SHOWN_LENGTH 100

void place_fill_error(const struct place *at, struct error *err, const char *remedy,
		      const char *format, ...)
{
	char message[sizeof(err->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	error_record(err, REASON_SETTING, remedy, "%s:%u: %s%s%s", at->path, at->line,
		     at->key ? at->key : "", at->key ? ": " : "", message);
}

struct shown place_show(const char *value)
{
	const char *colon = strchr(value, ':');
	struct shown shown = { "the address" };

	if (!colon || !(strstr(colon, "://") || strchr(colon, '@')))
		TEXT_FORMAT(shown.text, "\"%.*s%s\"", SHOWN_LENGTH, value,
			    strlen(value) > SHOWN_LENGTH ? "..." : "");
	return shown;
}
