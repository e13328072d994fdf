/* SPDX-License-Identifier: Apache-2.0 */
#include "common/settings.h"

#include "common/words.h"

#include <inttypes.h>
#include <string.h>

int setting_number(const struct fpgalease_host *host, const char *key, uint64_t min, uint64_t max,
		   uint64_t *value)
{
	const char *text = host->setting(host, key);
	uint64_t number;

	if (!text)
		return FPGALEASE_PLUGIN_OK;
	if (!string_to_number(text, &number) || number < min || number > max)
		return host->bad_setting(host, key,
					 "\"%s\" will not do; write a whole number from %" PRIu64
					 " to %" PRIu64,
					 text, min, max);
	*value = number;
	return FPGALEASE_PLUGIN_OK;
}

int setting_path(const struct fpgalease_host *host, const char *key, const char **value)
{
	const char *text = host->setting(host, key);

	if (!text)
		return FPGALEASE_PLUGIN_OK;
	if (text[0] != '/')
		return host->bad_setting(
			host, key, "\"%s\" is not an absolute path; start it with a slash", text);
	*value = text;
	return FPGALEASE_PLUGIN_OK;
}

int setting_choice(const struct fpgalease_host *host, const char *key, const char *const choices[],
		   int *value)
{
	const char *text = host->setting(host, key);
	char known[256] = "";

	if (!text)
		return FPGALEASE_PLUGIN_OK;
	for (int i = 0; choices[i]; i++) {
		size_t used = strlen(known);

		if (strcasecmp(text, choices[i]) == 0) {
			*value = i;
			return FPGALEASE_PLUGIN_OK;
		}
		string_format(known + used, sizeof(known) - used, "%s%s", i ? ", " : "",
			      choices[i]);
	}
	return host->bad_setting(host, key, "\"%s\" is unknown; write one of %s", text, known);
}

int setting_roots(const struct fpgalease_host *host, struct roots *ret)
{
	*ret = (struct roots){ .sysfs = "/sys", .dev = "/dev" };

	int status = setting_path(host, "sysfs_root", &ret->sysfs);
	return status ? status : setting_path(host, "dev_root", &ret->dev);
}
