/* SPDX-License-Identifier: Apache-2.0 */
#include "util/observer.h"

#include "util/text.h"

#include <stdarg.h>

void observer_log(const struct observer *observer, int priority, const char *format, ...)
{
	char message[1280];
	int saved = errno;
	va_list arguments;

	if (!observer || !observer->log)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	text_make_printable(message);
	observer->log(observer->data, priority, message);
	errno = saved;
}

void observer_progress(const struct observer *observer, const char *step, const char *subject,
		       uint64_t done, uint64_t total)
{
	if (observer && observer->progress)
		observer->progress(observer->data, step, subject, done, total);
}

bool observer_cancelled(const struct observer *observer)
{
	return observer && observer->cancelled && observer->cancelled(observer->data);
}
