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
	err->rule[0] = err->redacted[0] = '\0';
	err->blameless = false;
	errno = saved;
}

static void put_before(const char *context, char *text, size_t size)
{
	char whole[sizeof(((struct error *)0)->message)];

	TEXT_FORMAT(whole, "%s: %s", context, text);
	text_copy(text, size, whole);
	text_make_printable(text);
}

void error_fill_prefix(struct error *err, const char *format, ...)
{
	char context[sizeof(err->message)];
	int saved = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context, sizeof(context), format, arguments);
	va_end(arguments);
	put_before(context, err->message, sizeof(err->message));
	if (*err->redacted)
		put_before(context, err->redacted, sizeof(err->redacted));
	errno = saved;
}
