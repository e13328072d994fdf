/* SPDX-License-Identifier: Apache-2.0 */
/* `history --usage`: board-hours by user and by IP. */
#include "cli/reports/spans.h"
#include "cli/text/format.h"
#include "cli/text/table.h"

static void print_shares_as_csv(FILE *out, const struct fpgalease_result *usage, const char *list,
				const char *key)
{
	FOR_EACH (share, usage, list) {
		char hours[32];

		TEXT_FORMAT(hours, "%.6f", fpgalease_result_number(share, "board_hours"));
		print_csv(out, CELLS(key, fpgalease_result_text(share, key), hours), 3);
	}
}

static int print_shares(struct call *call, const struct fpgalease_result *usage, const char *list,
			const char *key, const char *title)
{
	struct table table = {
		{ { title }, { "BOARD-HOURS", .right = true }, { "SHARE", .right = true } }
	};
	double total = 0;

	FOR_EACH (share, usage, list)
		total += fpgalease_result_number(share, "board_hours");
	FOR_EACH (share, usage, list) {
		double own = fpgalease_result_number(share, "board_hours");
		char hours[32], part[16];

		TEXT_FORMAT(hours, "%.2f", own);
		TEXT_FORMAT(part, "%.0f%%", total > 0 ? 100 * own / total : 0);
		table_add(&table, CELLS(fpgalease_result_text(share, key), hours, part), NULL,
			  NULL);
	}
	fputc('\n', call->out);
	return table_print(&table, call->out, SIZE_MAX, &call->err);
}

int show_usage(struct call *call, const struct fpgalease_result *usage)
{
	bool any = count_of(usage, "users") > 0;

	if (call->arguments.json)
		return call_answer(call, usage);
	if (call_flag(call, "csv")) {
		print_csv(call->out, CELLS("by", "name", "board_hours"), 3);
		print_shares_as_csv(call->out, usage, "users", "user");
		print_shares_as_csv(call->out, usage, "ips", "ip");
		return 0;
	}
	print_line(call->out, "%s %s to %s", any ? "From" : "No board was leased from",
		   format_time(time_of(usage, "since"), "%F %T").text,
		   format_time(time_of(usage, "until"), "%F %T %Z").text);
	if (!any)
		return 0;
	if (print_shares(call, usage, "users", "user", "USER") < 0)
		return -1;
	return print_shares(call, usage, "ips", "ip", "IP");
}
