/* SPDX-License-Identifier: Apache-2.0 */
/* `status`: the table, --watch and --check. */
#include "cli/commands.h"
#include "cli/reports/changes.h"
#include "cli/signals.h"
#include "cli/text/format.h"
#include "cli/text/table.h"
#include "util/clock.h"

#define WATCH_MS 1000
#define DISABLED "fpgalease is disabled on this node"
#define HOW_TO_ENABLE "set enabled = true in node-resource.ini"

static struct words age_of(const struct fpgalease_result *item)
{
	int64_t since_ms;

	if (!parse_time(text_or(item, "since", ""), &since_ms))
		return (struct words){ "-" };
	return format_age(clock_wall_ms() - since_ms);
}

static const struct fpgalease_result *lease_of(const struct fpgalease_result *status,
					       const struct fpgalease_result *board)
{
	FOR_EACH (lease, status, "leases")
		if (field_is(board, "container", text_or(lease, "container", "")))
			return lease;
	return NULL;
}

static bool out_of_service(const struct fpgalease_result *board)
{
	return !field_is(board, "state", "free") && !field_is(board, "state", "leased") &&
	       !field_is(board, "state", "releasing");
}

static struct words state_of_lease(const struct fpgalease_result *lease)
{
	const struct fpgalease_result *progress = fpgalease_result_field(lease, "progress");
	double total = fpgalease_result_number(progress, "total");
	struct words words;

	TEXT_COPY(words.text, text_or(lease, "state", "?"));
	if (total > 0)
		TEXT_APPEND(words.text, " %d%%",
			    (int)(100 * fpgalease_result_number(progress, "done") / total));
	return words;
}

/* Fills the STATE column and returns its colour. A leased board shows what its lease is doing. */
static const char *describe_state(const struct fpgalease_result *board,
				  const struct fpgalease_result *lease, struct words *words)
{
	TEXT_COPY(words->text, text_or(board, "state", "?"));
	if (out_of_service(board))
		return field_is(board, "state", "drained") ? YELLOW : RED;
	if (!lease || !field_is(board, "state", "leased"))
		return field_is(board, "state", "free") ? GREEN : YELLOW;
	if (fpgalease_result_number(lease, "overdue")) {
		TEXT_COPY(words->text, "overdue");
		return RED;
	}
	if (field_is(lease, "state", "running"))
		return CYAN;
	*words = state_of_lease(lease);
	return YELLOW;
}

/* What is said beside a board: why it is out of service, or what load_ahead does with it. */
static const char *note_of(const struct fpgalease_result *board, char *text, size_t size)
{
	const struct fpgalease_result *ahead = fpgalease_result_field(board, "load_ahead");
	const char *ip = fpgalease_result_text(ahead, "ip");

	if (!ahead)
		return fpgalease_result_text(board, "reason");
	text_format(text, size, "process %.0f is %s %s ahead of demand",
		    fpgalease_result_number(ahead, "pid"), ip ? "loading" : "scrubbing",
		    ip ?: "it");
	return text;
}

static struct words time_left_of(const struct fpgalease_result *lease)
{
	if (!fpgalease_result_field(lease, "time_left_s"))
		return (struct words){ "-" };
	return format_age(fpgalease_result_number(lease, "time_left_s") * 1000);
}

static bool has_time_limits(const struct fpgalease_result *status)
{
	FOR_EACH (lease, status, "leases")
		if (fpgalease_result_field(lease, "time_left_s"))
			return true;
	return false;
}

static int print_boards(struct call *call, const struct fpgalease_result *status, size_t width)
{
	struct table table = { { { "BOARD", .keep = 20 },
				 { "TYPE" },
				 { "STATE", .coloured = true, .keep = 16 },
				 { "IP" },
				 { "LEASE", .keep = 12 },
				 { "USER" },
				 { "FOR", .right = true },
				 { has_time_limits(status) ? "LEFT" : NULL, .right = true } } };

	FOR_EACH (board, status, "boards") {
		struct words state;
		char note[400];
		const char *colour = describe_state(board, lease_of(status, board), &state);
		const char *holder = fpgalease_result_text(board, "container");

		table_add(&table,
			  CELLS(text_or(board, "name", fpgalease_result_text(board, "id")),
				fpgalease_result_text(board, "type"), state.text,
				fpgalease_result_text(board, "ip"), holder,
				holder ? fpgalease_result_text(board, "user") : NULL,
				age_of(board).text, time_left_of(lease_of(status, board)).text),
			  colour, note_of(board, note, sizeof(note)));
	}
	return table_print(&table, call->out, width, &call->err);
}

static int print_waiters(struct call *call, const struct fpgalease_result *status, size_t width)
{
	struct table table = {
		{ { "WAITING" }, { "USER" }, { "REQUEST" }, { "FOR", .right = true } }
	};

	fputc('\n', call->out);
	FOR_EACH (waiter, status, "waiters")
		table_add(&table,
			  CELLS(fpgalease_result_text(waiter, "container"),
				fpgalease_result_text(waiter, "user"),
				fpgalease_result_text(waiter, "request"), age_of(waiter).text),
			  NULL, NULL);
	return table_print(&table, call->out, width, &call->err);
}

