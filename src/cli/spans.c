/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/spans.h"

#include "cli/format.h"

#include <string.h>

static bool passes(const char *filter, const char *value)
{
	return !filter || text_equal(filter, value);
}

static bool add(struct spans *spans, struct span span)
{
	if (!span.board || span.end_ms < spans->since_ms || span.start_ms > spans->until_ms ||
	    !passes(spans->container, span.container) || !passes(spans->board, span.board) ||
	    !passes(spans->user, span.user))
		return true;
	if (span.start_ms < spans->since_ms)
		span.start_ms = spans->since_ms;
	if (span.end_ms > spans->until_ms)
		span.end_ms = spans->until_ms;
	/* The clock was set back. */
	if (span.end_ms < span.start_ms)
		return true;

	struct span *added = APPEND(spans->items, spans->count);

	if (added)
		*added = span;
	return added != NULL;
}

static int64_t time_of(const struct fpgalease_result *item, const char *name)
{
	int64_t time_ms;

	return parse_time(text_or(item, name, ""), &time_ms) ? time_ms : 0;
}

static struct span span_about(const struct fpgalease_result *item, enum span_kind kind,
			      const char *board)
{
	return (struct span){ kind, board, fpgalease_result_text(item, "container"),
			      fpgalease_result_text(item, "user"),
			      fpgalease_result_text(item, "ip") };
}

static bool add_finished(struct spans *spans, const struct fpgalease_result *event)
{
	static const char *const events[] = {
		[SPAN_LEASE] = "returned",
		[SPAN_PROGRAM] = "program",
		[SPAN_FAILED_PROGRAM] = "program-failed",
	};

	for (size_t kind = 0; kind < COUNT_OF(events); kind++) {
		if (!events[kind] || !field_is(event, "event", events[kind]))
			continue;

		struct span span = span_about(event, kind, fpgalease_result_text(event, "board"));

		span.end_ms = time_of(event, "time");
		span.start_ms =
			span.end_ms - (int64_t)fpgalease_result_number(event, "duration_ms");
		return add(spans, span);
	}
	return true;
}

/* What a board's events alone do not close: its present lease, and its times out of service. */
static bool add_open(struct spans *spans, const struct fpgalease_result *board,
		     const struct fpgalease_result *history)
{
	const char *id = text_or(board, "id", "");
	struct span lease = span_about(board, SPAN_LEASE, id), out = { SPAN_OUT_OF_SERVICE, id };
	int64_t since_ms = time_of(board, "since");

	lease.start_ms = since_ms;
	lease.end_ms = spans->until_ms;
	FOR_EACH (event, history, "events") {
		if (!field_is(event, "board", id))
			continue;

		int64_t time_ms = time_of(event, "time");
		bool of_holder = lease.container && field_is(event, "container", lease.container);

		if (of_holder && field_is(event, "event", "leased") && time_ms <= since_ms) {
			lease.start_ms = time_ms;
		} else if (of_holder && field_is(event, "event", "returned")) {
			/* An earlier lease of that name; or this one, since the status was taken.
			 */
			lease.start_ms = since_ms;
			if (time_ms > since_ms)
				lease.container = NULL;
		} else if (!out.state && (field_is(event, "event", "drained") ||
					  field_is(event, "event", "quarantined"))) {
			out.state = fpgalease_result_text(event, "event");
			out.start_ms = time_ms;
		} else if (out.state && field_is(event, "event", "resumed")) {
			out.end_ms = time_ms;
			if (!add(spans, out))
				return false;
			out.state = NULL;
		}
	}
	if (lease.container && lease.start_ms && !add(spans, lease))
		return false;
	if (!field_is(board, "state", "drained") && !field_is(board, "state", "quarantined"))
		return true;
	out.start_ms = out.state ? out.start_ms : since_ms;
	out.state = fpgalease_result_text(board, "state");
	out.end_ms = spans->until_ms;
	return !out.start_ms || add(spans, out);
}

bool spans_collect(struct spans *spans, const struct fpgalease_result *status,
		   const struct fpgalease_result *history)
{
	FOR_EACH (event, history, "events")
		if (!add_finished(spans, event))
			return false;
	FOR_EACH (board, status, "boards")
		if (!add_open(spans, board, history))
			return false;
	return true;
}

void spans_done(struct spans *spans)
{
	free(spans->items);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct share *)a)->name ?: "", ((const struct share *)b)->name ?: "");
}

static int largest_first(const void *a, const void *b)
{
	int64_t more = ((const struct share *)b)->ms - ((const struct share *)a)->ms;

	return more ? (more > 0) - (more < 0) : by_name(a, b);
}

bool spans_add_up(const struct spans *spans, bool by_user, struct shares *shares)
{
	struct share *items = calloc(spans->count + 1, sizeof(*items));
	size_t leases = 0, count = 0;

	if (!items)
		return false;
	for (size_t i = 0; i < spans->count; i++) {
		const struct span *span = &spans->items[i];

		if (span->kind == SPAN_LEASE)
			items[leases++] = (struct share){ by_user ? span->user : span->ip,
							  span->end_ms - span->start_ms };
	}
	qsort(items, leases, sizeof(*items), by_name);
	for (size_t i = 0; i < leases; i++) {
		if (count && by_name(&items[count - 1], &items[i]) == 0)
			items[count - 1].ms += items[i].ms;
		else
			items[count++] = items[i];
	}
	qsort(items, count, sizeof(*items), largest_first);
	*shares = (struct shares){ items, count };
	return true;
}

void shares_done(struct shares *shares)
{
	free(shares->items);
}
