/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/reports/spans.h"

#include "cli/text/format.h"

#include <string.h>

int64_t time_of(const struct fpgalease_result *result, const char *field)
{
	int64_t time_ms;

	return parse_time(text_or(result, field, ""), &time_ms) ? time_ms : 0;
}

static struct span read_span(const struct fpgalease_result *item)
{
	struct span span = {
		.board = text_or(item, "board", ""),
		.container = fpgalease_result_text(item, "container"),
		.user = fpgalease_result_text(item, "user"),
		.ip = fpgalease_result_text(item, "ip"),
		.sha256 = fpgalease_result_text(item, "sha256"),
		.start_ms = (int64_t)fpgalease_result_number(item, "start_ms"),
		.end_ms = (int64_t)fpgalease_result_number(item, "end_ms"),
	};

	if (field_is(item, "kind", "lease")) {
		span.kind = SPAN_LEASE;
	} else if (field_is(item, "kind", "program")) {
		span.kind = SPAN_PROGRAM;
	} else if (field_is(item, "kind", "program-failed")) {
		span.kind = SPAN_FAILED_PROGRAM;
	} else {
		span.kind = SPAN_OUT_OF_SERVICE;
		span.state = text_or(item, "kind", "");
	}
	return span;
}

struct build *spans_find_build(const struct spans *spans, const struct span *span)
{
	EACH (build, spans->builds)
		if (text_equal(build->ip, span->ip) && text_equal(build->sha256, span->sha256))
			return build;
	return NULL;
}

static struct build *add_build(struct spans *spans, const struct span *span)
{
	struct build *added = APPEND(spans->builds.items, spans->builds.count);

	if (!added)
		return NULL;
	*added = (struct build){ span->ip, span->sha256 };
	EACH (build, spans->builds)
		if (build != added && text_equal(build->ip, added->ip))
			build->has_siblings = added->has_siblings = true;
	return added;
}

static int longest_first(const void *one, const void *other)
{
	const struct build *a = one, *b = other;

	if (a->leased_ms != b->leased_ms)
		return a->leased_ms < b->leased_ms ? 1 : -1;
	return strcmp(a->ip, b->ip);
}

bool spans_read(const struct fpgalease_result *result, struct spans *ret)
{
	*ret = (struct spans){ time_of(result, "since"), time_of(result, "until") };
	FOR_EACH (item, result, "spans") {
		struct span *span = APPEND(ret->items, ret->count);

		if (!span)
			return false;
		*span = read_span(item);
		if (span->kind != SPAN_LEASE || !span->ip)
			continue;

		struct build *build = spans_find_build(ret, span) ?: add_build(ret, span);

		if (!build)
			return false;
		build->leased_ms += span->end_ms - span->start_ms;
	}
	if (ret->builds.count)
		qsort(ret->builds.items, ret->builds.count, sizeof(struct build), longest_first);
	return true;
}

void spans_done(struct spans *spans)
{
	free(spans->items);
	free(spans->builds.items);
}
