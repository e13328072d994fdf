/* SPDX-License-Identifier: Apache-2.0 */
/* `metrics`: Prometheus's text format. */
#include "cli/commands.h"
#include "cli/text/format.h"
#include "util/clock.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Each of `outcomes` is printed even at 0, or Prometheus would miss its first increase. */
static const struct counter {
	const char *source, *name, *help, *label;
	const char *const *outcomes;
	bool of_node; /* counted for the whole node, not for each type */
} counters[] = {
	{ "leases", "leases_total", "Requests for a lease.", "result", NAMES("granted", "failed"),
	  true },
	{ "waits", "waits_total", "Requests that queued for a board.", NULL, NAMES("") },
	{ "wait_seconds", "wait_seconds_total", "Time spent in the queue.", NULL, NAMES("") },
	{ "refusals", "refusals_total",
	  "Requests turned down by an admission rule, or for lack of a free board.", "rule" },
	{ "programmings", "programmings_total", "Loads of an image that a board was asked for.",
	  "result", NAMES("done", "avoided", "failed") },
	{ "program_seconds", "program_seconds_total", "Time spent programming.", NULL, NAMES("") },
	{ "scrubs", "scrubs_total", "Scrubs of a board.", NULL, NAMES("") },
	{ "quarantines", "quarantines_total", "Boards taken out of service for a fault.", NULL,
	  NAMES("") },
	{ "images", "images_total", "Images supplied.", "result", NAMES("cached", "fetched") },
};

static void print_family(FILE *out, const char *name, const char *kind, const char *help)
{
	fprintf(out, "# HELP fpgalease_%s %s\n# TYPE fpgalease_%s %s\n", name, help, name, kind);
}

/* `labels` holds names and values in turn. An empty value is the same as none to Prometheus. */
static void print_sample(FILE *out, const char *name, const char *const *labels, double value)
{
	bool any = false;

	fprintf(out, "fpgalease_%s", name);
	for (; labels && *labels; labels += 2) {
		char text[1024];

		if (!labels[1] || !*labels[1])
			continue;
		TEXT_COPY(text, labels[1]);
		text_make_printable(text);
		fprintf(out, "%c%s=\"", any ? ',' : '{', labels[0]);
		for (const char *at = text; *at; at++)
			fprintf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
		fputc('"', out);
		any = true;
	}
	fprintf(out, "%s %.15g\n", any ? "}" : "", value);
}

static void print_gauge(FILE *out, const char *name, const char *help, double value)
{
	print_family(out, name, "gauge", help);
	print_sample(out, name, NULL, value);
}

static void print_boards(FILE *out, const struct fpgalease_result *result)
{
	static const char *const states[] = { "free",        "leased",  "releasing",
					      "quarantined", "drained", "missing" };

	print_family(out, "boards", "gauge", "Boards on offer.");
	FOR_EACH (type, result, "types") {
		const char *name = text_or(type, "name", "");

		for (size_t i = 0; i < COUNT_OF(states); i++) {
			size_t count = 0;

			FOR_EACH (board, result, "boards")
				count += field_is(board, "type", name) &&
					 field_is(board, "state", states[i]);
			print_sample(out, "boards", NAMES("type", name, "state", states[i]), count);
		}
	}
	print_family(out, "board_info", "gauge", "Each board's state and the IP that it carries.");
	FOR_EACH (board, result, "boards")
		print_sample(out, "board_info",
			     NAMES("board", text_or(board, "id", ""), "type",
				   text_or(board, "type", ""), "state", text_or(board, "state", ""),
				   "ip", text_or(board, "ip", "")),
			     1);
	print_family(out, "board_failing", "gauge",
		     "Whether the last few images have failed to load on it.");
	FOR_EACH (board, result, "boards")
		print_sample(out, "board_failing",
			     NAMES("board", text_or(board, "id", ""), "type",
				   text_or(board, "type", "")),
			     fpgalease_result_number(board, "failing"));
	print_family(out, "board_temperature_celsius", "gauge",
		     "At the last health check, where known.");
	FOR_EACH (board, result, "boards")
		if (fpgalease_result_field(board, "temperature_c"))
			print_sample(out, "board_temperature_celsius",
				     NAMES("board", text_or(board, "id", ""), "type",
					   text_or(board, "type", "")),
				     fpgalease_result_number(board, "temperature_c"));
}

