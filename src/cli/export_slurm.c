/* SPDX-License-Identifier: Apache-2.0 */
/* `export slurm-gres`: the lines of gres.conf. */
#include "cli/commands.h"
#include "cli/table.h"

int export_slurm_gres(struct call *call, const struct fpgalease_result *status)
{
	char gres[8192] = "";

	/* Slurm only counts. Given File=, it would choose boards and fence them by its own rules.
	 */
	FOR_EACH (type, status, "types") {
		const char *name = text_or(type, "name", "");
		double count = fpgalease_result_number(type, "boards");

		if (count == 0)
			continue;
		print_line(call->out, "Name=fpga Type=%s Count=%.0f Flags=CountOnly", name, count);
		TEXT_APPEND(gres, "%sfpga:%s:%.0f", *gres ? "," : "", name, count);
	}
	if (*gres)
		print_line(call->out, "# In slurm.conf: GresTypes=fpga, and for this node Gres=%s",
			   gres);
	return 0;
}
