/* SPDX-License-Identifier: Apache-2.0 */
/* What each board was doing when, as the operation `history` gives it for the timeline. */
#pragma once

#include "cli/call.h"

enum span_kind {
	SPAN_LEASE,
	SPAN_OUT_OF_SERVICE,
	SPAN_PROGRAM,
	SPAN_FAILED_PROGRAM,
};

/* One build of an IP. Either text is NULL where it is not known. */
struct build {
	const char *ip, *sha256;
	int64_t leased_ms;
	bool has_siblings; /* the same IP was leased as another build too */
};

/* The strings point into the result. All but `board` may be NULL. */
struct span {
	enum span_kind kind;
	const char *board, *container, *user, *ip, *sha256;
	const char *state; /* out of service: "drained" or "quarantined" */
	int64_t start_ms, end_ms;
};

struct spans {
	int64_t since_ms, until_ms;
	struct span *items;
	size_t count;
	struct {
		struct build *items; /* the longest leased first */
		size_t count;
	} builds;
};

/* Returns false when out of memory. Release *ret with spans_done() either way. */
bool spans_read(const struct fpgalease_result *result, struct spans *ret);
void spans_done(struct spans *spans);
/* NULL if no lease had the span's build. */
struct build *spans_find_build(const struct spans *spans, const struct span *span);

/* The time in a field of a result, or 0. */
int64_t time_of(const struct fpgalease_result *result, const char *field);

/* `history --usage` and `history --timeline`. Each prints to call->out. */
int show_usage(struct call *call, const struct fpgalease_result *usage);
int show_timeline(struct call *call, const struct fpgalease_result *result);
