/* SPDX-License-Identifier: Apache-2.0 */
/* Gives the same text to each of the plugin's parsers. */
#include "slurm/gres.h"
#include "slurm/ip_choice.h"
#include "slurm/job_cgroup.h"
#include "support/fuzz.h"

#include <string.h>

/* Types and IPs go into a request, where anything but an id could ask for more boards. */
static void require_id_or_nothing(const char *text)
{
	if (*text && !text_is_id(text))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	char ip[IP_SIZE], path[PATH_MAX];
	struct gres gres;
	struct error err;

	if (!text)
		return 0;
	if (gres_parse(text, &gres, &err) == 0) {
		for (size_t i = 0; i < gres.count; i++) {
			require_id_or_nothing(gres.items[i].type);
			if (gres.items[i].count == 0)
				abort();
		}
	}
	if (ip_choice_check(text, &err) == 0) {
		ip_choice_find(text, "MCP", ip);

		char *pin = strstr(ip, IP_PIN);

		if (pin) {
			require_id_or_nothing(pin + strlen(IP_PIN));
			*pin = '\0';
		}
		require_id_or_nothing(ip);
	}
	if (TEXT_COPY(path, text) && job_cgroup_cut(path, 7) && (path[0] != '/' || !path[1]))
		abort();
	return 0;
}
