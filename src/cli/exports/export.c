/* SPDX-License-Identifier: Apache-2.0 */
/* `export`: picks the format. Each has a file of its own. */
#include "cli/commands.h"

static const struct format {
	const char *name;
	int (*print)(struct call *call, const struct fpgalease_result *status);
} formats[] = {
	{ "cdi", export_cdi },
	{ "slurm-gres", export_slurm_gres },
	{ "yarn-attributes", export_yarn_attributes },
	{ "yarn-resources", export_yarn_resources },
};

int act_export(struct call *call)
{
	AUTO_RESULT struct fpgalease_result *status = NULL;
	const char *name = call_flag(call, "format");
	char known[128] = "";

	if (call_flag(call, "per-type") && !text_equal(name, "yarn-resources"))
		return error_raise(&call->err, REASON_ARGUMENT, "leave it out",
				   "--per-type is for yarn-resources alone");
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (text_equal(formats[i].name, name))
			return call_ask(call, "status", NULL, &status) < 0
				       ? -1
				       : formats[i].print(call, status);
		TEXT_APPEND(known, "%s%s", i ? ", " : "", formats[i].name);
	}
	return error_raise(&call->err, REASON_ARGUMENT, REMEDY("use one of %s", known),
			   "there is no format '%.100s'", name);
}
