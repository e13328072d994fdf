/* SPDX-License-Identifier: Apache-2.0 */
/* Any bytes give a configuration or an error with a line, and ASCII gives the same as UTF-16. */
#include "support/fuzz.h"

#include "describe.h"

#include <string.h>

static char *outcome(const char *bytes, size_t size)
{
	struct config *config;
	struct error err;

	if (config_parse("/etc/node.ini", bytes, size, &config, &err) < 0) {
		if (err.code != FPGALEASE_CONFIG || !text_starts_with(err.message, "/etc/node.ini"))
			abort();
		return strdup(err.message);
	}
	for (size_t i = 0; i < config->type_count; i++) {
		if (config->types[i].plugin_path[0] != '/')
			abort();
		config_check_settings(config, &config->types[i],
				      (const char *[]){ "program", NULL }, &err);
	}

	char *description = describe(config);

	config_free(config);
	return description;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *narrow_outcome = outcome((const char *)data, size);
	AUTO_FREE char *wide = calloc(size + 1, 2);

	if (!wide || 2 * (size + 1) > CONFIG_MAX_FILE_SIZE)
		return 0;
	wide[0] = '\xff';
	wide[1] = '\xfe';
	for (size_t i = 0; i < size; i++) {
		if (data[i] == 0 || data[i] >= 0x80)
			return 0;
		wide[2 * (i + 1)] = (char)data[i];
	}

	AUTO_FREE char *wide_outcome = outcome(wide, 2 * (size + 1));

	if (!text_equal(narrow_outcome, wide_outcome))
		abort();
	return 0;
}
