/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's files, in which tenants choose the names: mountinfo, cgroup and devices.list. */
#include "cgroup/hierarchy.h"
#include "fence/wildcard.h"
#include "support/fuzz.h"
#include "util/process.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	AUTO_FCLOSE FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
	AUTO_RULES struct rule_list rules = { 0 };
	struct hierarchy hierarchy = { CGROUP_V2, "/m", "/" };
	char name[PATH_MAX], path[CGROUP_PATH_SIZE];
	struct error err;

	if (!text || !file)
		return 0;
	rule_list_parse(text, &rules);
	hierarchy_choose(file, NULL, CGROUP_AUTO, &hierarchy, &err);
	rewind(file);
	if (process_cgroup_parse(file, "", name) == 0 &&
	    hierarchy_place(&hierarchy, name, path, &err) == 0 && strstr(path, "/../"))
		abort();
	return 0;
}
