/* SPDX-License-Identifier: Apache-2.0 */
/* `history --usage`: board-hours by user and by IP. */
#include "cli/reports/spans.h"
#include "cli/text/format.h"
#include "cli/text/table.h"

#define PLACES 6 /* decimals of an hour, which resolve 4 ms */

static double hours_of(const struct share *share)
{
	return (double)share->ms / HOUR_MS;
}

static void put_shares(struct builder *builder, const char *list_key, const char *name_key,
		       const struct shares *shares)
{
	json_object *list = put_list(builder, builder->root, list_key);

	EACH (share, *shares) {
		json_object *item = put_object(builder, list, NULL);

		put_text(builder, item, name_key, share->name);
		put_decimal(builder, item, "board_hours", hours_of(share), PLACES);
	}
}

static void print_shares_as_csv(FILE *out, const struct shares *shares, const char *key)
{
	for (size_t i = 0; i < shares->count; i++) {
		char hours[32];

		TEXT_FORMAT(hours, "%.*f", PLACES, hours_of(&shares->items[i]));
		print_csv(out, CELLS(key, shares->items[i].name, hours), 3);
	}
}

static int print_shares(struct call *call, const struct shares *shares, const char *title)
{
	struct table table = {
		{ { title }, { "BOARD-HOURS", .right = true }, { "SHARE", .right = true } }
	};
	double total = 0;

	for (size_t i = 0; i < shares->count; i++)
		total += hours_of(&shares->items[i]);
	for (size_t i = 0; i < shares->count; i++) {
		char hours[32], part[16];

		TEXT_FORMAT(hours, "%.2f", hours_of(&shares->items[i]));
		TEXT_FORMAT(part, "%.0f%%",
			    total > 0 ? 100 * hours_of(&shares->items[i]) / total : 0);
		table_add(&table, CELLS(shares->items[i].name, hours, part), NULL, NULL);
	}
	fputc('\n', call->out);
	return table_print(&table, call->out, SIZE_MAX, &call->err);
}

int show_usage(struct call *call, const struct spans *spans)
{
	CLEANUP(shares_done) struct shares users = { 0 };
	CLEANUP(shares_done) struct shares ips = { 0 };

	if (!spans_add_up(spans, true, &users) || !spans_add_up(spans, false, &ips))
		return error_oom(&call->err);
	if (call->arguments.json) {
		struct builder answer;
		json_object *root = builder_begin(&answer);

		put_text(&answer, root, "since", format_rfc3339(spans->since_ms).text);
		put_text(&answer, root, "until", format_rfc3339(spans->until_ms).text);
		put_shares(&answer, "users", "user", &users);
		put_shares(&answer, "ips", "ip", &ips);
		return call_answer_json(call, &answer);
	}
	if (call_flag(call, "csv")) {
		print_csv(call->out, CELLS("by", "name", "board_hours"), 3);
		print_shares_as_csv(call->out, &users, "user");
		print_shares_as_csv(call->out, &ips, "ip");
		return 0;
	}
	print_line(call->out, "%s %s to %s", users.count ? "From" : "No board was leased from",
		   format_time(spans->since_ms, "%F %T").text,
		   format_time(spans->until_ms, "%F %T %Z").text);
	if (users.count == 0)
		return 0;
	return print_shares(call, &users, "USER") < 0 ? -1 : print_shares(call, &ips, "IP");
}
