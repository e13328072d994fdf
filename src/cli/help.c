/* SPDX-License-Identifier: Apache-2.0 */
/* --help, from the table of commands. */
#include "cli/arguments.h"
#include "cli/text/table.h"
#include "util/text.h"

#include <string.h>

#define HELP_COLUMN 27

static void print_entry(FILE *out, const char *term, const char *help, int column)
{
	fprintf(out, "  %-*s", column - 2, term);
	print_wrapped(out, help, column, PLAIN_WIDTH);
}

static void print_flag(FILE *out, const struct flag *flag)
{
	char term[64], help[64];

	TEXT_FORMAT(term, "--%s %s", flag->alias ?: flag->name, flag->value ?: "");
	print_entry(out, term, flag->help, HELP_COLUMN);
	if (flag->alias) {
		TEXT_FORMAT(term, "--%s %s", flag->name, flag->value ?: "");
		TEXT_FORMAT(help, "The same as --%s.", flag->alias);
		print_entry(out, term, help, HELP_COLUMN);
	}
}

static void print_command(FILE *out, const struct command *command)
{
	int column =
		fprintf(out, "Usage: fpgalease %s%s", command->name, command->synopsis ? " " : "");

	print_wrapped(out, command->synopsis ?: "", column, PLAIN_WIDTH);
	fprintf(out, "\n%s.\n", command->summary);
	if (command->details) {
		fputc('\n', out);
		print_wrapped(out, command->details, 0, PLAIN_WIDTH);
	}
	if (command->flags)
		fputs("\nFlags:\n", out);
	for (const struct flag *const *flag = command->flags; flag && *flag; flag++)
		print_flag(out, *flag);
}

static void print_commands(FILE *out, const char *group)
{
	const char *section = "";

	fprintf(out, "Usage: fpgalease [--config FILE] [--json] %s%sCOMMAND ...\n\n", group ?: "",
		group ? " " : "");
	fputs("Leases this node's FPGA boards to people and jobs: picks boards, loads the\n"
	      "requested bitstream (the IP) on them, and closes every other board to the job.\n",
	      out);
	for (const struct command *command = commands; command->name; command++) {
		if (group && !command_in_group(command, group))
			continue;
		if (!text_equal(command->section, section))
			fprintf(out, "\n%s:\n", command->section);
		section = command->section;
		print_entry(out, command->name, command->summary, 17);
	}
}

void help_print(FILE *out, const struct arguments *arguments)
{
	if (arguments->command)
		print_command(out, arguments->command);
	else
		print_commands(out, arguments->group);
	fputs("\nWith any command:\n", out);
	for (const struct flag *flag = global_flags; flag->name; flag++)
		print_flag(out, flag);
	if (!arguments->command)
		fputs("\nSee 'fpgalease COMMAND --help' and fpgalease(1).\n", out);
}
