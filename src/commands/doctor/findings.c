/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/doctor/doctor.h"

#include <stdarg.h>
#include <string.h>

#define USE_SUDO "run sudo fpgalease doctor"

void doctor_say(struct doctor *doctor, enum level level, const char *format, ...)
{
	int saved = errno;
	struct finding *finding = APPEND(doctor->items, doctor->count);
	va_list arguments;

	if (!finding) {
		doctor->out_of_memory = true;
		return;
	}
	finding->level = level;
	finding->check = doctor->check;
	errno = saved;
	va_start(arguments, format);
	vsnprintf(finding->message, sizeof(finding->message), format, arguments);
	va_end(arguments);
}

void doctor_advise(struct doctor *doctor, const char *format, ...)
{
	va_list arguments;

	if (doctor->out_of_memory)
		return;

	struct finding *finding = &doctor->items[doctor->count - 1];

	va_start(arguments, format);
	vsnprintf(finding->remedy, sizeof(finding->remedy), format, arguments);
	va_end(arguments);
}

void doctor_relay(struct doctor *doctor, enum level level, const struct error *err,
		  const char *remedy)
{
	const char *message = err->message;
	int length = error_cause_length(err);

	if (!doctor->root && err->errno_value == EACCES) {
		doctor_say(doctor, LEVEL_WARNING, "left out without root: %.*s", length, message);
		doctor_advise(doctor, USE_SUDO);
		return;
	}
	doctor_say(doctor, level, "%.*s", length, message);
	doctor_advise(doctor, "%s", *err->remedy ? err->remedy : remedy);
}

bool doctor_lacks_root(struct doctor *doctor, const char *what)
{
	if (doctor->root)
		return false;
	doctor_say(doctor, LEVEL_WARNING, "left out without root: %s", what);
	doctor_advise(doctor, USE_SUDO);
	return true;
}

enum level doctor_worst(const struct doctor *doctor, size_t first)
{
	enum level worst = LEVEL_OK;

	for (size_t i = first; i < doctor->count; i++)
		if (doctor->items[i].level > worst)
			worst = doctor->items[i].level;
	return worst;
}

void cut_to_existing(char *path)
{
	while (path[1] && access(path, F_OK) < 0) {
		char *slash = strrchr(path, '/');

		slash[slash == path] = '\0';
	}
}
