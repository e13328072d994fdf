/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A generator, which systemd runs at boot and at each reload. A guard is lost with its cgroup, and
 * systemd makes a unit's cgroup anew at each start. So this has every guarded unit run bootstrap.
 */
#include "config/config.h"
#include "util/result.h"
#include "util/text.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define UNIT_NAME_SIZE 256

/* Appends to the unit's drop-in. */
static bool add_to_unit(const char *dir, const char *unit, const char *text)
{
	char path[PATH_MAX];

	errno = ENAMETOOLONG;
	if (!TEXT_FORMAT(path, "%s/%s.d", dir, unit) ||
	    (mkdir(path, 0755) < 0 && errno != EEXIST) || !TEXT_APPEND(path, "/fpgalease.conf"))
		return false;

	FILE *file = fopen(path, "ae");
	bool written = file && fputs(text, file) >= 0;

	return file && fclose(file) == 0 && written;
}

/* Names the instance of fpgalease-guard@.service for a cgroup, as systemd-escape --path would. */
static bool name_guard_service(const char *cgroup, char name[UNIT_NAME_SIZE])
{
	bool absolute = *cgroup == '/';

	text_format(name, UNIT_NAME_SIZE, "fpgalease-guard@%s", absolute ? "" : "sys-fs-cgroup-");
	for (const char *at = cgroup + absolute; *at; at++) {
		if (isalnum((unsigned char)*at) || strchr(":_.", *at))
			text_append(name, UNIT_NAME_SIZE, "%c", *at);
		else if (*at != '/')
			text_append(name, UNIT_NAME_SIZE, "\\x%02x", (unsigned char)*at);
		else if (at[1] != '/')
			text_append(name, UNIT_NAME_SIZE, "-");
	}
	errno = ENAMETOOLONG;
	return text_append(name, UNIT_NAME_SIZE, ".service");
}

static bool guard_before_slice(const char *dir, const char *cgroup, const char *slice)
{
	char service[UNIT_NAME_SIZE], text[PATH_MAX];

	/* It never stops, and has the services of the early boot, which cannot wait for ours. */
	if (text_equal(slice, "system.slice"))
		return true;
	if (!name_guard_service(cgroup, service))
		return false;
	/* At boot the logins wait for fpgalease.service, so the rest of the boot need not wait. */
	if (text_equal(slice, LOGIN_CGROUP) &&
	    !add_to_unit(dir, service, "[Unit]\nConditionPathExists=!/run/nologin\n"))
		return false;
	TEXT_FORMAT(text, "[Unit]\nWants=%s\nAfter=%s\n", service, service);
	return add_to_unit(dir, slice, text);
}

static bool guard_at_start(const char *dir, const char *cgroup, const char *unit)
{
	const char *suffix = strrchr(unit, '.') ?: "";
	bool is_slice = text_equal(suffix, ".slice");
	char after[PATH_MAX];

	/* "+" runs it as root and outside the unit's sandbox. With "-", a failure is only logged.
	 */
	if (text_equal(suffix, ".service"))
		return add_to_unit(dir, unit,
				   "[Service]\nExecStartPre=-+\"" COMMAND_PATH "\" bootstrap\n");
	if (!is_slice && !text_equal(suffix, ".scope"))
		return true;
	/* A slice or a scope runs no commands, so it starts our service. */
	TEXT_FORMAT(after, "[Unit]\nAfter=%s\n", unit);
	return add_to_unit(dir, unit, "[Unit]\nWants=fpgalease.service\n") &&
	       add_to_unit(dir, "fpgalease.service", after) &&
	       (!is_slice || guard_before_slice(dir, cgroup, unit));
}

static int generate(const char *dir, const struct fpgalease_result *settings)
{
	FOR_EACH (guard, settings, "guard") {
		const char *written = fpgalease_result_text(guard, NULL);
		char cgroup[PATH_MAX];

		TEXT_COPY(cgroup, text_equal(written, "auto") ? LOGIN_CGROUP : written);
		for (size_t end = strlen(cgroup); end && cgroup[end - 1] == '/';)
			cgroup[--end] = '\0';

		const char *unit = basename(cgroup);

		if (!guard_at_start(dir, cgroup, unit)) {
			fprintf(stderr, "fpgalease: cannot write a drop-in for %s in %s: %m\n",
				unit, dir);
			return 1;
		}
	}
	return 0;
}

int main(int argc, char **argv)
{
	AUTO_RESULT struct fpgalease_result *settings = NULL;

	if (argc < 2) {
		fputs("fpgalease: give the directory for the drop-ins, as systemd does\n", stderr);
		return fpgalease_exit_status(FPGALEASE_USAGE);
	}

	struct fpgalease *handle = fpgalease_new(NULL);
	/* If the file cannot be read, there is no guard to keep, and fpgalease.service says why. */
	bool known =
		handle && fpgalease_command(handle, "settings", NULL, &settings) == FPGALEASE_OK;

	fpgalease_free(handle);
	return known ? generate(argv[1], settings) : 0;
}
