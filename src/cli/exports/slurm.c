/* SPDX-License-Identifier: Apache-2.0 */
/* `export slurm-gres`: the lines of gres.conf. */
#include "cli/commands.h"
#include "cli/text/table.h"

int export_slurm_gres(struct call *call, const struct fpgalease_result *status)
{
	char gres[8192] = "";

	/* Boards that are out of service count too; Slurm drains the node until they are back. */
	FOR_EACH (type, status, "types") {
		double count = fpgalease_result_number(type, "boards");

		if (count > 0 && !TEXT_APPEND(gres, "%sfpga:%s:%.0f", *gres ? "," : "",
					      text_or(type, "name", ""), count))
			return error_raise(&call->err, REASON_NO_TYPE, "merge some",
					   "this node has too many types for Slurm");
	}
	/* CountOnly, because with File= Slurm would choose and fence boards by its own rules. */
	FOR_EACH (type, status, "types") {
		double count = fpgalease_result_number(type, "boards");

		if (count > 0)
			print_line(call->out, "Name=fpga Type=%s Count=%.0f Flags=CountOnly",
				   text_or(type, "name", ""), count);
	}
	if (*gres)
		print_line(call->out, "# In slurm.conf: GresTypes=fpga, and for this node Gres=%s",
			   gres);
	else
		print_line(call->out, "# This node offers no boards; see fpgalease status");
	return 0;
}
