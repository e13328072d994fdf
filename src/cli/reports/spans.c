/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/reports/spans.h"

#include "cli/text/format.h"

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
	/* A span can end before it starts if the clock was set back. Leave it out. */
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

/* Finds the start of a lease that has no duration on record, because a reboot ended it. */
static int64_t leased_at(const struct spans *spans, const struct fpgalease_result *history,
			 const struct fpgalease_result *returned)
{
	int64_t time_ms = spans->since_ms >= 0 ? spans->since_ms : time_of(returned, "time");

	FOR_EACH (event, history, "events") {
		if (event == returned)
			break;
		if (field_is(event, "event", "leased") &&
		    field_is(event, "board", fpgalease_result_text(returned, "board")))
			time_ms = time_of(event, "time");
	}
	return time_ms;
}

static bool add_finished(struct spans *spans, const struct fpgalease_result *history,
			 const struct fpgalease_result *event)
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
		if (kind == SPAN_LEASE && !fpgalease_result_field(event, "duration_ms"))
			span.start_ms = leased_at(spans, history, event);
		return add(spans, span);
	}
	return true;
}

static bool add_present_lease(struct spans *spans, const struct fpgalease_result *board,
			      const struct fpgalease_result *history)
{
	struct span span = span_about(board, SPAN_LEASE, fpgalease_result_text(board, "id"));

	span.start_ms = time_of(board, "since");
	span.end_ms = spans->until_ms;
	if (!span.container || !span.start_ms)
		return true;
	/* A lease that has ended since the status was read was already added from the history. */
	FOR_EACH (event, history, "events")
		if (field_is(event, "board", span.board) && field_is(event, "event", "returned") &&
		    time_of(event, "time") > span.start_ms)
			return true;
	return add(spans, span);
}

static bool names_outage(const struct fpgalease_result *item, const char *field)
{
	return field_is(item, field, "drained") || field_is(item, field, "quarantined");
}

static bool add_outages(struct spans *spans, const struct fpgalease_result *board,
			const struct fpgalease_result *history)
{
	struct span span = { SPAN_OUT_OF_SERVICE, fpgalease_result_text(board, "id") };

	FOR_EACH (event, history, "events") {
		if (!field_is(event, "board", span.board))
			continue;
		if (!span.state && names_outage(event, "event")) {
			span.state = fpgalease_result_text(event, "event");
			span.start_ms = time_of(event, "time");
		} else if (span.state && field_is(event, "event", "resumed")) {
			span.end_ms = time_of(event, "time");
			if (!add(spans, span))
				return false;
			span.state = NULL;
		}
	}
	if (!names_outage(board, "state"))
		return true;
	if (!span.state)
		span.start_ms = time_of(board, "since");
	span.state = fpgalease_result_text(board, "state");
	span.end_ms = spans->until_ms;
	return !span.start_ms || add(spans, span);
}

bool spans_collect(struct spans *spans, const struct fpgalease_result *status,
		   const struct fpgalease_result *history)
{
	FOR_EACH (event, history, "events")
		if (!add_finished(spans, history, event))
			return false;
	FOR_EACH (board, status, "boards")
		if (!add_present_lease(spans, board, history) ||
		    !add_outages(spans, board, history))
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
