/* SPDX-License-Identifier: Apache-2.0 */
/* Each line of the input is an argument. */
#include "cli/arguments.h"
#include "support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	CLEANUP(arguments_done) struct arguments arguments = { 0 };
	char *argv[64] = { 0 }, *rest = text;
	struct error err;

	for (size_t i = 0; rest && i + 1 < COUNT_OF(argv); i++)
		argv[i] = strsep(&rest, "\n");
	if (arguments_parse(argv, &arguments, &err) < 0) {
		if (err.code != FPGALEASE_USAGE || strpbrk(err.message, "\033\r"))
			abort();
	} else if (!arguments.help && !arguments.version) {
		if (!arguments.command || (arguments.program && !arguments.command->executes))
			abort();
	}
	return 0;
}
