/* SPDX-License-Identifier: Apache-2.0 */
/* `history`: its filters, and the list of events. */
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/reports/spans.h"
#include "cli/text/format.h"
#include "cli/text/table.h"
#include "util/clock.h"
#include "util/tags.h"

#include <inttypes.h>
#include <syslog.h>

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

/* As KEY=VALUE, with spaces between them. */
static void format_tags(const struct fpgalease_result *event, char text[TAGS_SIZE])
{
	const struct fpgalease_result *tags = fpgalease_result_field(event, "tags");

	*text = '\0';
	for (size_t i = 0; i < fpgalease_result_count(tags); i++) {
		const char *key = fpgalease_result_name(tags, i);

		text_append(text, TAGS_SIZE, "%s%s=%s", i ? " " : "", key, text_or(tags, key, ""));
	}
}

static void print_event_as_csv(FILE *out, const struct fpgalease_result *event)
{
	char duration[32] = "", status[16] = "", tags[TAGS_SIZE];

	if (fpgalease_result_field(event, "duration_ms"))
		TEXT_FORMAT(duration, "%.3f", fpgalease_result_number(event, "duration_ms"));
	if (fpgalease_result_field(event, "exit_status"))
		TEXT_FORMAT(status, "%.0f", fpgalease_result_number(event, "exit_status"));
	format_tags(event, tags);

	const char *cells[] = {
		fpgalease_result_text(event, "time"),
		fpgalease_result_text(event, "event"),
		fpgalease_result_text(event, "container"),
		fpgalease_result_text(event, "board"),
		fpgalease_result_text(event, "user"),
		fpgalease_result_text(event, "ip"),
		duration,
		fpgalease_result_text(event, "detail"),
		fpgalease_result_text(event, "sha256"),
		tags,
		fpgalease_result_text(event, "reason"),
		status,
	};

	print_csv(out, cells, COUNT_OF(cells));
}

static void print_events_as_csv(FILE *out, const struct fpgalease_result *history)
{
	static const char *const titles[] = { "time",   "event", "container",   "board",
					      "user",   "ip",    "duration_ms", "detail",
					      "sha256", "tags",  "reason",      "exit_status" };

	print_csv(out, titles, COUNT_OF(titles));
	FOR_EACH (event, history, "events")
		print_event_as_csv(out, event);
}

/* The table has the tags only where a lease starts and where it ends, to keep its lines short. */
static void format_detail(const struct fpgalease_result *event, char *text, size_t size)
{
	const char *reason = text_or(event, "reason", ""), *detail = text_or(event, "detail", "");
	char tags[TAGS_SIZE];

	text_copy(text, size, field_is(event, "event", reason) ? "" : reason);
	if (fpgalease_result_field(event, "exit_status"))
		text_append(text, size, ", status %.0f",
			    fpgalease_result_number(event, "exit_status"));
	text_append(text, size, "%s%s", *text && *detail ? ": " : "", detail);
	format_tags(event, tags);
	if (*tags && (*reason || field_is(event, "event", "running")))
		text_append(text, size, "%s[%s]", *text ? " " : "", tags);
}

static int print_events(struct call *call, const struct fpgalease_result *history)
{
	struct table table = { { { "TIME" },
				 { "EVENT" },
				 { "LEASE" },
				 { "BOARD" },
				 { "USER" },
				 { "IP" },
				 { "SHA256" },
				 { "TOOK", .right = true },
				 { "DETAIL" } } };

	if (count_of(history, "events") == 0) {
		print_line(call->out, "No events.");
		return 0;
	}
	FOR_EACH (event, history, "events") {
		struct words took = format_duration(fpgalease_result_number(event, "duration_ms"));
		struct words when = format_time(time_of(event, "time"), "%F %T");
		char digits[13], detail[2 * TAGS_SIZE];

		TEXT_COPY(digits, text_or(event, "sha256", "-"));
		format_detail(event, detail, sizeof(detail));
		table_add(&table,
			  CELLS(when.text, fpgalease_result_text(event, "event"),
				fpgalease_result_text(event, "container"),
				fpgalease_result_text(event, "board"),
				fpgalease_result_text(event, "user"),
				fpgalease_result_text(event, "ip"), digits,
				fpgalease_result_field(event, "duration_ms") ? took.text : NULL,
				detail),
			  NULL, NULL);
	}
	return table_print(&table, call->out, SIZE_MAX, &call->err);
}

static int show_events(struct call *call, const struct fpgalease_result *history)
{
	if (call->arguments.json)
		return call_answer(call, history);
	if (!call_flag(call, "csv"))
		return print_events(call, history);
	print_events_as_csv(call->out, history);
	return 0;
}

/* A table and JSON can say where their data begins, but CSV and a pipe would hide it. */
static void warn_if_incomplete(const struct fpgalease_result *result)
{
	char message[256];

	if (fpgalease_result_number(result, "complete"))
		return;
	TEXT_FORMAT(message,
		    "this report leaves out the time before %s, because older events have been "
		    "dropped; a larger history_size keeps more",
		    format_time(time_of(result, "since"), "%F %T %Z").text);
	message_log(NULL, LOG_WARNING, message);
}

int act_history(struct call *call)
{
	AUTO_RESULT struct fpgalease_result *result = NULL;
	struct period period;

	if (read_period(call, &period) < 0)
		return -1;
	add_time(call->request, "since", period.since_ms);
	add_time(call->request, "until", period.until_ms);
	call->output = call_flag(call, "timeline");
	if (call->output)
		fpgalease_request_add(call->request, "spans", "true");
	if (call_ask(call, "history", call->request, &result) < 0)
		return -1;
	if (!call->output && !call_flag(call, "usage"))
		return show_events(call, result);
	warn_if_incomplete(result);
	return call->output ? show_timeline(call, result) : show_usage(call, result);
}
