/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/operations.h"
#include "lease/bootstrap.h"
#include "lease/container_lock.h"
#include "lease/holdings.h"
#include "node/boards.h"
#include "node/discovery.h"

struct prefetch {
	struct session *session;
	const struct type_config *only; /* or NULL */
	struct text_list ips;           /* each IP or IP@sha256:HEX */
};

/* Fetches the IP for every type that has it, and with a pin, that has that very image. */
static int fetch_ip(struct prefetch *prefetch, const char *ip)
{
	struct session *session = prefetch->session;
	bool pinned = *wanted_image(ip).sha256, found = false;

	error_record(session->err, REASON_NO_TYPE, NULL, "%s has no [type.NAME] to fetch %s for",
		     session->config->path, ip);
	for (size_t i = 0; i < session->config->type_count; i++) {
		const struct type_config *type = &session->config->types[i];

		if (prefetch->only && type != prefetch->only)
			continue;
		if (discovery_ensure(session) < 0 || discovery_check(session, type) < 0)
			return -1;

		struct needed_image *needed = images_peek(session, type, ip, NULL);

		if (needed && images_fetch(session, needed, NULL) == 0)
			found = true;
		else if (session->err->code !=
			 (pinned ? FPGALEASE_BAD_IMAGE : FPGALEASE_UNAVAILABLE))
			return -1;
	}
	return found ? 0 : -1;
}

static const struct board *find_carrier(const struct session *session,
					const struct needed_image *needed)
{
	const struct board *found = NULL;

	EACH (board, session->boards)
		if (session_type_of(session, board) == needed->type && board_is_usable(board) &&
		    text_equal(board->contents.sha256, needed->image.sha256) &&
		    (!found || !board->lease))
			found = board;
	return found;
}

static size_t count_spare(const struct session *session, const struct order *order,
			  const struct type_config *type)
{
	size_t spare = 0;

	EACH (board, session->boards)
		spare += session_type_of(session, board) == type && board_is_free(board);
	EACH (ask, order->asks)
		spare -= text_equal(ask->type, type->name);
	return spare;
}

/* Leases an idle board for each image, all at once so that none displaces another. */
static int load_idle_boards(struct prefetch *prefetch)
{
	struct session *session = prefetch->session;
	char container[32];
	CLEANUP(order_done)
	struct order order = { container, .attempt = NO_ATTEMPT, .start_timeout_ms = -1 };
	CLEANUP(task_done) struct task task = { session, &order };

	TEXT_FORMAT(container, "prefetch-%d", getpid());
	if (session_read(session) < 0)
		return -1;
	EACH (ip, prefetch->ips) {
		for (const struct needed_image *needed = session->images; needed;
		     needed = needed->next) {
			const struct board *carrier = find_carrier(session, needed);

			if (!needed->ready || !text_equal(needed->wanted, *ip) ||
			    (carrier && carrier->lease) ||
			    !count_spare(session, &order, needed->type))
				continue;

			struct ask *ask = APPEND(order.asks.items, order.asks.count);

			if (!ask)
				return error_oom(session->err);
			ask->count = 1;
			TEXT_COPY(ask->type, needed->type->name);
			TEXT_COPY(ask->ip, *ip);
		}
	}
	if (order.asks.count == 0)
		return 0;

	int result = task_find_or_draft(&task);

	task.lease.load_only = true;
	if (result == 0 && (holdings_from_order(&task) < 0 || lease_advance(&task) < 0)) {
		lease_undo(&task);
		result = -1;
	}
	container_unlock(session);
	if (result < 0 && session->err->code == FPGALEASE_BUSY) {
		session_log(session, LOG_NOTICE, "nothing was loaded: %s", session->err->message);
		return 0;
	}
	return result;
}

static void add_images(struct builder *builder, json_object *list, const struct session *session,
		       const struct needed_image *images, const char *ip)
{
	for (size_t i = 0; i < session->config->type_count; i++) {
		for (const struct needed_image *needed = images; needed; needed = needed->next) {
			if (!needed->ready || needed->type != &session->config->types[i] ||
			    !text_equal(needed->wanted, ip))
				continue;

			json_object *object = put_object(builder, list, NULL);
			const struct board *carrier = find_carrier(session, needed);

			put_text(builder, object, "ip", needed->image.ip);
			put_text(builder, object, "type", needed->type->name);
			put_text(builder, object, "sha256", needed->image.sha256);
			put_int(builder, object, "size", needed->image.size);
			put_bool(builder, object, "fetched", needed->image.fetched);
			put_text(builder, object, "board", carrier ? carrier->hardware.id : NULL);
		}
	}
}

static int parse(struct prefetch *prefetch, const struct fpgalease_request *request)
{
	struct session *session = prefetch->session;
	const char *ip;

	if (find_requested_type(session, request, &prefetch->only) < 0)
		return -1;
	for (size_t at = 0; (ip = request_next(request, "ip", &at));) {
		char wanted[WANTED_SIZE];

		if (wanted_parse(ip, wanted, session->err) < 0)
			return -1;
		if (!text_list_has(&prefetch->ips, wanted) &&
		    !text_list_add(&prefetch->ips, wanted))
			return error_oom(session->err);
	}
	return request_require(request, "ip", session->err);
}

static int serve(struct prefetch *prefetch, const struct fpgalease_request *request,
		 json_object **ret)
{
	struct session *session = prefetch->session;
	struct builder builder;
	bool load = false;

	if (request_switch(request, "load", &load, session->err) < 0 ||
	    parse(prefetch, request) < 0 || session_require_enabled(session) < 0 ||
	    bootstrap_if_due(session, CHECK_HEALTH_LATER) < 0)
		return -1;
	/*
	 * Whoever prefetches has usually just published, so servers are asked now. The time is not
	 * made 0, which would also turn down the answers of a cache on the way.
	 */
	if (session->config->cache_ttl_ms > 0)
		session->config->cache_ttl_ms = 1;
	EACH (ip, prefetch->ips)
		if (fetch_ip(prefetch, *ip) < 0)
			return -1;
	if (load && load_idle_boards(prefetch) < 0)
		return -1;

	json_object *list = put_list(&builder, builder_begin(&builder), "images");

	EACH (ip, prefetch->ips)
		add_images(&builder, list, session, session->images, *ip);
	return builder_finish(&builder, ret, session->err);
}

int op_ip_prefetch(struct session *session, const struct fpgalease_request *request,
		   json_object **ret)
{
	struct prefetch prefetch = { session };
	int result = serve(&prefetch, request, ret);

	text_list_done(&prefetch.ips);
	return result;
}
