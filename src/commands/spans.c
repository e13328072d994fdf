/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/spans.h"

#include "node/boards.h"
#include "util/clock.h"

#include <string.h>

#define HOUR_MS 3600000.0
#define HOUR_PLACES 6 /* decimals of an hour, which resolve 4 ms */

/* Its texts are "" or NULL where it has none, and last only as long as the call that gets it. */
struct span {
	const char *kind; /* "lease", "program", "program-failed", "drained" or "quarantined" */
	const char *board, *container, *user, *ip, *sha256, *tags;
	int64_t start_at, end_at;
};

/* Since when a board is out of service, by the events that have been read so far. */
struct outage {
	const char *kind; /* NULL while it is in service */
	int64_t start_at;
};

struct walk {
	struct session *session;
	struct builder *builder;
	struct history_filter filter;
	void (*take)(struct walk *walk, const struct span *span);
	json_object *list, *users, *ips; /* where `take` puts the spans */
	struct outage *outages;          /* in the order of session->boards */
	int64_t since_at, until_at, earliest_at;
};

static bool passes(const char *wanted, const char *value)
{
	return !wanted || text_equal(wanted, value);
}

/* Passes on the part of the span that is within the period, if the filter lets it through. */
static void offer(struct walk *walk, struct span span)
{
	const struct history_filter *filter = &walk->filter;

	if (span.start_at < walk->since_at)
		span.start_at = walk->since_at;
	if (span.end_at > walk->until_at)
		span.end_at = walk->until_at;
	if (span.end_at < span.start_at || !passes(filter->container, span.container) ||
	    !passes(filter->board, span.board) || !passes(filter->user, span.user) ||
	    !passes(filter->ip, span.ip) || !text_starts_with(span.sha256 ?: "", filter->sha256) ||
	    !tags_include(span.tags ?: "", filter->tags))
		return;
	if (span.start_at < walk->earliest_at)
		walk->earliest_at = span.start_at;
	walk->take(walk, &span);
}

/* NULL unless the word is one of the two ways to be out of service. */
static const char *outage_kind(const char *word)
{
	if (text_equal(word, "drained"))
		return "drained";
	return text_equal(word, "quarantined") ? "quarantined" : NULL;
}

static void follow_outage(struct walk *walk, const struct event *event)
{
	const struct board *board = session_board(walk->session, event->board);
	struct outage *outage = board ? &walk->outages[board - walk->session->boards.items] : NULL;

	if (outage && !outage->kind) {
		*outage = (struct outage){ outage_kind(event->event), event->at };
	} else if (outage && text_equal(event->event, "resumed")) {
		offer(walk, (struct span){ outage->kind, event->board, .start_at = outage->start_at,
					   .end_at = event->at });
		outage->kind = NULL;
	}
}

static void follow_event(void *walk, const struct event *event)
{
	const char *name = event->event;
	bool is_lease = text_equal(name, "returned");

	if (is_lease || text_equal(name, "program") || text_equal(name, "program-failed"))
		offer(walk,
		      (struct span){ is_lease ? "lease" : name, event->board, event->container,
				     event->user, event->ip, event->sha256, event->tags,
				     event->at - (int64_t)event->duration_ms, event->at });
	else if (outage_kind(name) || text_equal(name, "resumed"))
		follow_outage(walk, event);
}

/* What is still going on. After a reboot that no call of root's has seen yet, no lease is. */
static int offer_present(struct walk *walk, const struct board *board)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	struct session *session = walk->session;
	const struct outage *outage = &walk->outages[board - session->boards.items];
	const char *kind = outage_kind(board_state_name(board));

	if (kind)
		offer(walk, (struct span){ kind, board->hardware.id, .end_at = walk->until_at,
					   .start_at = outage->kind ? outage->start_at
								    : board->since_at });
	if (!board->lease)
		return 0;
	if (store_load_lease(session->store, board->lease, &lease, session->err) < 0)
		return -1;

	struct image_name image = board_leased_image(session, board, &lease);

	offer(walk, (struct span){ "lease", board->hardware.id, lease.container, lease.user,
				   image.ip, image.sha256, lease.tags, board->since_at,
				   session_has_rebooted(session)
					   ? board->since_at + board_held_ms(session, board)
					   : walk->until_at });
	return 0;
}

static int offer_all(struct walk *walk)
{
	struct session *session = walk->session;
	AUTO_FREE struct outage *outages = calloc(session->boards.count + 1, sizeof(*outages));

	if (!outages)
		return error_oom(session->err);
	walk->outages = outages;
	/* A span is recorded when it ends, so one that ended after the period may be part of it. */
	walk->filter.until_at = INT64_MAX;
	walk->filter.limit = -1;
	if (store_each_event(session->store, &walk->filter, follow_event, walk, session->err) < 0)
		return -1;
	EACH (board, session->boards)
		if (offer_present(walk, board) < 0)
			return -1;
	return 0;
}

