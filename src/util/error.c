/* SPDX-License-Identifier: Apache-2.0 */
#include "util/error.h"

#include "util/text.h"

#include <stdarg.h>
#include <string.h>

#define REASON_ROW(name, word, code, meaning) [REASON_##name] = { word, FPGALEASE_##code },

static const struct {
	const char *word;
	enum fpgalease_code code;
} reasons[REASON_COUNT] = { EACH_REASON(REASON_ROW) };

const char *reason_word(enum reason reason)
{
	return reasons[reason].word;
}

enum reason reason_of_word(const char *word)
{
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		if (text_equal(reasons[reason].word, word))
			return reason;
	return REASON_NONE;
}

const char *error_format_remedy(char *buffer, const char *format, ...)
{
	int saved = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer, sizeof(((struct error *)0)->remedy), format, arguments);
	va_end(arguments);
	errno = saved;
	return buffer;
}

void error_set_reason(struct error *err, enum reason reason)
{
	err->reason = reason;
	err->code = reasons[reason].code;
}

int error_cause_length(const struct error *err)
{
	return (int)(strlen(err->message) -
		     (*err->remedy ? strlen("; ") + strlen(err->remedy) : 0));
}

/* Where both do not fit it is the cause that is cut, so the message always ends in the remedy. */
static void compose(struct error *err, char *cause, const char *remedy)
{
	char printable[sizeof(err->remedy)];

	TEXT_COPY(printable, remedy);
	text_make_printable(printable);
	TEXT_COPY(err->remedy, printable);
	cause[strnlen(cause, sizeof(err->message) - sizeof("; ") - strlen(printable))] = '\0';
	text_make_printable(cause);
	TEXT_FORMAT(err->message, "%s%s%s", cause, *printable ? "; " : "", printable);
}

void error_set_remedy(struct error *err, const char *remedy)
{
	char cause[sizeof(err->message)];

	TEXT_FORMAT(cause, "%.*s", error_cause_length(err), err->message);
	compose(err, cause, remedy);
}

void error_redact(struct error *err)
{
	char cause[sizeof(err->message)];

	TEXT_COPY(cause, err->redacted);
	compose(err, cause, err->remedy);
}

void error_record(struct error *err, enum reason reason, const char *remedy, const char *cause, ...)
{
	struct error made = { .errno_value = errno };
	char text[sizeof(err->message)];
	va_list arguments;

	va_start(arguments, cause);
	vsnprintf(text, sizeof(text), cause, arguments);
	va_end(arguments);
	/* Whatever could not be written, this is the way out. */
	if (made.errno_value == EROFS && strstr(cause, "%m"))
		remedy = "mount it for writing; in a systemd unit, see ProtectSystem=, "
			 "ReadWritePaths= and ProtectControlGroups=";
	error_set_reason(&made, reason);
	compose(&made, text, remedy);
	*err = made;
	errno = made.errno_value;
}

void error_add_prefix(struct error *err, const char *format, ...)
{
	char context[sizeof(err->message)], text[sizeof(err->message)];
	int saved = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context, sizeof(context), format, arguments);
	va_end(arguments);
	TEXT_FORMAT(text, "%s: %.*s", context, error_cause_length(err), err->message);
	compose(err, text, err->remedy);
	if (*err->redacted) {
		TEXT_FORMAT(text, "%s: %s", context, err->redacted);
		TEXT_COPY(err->redacted, text);
		text_make_printable(err->redacted);
	}
	errno = saved;
}
