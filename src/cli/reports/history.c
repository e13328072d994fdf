/* SPDX-License-Identifier: Apache-2.0 */
/* `history`: its filters, and the list of events. */
#include "cli/commands.h"
#include "cli/reports/spans.h"
#include "cli/text/format.h"
#include "cli/text/table.h"
#include "util/clock.h"

#include <inttypes.h>

/* The latest time that the library takes. A later one, such as 9999-12-31, is lowered to it. */
#define LATEST_MS INT64_C(9999999999000)

struct period {
	int64_t since_ms, until_ms; /* -1 where none was given */
};

static int read_time(struct call *call, const char *flag, int64_t now_ms, int64_t *ret)
{
	const char *text = call_flag(call, flag);

	*ret = -1;
	if (!text || parse_time_or_age(text, now_ms, ret))
		return 0;
	return error_raise(&call->err, REASON_ARGUMENT,
			   "give an age such as 2h or 7d, a date such as 2025-03-01, or a time "
			   "such as 2025-03-01T14:30:00Z",
			   "--%s '%.100s' is not a time", flag, text);
}

static int read_period(struct call *call, struct period *period)
{
	int64_t now_ms = clock_wall_ms();

	if (read_time(call, "since", now_ms, &period->since_ms) < 0 ||
	    read_time(call, "until", now_ms, &period->until_ms) < 0)
		return -1;
	if (period->until_ms >= 0 && period->since_ms > period->until_ms)
		return error_raise(&call->err, REASON_ARGUMENT, "swap them",
				   "--since is later than --until");
	return 0;
}

static void add_time(struct fpgalease_request *request, const char *key, int64_t time_ms)
{
	char seconds[32];

	if (time_ms > LATEST_MS)
		time_ms = LATEST_MS;
	TEXT_FORMAT(seconds, "%" PRId64 ".%03d", time_ms / 1000, (int)(time_ms % 1000));
	if (time_ms >= 0)
		fpgalease_request_add(request, key, seconds);
}

static void print_events_as_csv(FILE *out, const struct fpgalease_result *history)
{
	static const char *const fields[] = { "time", "event", "container",   "board",
					      "user", "ip",    "duration_ms", "detail" };

	print_csv(out, fields, COUNT_OF(fields));
	FOR_EACH (event, history, "events") {
		const char *cells[COUNT_OF(fields)];
		char duration[32];

		TEXT_FORMAT(duration, "%.3f", fpgalease_result_number(event, "duration_ms"));
		for (size_t i = 0; i < COUNT_OF(fields); i++)
			cells[i] = fpgalease_result_field(event, fields[i])
					   ? text_or(event, fields[i], duration)
					   : NULL;
		print_csv(out, cells, COUNT_OF(cells));
	}
}

static int print_events(struct call *call, const struct fpgalease_result *history)
{
	struct table table = { { { "TIME" },
				 { "EVENT" },
				 { "CONTAINER" },
				 { "BOARD" },
				 { "USER" },
				 { "IP" },
				 { "TOOK", .right = true },
				 { "DETAIL" } } };

	if (count_of(history, "events") == 0) {
		print_line(call->out, "No events.");
		return 0;
	}
	FOR_EACH (event, history, "events") {
		struct words took = format_duration(fpgalease_result_number(event, "duration_ms"));
		int64_t time_ms = 0;

		parse_time(text_or(event, "time", ""), &time_ms);

		struct words when = format_time(time_ms, "%F %T");

		table_add(&table,
			  CELLS(when.text, fpgalease_result_text(event, "event"),
				fpgalease_result_text(event, "container"),
				fpgalease_result_text(event, "board"),
				fpgalease_result_text(event, "user"),
				fpgalease_result_text(event, "ip"),
				fpgalease_result_field(event, "duration_ms") ? took.text : NULL,
				text_or(event, "detail", "")),
			  NULL, NULL);
	}
	return table_print(&table, call->out, SIZE_MAX, &call->err);
}

static int list_events(struct call *call, const struct period *period)
{
	AUTO_RESULT struct fpgalease_result *history = NULL;

	add_time(call->request, "until", period->until_ms);
	if (call_ask(call, "history", call->request, &history) < 0)
		return -1;
	if (call->arguments.json)
		return call_answer(call, history);
	if (!call_flag(call, "csv"))
		return print_events(call, history);
	print_events_as_csv(call->out, history);
	return 0;
}

/*
 * A lease or load is recorded when it ends. One that ended after --until may have begun before it,
 * so --until is not passed on to the library.
 */
static int show_spans(struct call *call, const struct period *period)
{
	AUTO_RESULT struct fpgalease_result *status = NULL;
	AUTO_RESULT struct fpgalease_result *history = NULL;

	if (call_ask(call, "status", NULL, &status) < 0 ||
	    call_ask(call, "history", call->request, &history) < 0)
		return -1;

	int64_t now_ms = clock_wall_ms();
	CLEANUP(spans_done)
	struct spans spans = {
		.since_ms = period->since_ms < now_ms ? period->since_ms : now_ms,
		.until_ms = period->until_ms >= 0 && period->until_ms < now_ms ? period->until_ms
									       : now_ms,
		.container = call_flag(call, "container"),
		.board = call_flag(call, "board"),
		.user = call_flag(call, "user"),
	};

	if (!spans_collect(&spans, status, history))
		return error_oom(&call->err);
	if (period->since_ms < 0) {
		spans.since_ms = spans.until_ms;
		for (size_t i = 0; i < spans.count; i++)
			if (spans.items[i].start_ms < spans.since_ms)
				spans.since_ms = spans.items[i].start_ms;
	}
	call->output = call_flag(call, "timeline");
	return call->output ? show_timeline(call, &spans, status) : show_usage(call, &spans);
}

int act_history(struct call *call)
{
	struct period period;

	if (read_period(call, &period) < 0)
		return -1;
	add_time(call->request, "since", period.since_ms);
	return call_flag(call, "usage") || call_flag(call, "timeline") ? show_spans(call, &period)
								       : list_events(call, &period);
}
