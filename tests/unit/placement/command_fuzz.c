/* SPDX-License-Identifier: Apache-2.0 */
/* The command lines of the plugin `command`. */
#include "support/fuzz.h"
#include "template.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const values[PLACEHOLDER_COUNT] = { "{ip}", "", "a 'b", "\"c\\" };
	char *text = strndup((const char *)data, size), problem[TEMPLATE_PROBLEM_SIZE] = "";
	struct command_template command;

	if (template_parse(text, &command, problem)) {
		const char **argv = template_fill(&command, values);

		/* No value may reach the tool's name. */
		if (strcmp(argv[0], command.words) != 0 || argv[command.count])
			abort();
		free(argv);
		free(command.words);
	} else if (!*problem) {
		abort();
	}
	free(text);
	return 0;
}