static int64_t earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static void put_instant(struct builder *builder, const char *key, int64_t at)
{
	char text[48];

	text_from_time(at, text, sizeof(text));
	put_text(builder, builder->root, key, text);
}

static int walk_period(struct walk *walk)
{
	struct session *session = walk->session;
	int64_t now = clock_wall_ms(), whole_from = -1;

	if (session->store && store_history_is_whole_from(session->store, walk->filter.kept,
							  &whole_from, session->err) < 0)
		return -1;

	bool complete = walk->filter.since_at >= whole_from;

	walk->earliest_at = walk->until_at = earlier(walk->filter.until_at, now);
	walk->since_at = earlier(complete ? walk->filter.since_at : whole_from, walk->until_at);
	if (session->store && offer_all(walk) < 0)
		return -1;
	put_instant(walk->builder, "since",
		    walk->since_at < 0 ? walk->earliest_at : walk->since_at);
	put_instant(walk->builder, "until", walk->until_at);
	put_bool(walk->builder, walk->builder->root, "complete", complete);
	return 0;
}

/* `totals` is a JSON object because that is a hash table: from each name to its milliseconds. */
static void add_to_total(struct builder *builder, json_object *totals, const char *name, int64_t ms)
{
	json_object *total = json_object_object_get(totals, name);

	if (!total) {
		total = json_object_new_int64(0);
		if (!total || json_object_object_add(totals, name, total) != 0) {
			json_object_put(total);
			builder->failed = true;
			return;
		}
	}
	json_object_int_inc(total, ms);
}

static void add_up(struct walk *walk, const struct span *span)
{
	if (!text_equal(span->kind, "lease"))
		return;
	add_to_total(walk->builder, walk->users, span->user, span->end_at - span->start_at);
	add_to_total(walk->builder, walk->ips, span->ip, span->end_at - span->start_at);
}

struct total {
	const char *name;
	int64_t ms;
};

static int largest_first(const void *one, const void *other)
{
	const struct total *a = one, *b = other;

	return a->ms == b->ms ? strcmp(a->name, b->name) : a->ms < b->ms ? 1 : -1;
}

static void put_totals(struct builder *builder, const char *list_key, const char *name_key,
		       json_object *totals)
{
	AUTO_FREE struct total *sorted =
		calloc(json_object_object_length(totals) + 1, sizeof(*sorted));
	json_object *list = put_list(builder, builder->root, list_key);
	json_object_iter entry;
	size_t count = 0;

	if (!sorted) {
		builder->failed = true;
		return;
	}
	json_object_object_foreachC(totals, entry)
	{
		sorted[count++] = (struct total){ entry.key, json_object_get_int64(entry.val) };
	}
	qsort(sorted, count, sizeof(*sorted), largest_first);
	for (size_t i = 0; i < count; i++) {
		json_object *item = put_object(builder, list, NULL);

		put_text(builder, item, name_key, sorted[i].name);
		put_decimal(builder, item, "board_hours", sorted[i].ms / HOUR_MS, HOUR_PLACES);
	}
}

int spans_put_usage(struct session *session, const struct history_filter *filter,
		    struct builder *builder)
{
	AUTO_JSON json_object *users = json_object_new_object();
	AUTO_JSON json_object *ips = json_object_new_object();
	struct walk walk = { session, builder, *filter, add_up, .users = users, .ips = ips };

	if (!users || !ips)
		return error_oom(session->err);
	if (walk_period(&walk) < 0)
		return -1;
	put_totals(builder, "users", "user", users);
	put_totals(builder, "ips", "ip", ips);
	return 0;
}

static void put_span(struct walk *walk, const struct span *span)
{
	struct builder *builder = walk->builder;
	json_object *object = put_object(builder, walk->list, NULL);

	put_text(builder, object, "kind", span->kind);
	put_text(builder, object, "board", span->board);
	put_text(builder, object, "container", span->container);
	put_text(builder, object, "user", span->user);
	put_text(builder, object, "ip", span->ip);
	put_text(builder, object, "sha256", span->sha256);
	put_int(builder, object, "start_ms", span->start_at);
	put_int(builder, object, "end_ms", span->end_at);
}

int spans_put_list(struct session *session, const struct history_filter *filter,
		   struct builder *builder)
{
	json_object *boards = put_list(builder, builder->root, "boards");
	struct walk walk = { session, builder, *filter, put_span,
			     .list = put_list(builder, builder->root, "spans") };

	EACH (board, session->boards) {
		if (!(board->hardware.offered || board->lease) ||
		    !passes(filter->board, board->hardware.id))
			continue;

		json_object *object = put_object(builder, boards, NULL);

		put_text(builder, object, "id", board->hardware.id);
		put_text(builder, object, "type", board->type);
	}
	return walk_period(&walk);
}