static void print_summary(FILE *out, const struct fpgalease_result *status, size_t width)
{
	char text[8192] = "";
	size_t boardless = 0;

	FOR_EACH (type, status, "types")
		TEXT_APPEND(text, "%s%s: %.0f of %.0f free.", *text ? " " : "",
			    text_or(type, "name", "?"), fpgalease_result_number(type, "free"),
			    fpgalease_result_number(type, "boards"));
	if (count_of(status, "withheld"))
		TEXT_APPEND(text, " %s found but not offered.",
			    format_count(count_of(status, "withheld"), "board").text);
	FOR_EACH (lease, status, "leases") {
		if (count_of(lease, "boards") == 0 && field_is(lease, "state", "fetching"))
			TEXT_APPEND(text, " %.40s is %s.", text_or(lease, "container", "?"),
				    state_of_lease(lease).text);
		else
			boardless += count_of(lease, "boards") == 0;
	}
	if (boardless)
		TEXT_APPEND(text, " %s without a board.", format_count(boardless, "lease").text);
	if (fpgalease_result_text(status, "disk_problem"))
		TEXT_APPEND(text, " Requests fail, since %s.", text_or(status, "disk_problem", ""));
	text_make_printable(text);
	if (*text)
		print_wrapped(out, text + (*text == ' '), 0, width);
}

static int print_status(struct call *call, const struct fpgalease_result *status)
{
	size_t width = terminal_width(STDOUT_FILENO);

	if (count_of(status, "boards")) {
		if (print_boards(call, status, width) < 0 ||
		    (count_of(status, "waiters") && print_waiters(call, status, width) < 0))
			return -1;
		fputc('\n', call->out);
	}
	print_summary(call->out, status, width);
	if (!fpgalease_result_number(status, "enabled"))
		print_wrapped(call->out, DISABLED "; " HOW_TO_ENABLE ".", 0, width);
	else if (count_of(status, "boards") == 0)
		print_wrapped(call->out, "No boards; 'fpgalease doctor' looks for the reason.", 0,
			      width);
	return 0;
}

int show_bootstrap(struct call *call, const struct fpgalease_result *status)
{
	return print_status(call, status);
}

static void describe_shortfall(const struct fpgalease_result *status,
			       const struct fpgalease_result *type, char *text, size_t size)
{
	const char *separator = ": ";

	text_append(text, size, "%s%s has %.0f of %.0f boards usable", *text ? "; " : "",
		    text_or(type, "name", "?"), fpgalease_result_number(type, "usable"),
		    fpgalease_result_number(type, "boards"));
	FOR_EACH (board, status, "boards") {
		const char *reason = fpgalease_result_text(board, "reason");

		if (!field_is(board, "type", text_or(type, "name", "")) ||
		    !(out_of_service(board) || reason) || fpgalease_result_number(board, "failing"))
			continue;
		text_append(text, size, "%s%s is %s", separator, text_or(board, "id", "?"),
			    text_or(board, "state", "?"));
		if (reason)
			text_append(text, size, " (%.200s)", reason);
		separator = ", ";
	}
}

static int check(struct call *call, const struct fpgalease_result *status)
{
	char shortfall[sizeof(call->err.message)] = "";

	if (!fpgalease_result_number(status, "enabled") && count_of(status, "types"))
		return error_raise(&call->err, REASON_DISABLED, HOW_TO_ENABLE, DISABLED);
	TEXT_COPY(shortfall, fpgalease_result_text(status, "disk_problem"));
	FOR_EACH (board, status, "boards")
		if (fpgalease_result_number(board, "failing"))
			TEXT_APPEND(shortfall, "%s%s keeps failing (%.200s)",
				    *shortfall ? "; " : "", text_or(board, "id", "?"),
				    text_or(board, "reason", ""));
	FOR_EACH (type, status, "types")
		if (fpgalease_result_number(type, "usable") <
		    fpgalease_result_number(type, "boards"))
			describe_shortfall(status, type, shortfall, sizeof(shortfall));
	if (*shortfall)
		return error_raise(&call->err, REASON_UNHEALTHY, NULL, "%s", shortfall);
	print_line(call->out, "Every board on offer is usable.");
	return 0;
}

static int watch(struct call *call)
{
	bool on_screen = terminal_is_capable(STDOUT_FILENO);

	while (!signals_caught()) {
		AUTO_RESULT struct fpgalease_result *status = NULL;

		if (call_ask(call, "status", NULL, &status) < 0)
			return signals_caught() ? 0 : -1;
		/* Cleared and drawn in one write, so that it does not flicker. */
		fprintf(call->out, "%s%s\n\n", on_screen ? "\033[H\033[J" : "",
			format_time(clock_wall_ms(), "%F %T").text);
		if (print_status(call, status) < 0)
			return -1;
		if (!on_screen)
			fputc('\n', call->out);
		if (call_deliver(call) < 0)
			return -1;
		if (!signals_caught())
			clock_sleep_ms(WATCH_MS);
	}
	return 0;
}

int act_status(struct call *call)
{
	AUTO_RESULT struct fpgalease_result *status = NULL;
	const char *known = call_flag(call, "since");

	if (call_flag(call, "watch"))
		return watch(call);
	if ((known ? changes_await(call, known, &status)
		   : call_ask(call, "status", NULL, &status)) < 0 ||
	    call_answer(call, status) < 0)
		return -1;
	return call_flag(call, "check") ? check(call, status) : print_status(call, status);
}
