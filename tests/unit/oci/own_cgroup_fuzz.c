/* SPDX-License-Identifier: Apache-2.0 */
/* The input is /proc/PID/cgroup. A '*' stands for a long run of a name that a tenant chose. */
#include "support/fuzz.h"
#include "util/process.h"
#include "util/text.h"

#include <assert.h>
#include <string.h>

#define RUN 1055
#define MAX_TEXT 32768

/* Whether a whole line reads NUMBER:CONTROLLERS:PATH, with that path and controller. */
static bool has_line(const char *text, const char *controller, const char *path)
{
	AUTO_FREE char *copy = strdup(text);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		char *controllers = strsep(&line, ":");

		while (text_equal(line, path) && controllers)
			if (text_equal(strsep(&controllers, ","), controller))
				return true;
	}
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const controllers[] = { "", "devices" };
	static char text[MAX_TEXT + RUN + 1];
	char path[PATH_MAX];
	size_t used = 0;

	for (size_t i = 0; i < size && data[i] && used < MAX_TEXT; i++) {
		size_t count = data[i] == '*' ? RUN : 1;

		memset(text + used, data[i], count);
		used += count;
	}
	text[used] = '\0';
	for (size_t i = 0; used && i < COUNT_OF(controllers); i++) {
		AUTO_FCLOSE FILE *file = fmemopen(text, used, "r");

		if (process_cgroup_parse(file, controllers[i], path) == 0)
			assert(*path == '/' && has_line(text, controllers[i], path));
	}
	return 0;
}
