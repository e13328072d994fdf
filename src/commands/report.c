/* SPDX-License-Identifier: Apache-2.0 */
/* The operations that only tell. */
#include "board/labels.h"
#include "commands/describe.h"
#include "commands/operations.h"
#include "commands/spans.h"
#include "image/image.h"
#include "lease/bootstrap.h"
#include "lease/reclaim.h"
#include "node/recover.h"
#include "node/wanted.h"

/* Leaves session->store NULL on a node that is disabled and has none. */
static int open_to_read(struct session *session)
{
	if (session->store || (!session->config->enabled && !session_store_exists(session)))
		return 0;
	session->only_looks = true;
	if (bootstrap_if_due(session, CHECK_HEALTH_BRIEFLY) < 0)
		return -1;
	if (session->read_only)
		return 0;
	if (recover_strays(session) < 0)
		session_log(session, LOG_WARNING, "%s", session->err->message);
	return reclaim_releasing(session);
}

static int add_counters(struct session *session, struct builder *builder)
{
	json_object *list = put_list(builder, builder->root, "counters");
	json_object *cache = put_object(builder, builder->root, "cache");
	struct counter_list counters = { 0 };
	uint64_t images = 0, bytes = 0;
	int result =
		session->store ? store_load_counters(session->store, &counters, session->err) : 0;

	EACH (counter, counters) {
		json_object *object = put_object(builder, list, NULL);

		put_string(builder, object, "name", counter->name);
		put_string(builder, object, "type", counter->type);
		put_string(builder, object, "label", counter->label);
		put_real(builder, object, "value", counter->value);
	}
	free(counters.items);
	if (result < 0 || image_cache_usage(session->config, &images, &bytes, session->err) < 0)
		return -1;
	put_int(builder, cache, "images", images);
	put_int(builder, cache, "bytes", bytes);
	put_int(builder, cache, "limit", session->config->cache_size);
	return 0;
}

static int report(struct session *session, bool counters, json_object **ret)
{
	CLEANUP(builder_done) struct builder builder = { 0 };

	if (open_to_read(session) < 0 || (session->store && session_begin(session, STORE_READ) < 0))
		return -1;
	builder_begin(&builder);

	int result = describe_node(session, &builder);

	if (result == 0 && counters)
		result = add_counters(session, &builder);
	if (session->store)
		result = session_end(session, result);
	return result < 0 ? -1 : builder_finish(&builder, ret, session->err);
}

int op_status(struct session *session, UNUSED const struct fpgalease_request *request,
	      json_object **ret)
{
	return report(session, false, ret);
}

int op_metrics(struct session *session, UNUSED const struct fpgalease_request *request,
	       json_object **ret)
{
	return report(session, true, ret);
}

struct listing {
	struct builder *builder;
	json_object *events;
};

static void add_event(void *data, const struct event *event)
{
	struct listing *listing = data;
	struct builder *builder = listing->builder;
	json_object *object = put_object(builder, listing->events, NULL);

	put_time(builder, object, "time", event->at);
	put_text(builder, object, "event", event->event);
	put_text(builder, object, "container", event->container);
	put_text(builder, object, "board", event->board);
	put_text(builder, object, "user", event->user);
	put_text(builder, object, "ip", event->ip);
	if (event->duration_ms >= 0)
		put_real(builder, object, "duration_ms", event->duration_ms);
	else
		put_null(builder, object, "duration_ms");
	put_text(builder, object, "detail", event->detail);
	put_text(builder, object, "sha256", event->sha256);
	put_tags(builder, object, event->tags);
	put_text(builder, object, "reason", event->reason);
	if (event->exit.known)
		put_int(builder, object, "exit_status", event->exit.status);
	else
		put_null(builder, object, "exit_status");
}

/* A user's own image is in the history as "user:" and digits, which no request can name. */
static int read_ip(const char *text, struct image_name *ret, struct error *err)
{
	if (text_starts_with(text, "user:") && TEXT_COPY(ret->ip, text))
		return 0;
	return image_name_parse(text, ret->ip, ret->sha256, err);
}

static int put_events(struct session *session, const struct history_filter *filter,
		      struct builder *builder)
{
	struct listing listing = { builder, put_list(builder, builder->root, "events") };

	if (!session->store)
		return 0;
	return store_each_event(session->store, filter, add_event, &listing, session->err);
}

/* The filter's IP is kept in *image. */
static int read_filter(const struct fpgalease_request *request, struct history_filter *filter,
		       struct image_name *image, struct error *err)
{
	const char *tag, *ip = request_text(request, "ip");

	for (size_t at = 0; (tag = request_next(request, "tag", &at));)
		if (tags_add(filter->tags, tag, err) < 0)
			return -1;
	if ((ip && read_ip(ip, image, err) < 0) ||
	    request_id(request, "container", &filter->container, err) < 0 ||
	    request_label(request, "user", &filter->user, err) < 0 ||
	    request_seconds(request, "since", &filter->since_at, err) < 0 ||
	    request_seconds(request, "until", &filter->until_at, err) < 0 ||
	    request_number(request, "limit", 0, INT32_MAX, &filter->limit, err) < 0)
		return -1;
	filter->board = request_text(request, "board");
	filter->ip = ip ? image->ip : NULL;
	TEXT_COPY(filter->sha256, image->sha256);
	return 0;
}

int op_history(struct session *session, const struct fpgalease_request *request, json_object **ret)
{
	CLEANUP(builder_done) struct builder builder = { 0 };
	struct history_filter filter = { .since_at = -1,
					 .until_at = INT64_MAX,
					 .limit = -1,
					 .kept = session->config->history_size };
	struct image_name image = { 0 };
	struct error *err = session->err;
	bool usage = false, spans = false;

	if (read_filter(request, &filter, &image, err) < 0 ||
	    request_switch(request, "usage", &usage, err) < 0 ||
	    request_switch(request, "spans", &spans, err) < 0 || open_to_read(session) < 0 ||
	    (session->store && session_begin(session, STORE_READ) < 0))
		return -1;
	builder_begin(&builder);
	filter.board = board_id_by_name(session, filter.board);

	int result = usage   ? spans_put_usage(session, &filter, &builder)
		     : spans ? spans_put_list(session, &filter, &builder)
			     : put_events(session, &filter, &builder);

	if (session->store)
		result = session_end(session, result);
	return result < 0 ? -1 : builder_finish(&builder, ret, err);
}
