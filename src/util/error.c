/* SPDX-License-Identifier: Apache-2.0 */
#include "util/error.h"

#include "util/text.h"

#include <stdarg.h>
#include <string.h>

void error_fill(struct error *err, enum fpgalease_code code, const char *format, ...)
{
	char message[sizeof(err->message)];
	int saved = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	text_make_printable(message);
	TEXT_COPY(err->message, message);
	err->code = code;
	err->retry_after_s = 0;
	err->rule[0] = '\0';
	err->blameless = false;
	errno = saved;
}

void error_fill_prefix(struct error *err, const char *format, ...)
{
	char message[sizeof(err->message)];
	int saved = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	text_append(message, sizeof(message), ": %s", err->message);
	text_make_printable(message);
	TEXT_COPY(err->message, message);
	errno = saved;
}