static void print_leases(FILE *out, const struct fpgalease_result *result)
{
	static const char *const states[] = { "reserved", "fetching", "programming", "running",
					      "releasing" };
	int64_t now_ms = clock_wall_ms(), earliest_ms = now_ms, since_ms;
	double overdue = 0;

	print_family(out, "live_leases", "gauge", "Leases that have not ended.");
	for (size_t i = 0; i < COUNT_OF(states); i++) {
		size_t count = 0;

		FOR_EACH (lease, result, "leases")
			count += field_is(lease, "state", states[i]);
		print_sample(out, "live_leases", NAMES("state", states[i]), count);
	}
	FOR_EACH (lease, result, "leases")
		overdue += fpgalease_result_number(lease, "overdue");
	FOR_EACH (waiter, result, "waiters")
		if (parse_time(text_or(waiter, "since", ""), &since_ms) && since_ms < earliest_ms)
			earliest_ms = since_ms;
	print_gauge(out, "overdue_leases", "Leases past max_lease_time.", overdue);
	print_gauge(out, "waiters", "Requests in the queue.", count_of(result, "waiters"));
	print_gauge(out, "longest_wait_seconds", "How long the oldest of them has waited.",
		    (now_ms - earliest_ms) / 1000.0);
}

static bool was_counted(const struct fpgalease_result *result, const char *name, const char *type,
			const char *label)
{
	FOR_EACH (row, result, "counters")
		if (field_is(row, "name", name) && field_is(row, "type", type) &&
		    text_equal(text_or(row, "label", ""), label))
			return true;
	return false;
}

static void print_count(FILE *out, const struct counter *counter, const char *type,
			const char *outcome, double value)
{
	print_sample(out, counter->name, NAMES("type", type, counter->label ?: "kind", outcome),
		     value);
}

static void print_zeros(FILE *out, const struct fpgalease_result *result,
			const struct counter *counter, const char *type)
{
	for (const char *const *outcome = counter->outcomes; outcome && *outcome; outcome++)
		if (!was_counted(result, counter->source, type, *outcome))
			print_count(out, counter, type, *outcome, 0);
}

static void print_counter(FILE *out, const struct fpgalease_result *result,
			  const struct counter *counter)
{
	print_family(out, counter->name, "counter", counter->help);
	FOR_EACH (row, result, "counters")
		if (field_is(row, "name", counter->source))
			print_count(out, counter, text_or(row, "type", ""),
				    text_or(row, "label", ""),
				    fpgalease_result_number(row, "value"));
	if (counter->of_node)
		print_zeros(out, result, counter, "");
	else
		FOR_EACH (type, result, "types")
			print_zeros(out, result, counter, text_or(type, "name", ""));
}

int show_metrics(struct call *call, const struct fpgalease_result *result)
{
	const struct fpgalease_result *cache = fpgalease_result_field(result, "cache");
	FILE *out = call->out;

	print_family(out, "info", "gauge", "The release.");
	print_sample(out, "info", NAMES("version", fpgalease_version()), 1);
	print_gauge(out, "enabled", "Whether boards are leased on this node.",
		    fpgalease_result_number(result, "enabled"));
	print_gauge(out, "metrics_timestamp_seconds", "When these metrics were taken.",
		    clock_wall_ms() / 1000.0);
	print_boards(out, result);
	print_leases(out, result);
	for (size_t i = 0; i < COUNT_OF(counters); i++)
		print_counter(out, result, &counters[i]);
	print_gauge(out, "cache_images", "Images in the cache.",
		    fpgalease_result_number(cache, "images"));
	print_gauge(out, "cache_bytes", "Their size.", fpgalease_result_number(cache, "bytes"));
	print_gauge(out, "cache_limit_bytes", "The cache_size setting.",
		    fpgalease_result_number(cache, "limit"));
	return 0;
}
