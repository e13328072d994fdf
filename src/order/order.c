/* SPDX-License-Identifier: Apache-2.0 */
#include "order/order.h"

#include "board/labels.h"

#include <string.h>

#define MAX_ASKS 1024

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(" \t\r\n", text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

static int parse_ask(char *text, struct ask *ask, struct error *err)
{
	bool counted = text[strcspn(text, "=:")] == '=';
	char *ip = text;
	const char *type = trim(strsep(&ip, "=:"));
	const char *count = counted ? trim(strsep(&ip, ":")) : "1";
	const char *fault = NULL;
	uint64_t number = 0;

	if (!text_is_id(type) || !TEXT_COPY(ask->type, type))
		fault = "no valid type";
	else if (!text_to_unsigned(count, INT32_MAX, &number))
		fault = "a count that is not a whole number, or is far too large";
	if (fault)
		return error_raise(err, REASON_ARGUMENT,
				   "write TYPE, TYPE:IP, TYPE=N or TYPE=N:IP, such as MCP=2:GEMM",
				   "it has %s", fault);
	ask->count = number;
	return ip ? wanted_parse(trim(ip), ask->ip, err) : 0;
}

int order_add_asks(struct order *order, const char *text, struct error *err)
{
	AUTO_FREE char *copy = strdup(text);

	if (!copy)
		return error_oom(err);
	for (char *rest = copy, *part; (part = strsep(&rest, ","));) {
		if (part != copy && !rest && !*trim(part))
			break;
		if (order->asks.count == MAX_ASKS)
			return error_raise(err, REASON_TOO_LARGE, "ask for less",
					   "the request has more than %d parts", MAX_ASKS);

		struct ask *ask = APPEND(order->asks.items, order->asks.count);

		if (!ask)
			return error_oom(err);
		if (parse_ask(part, ask, err) < 0)
			return error_prefix(err, "the request \"%.80s\"", text);
	}
	return 0;
}

static int parse_lists(const struct fpgalease_request *request, struct order *order,
		       struct error *err)
{
	const char *value;

	for (size_t at = 0; (value = request_next(request, "request", &at));)
		if (order_add_asks(order, value, err) < 0)
			return -1;
	for (size_t at = 0; (value = request_next(request, "tag", &at));)
		if (tags_add(order->tags, value, err) < 0)
			return -1;
	for (size_t at = 0; (value = request_next(request, "where", &at));)
		if (where_add(order->where, value, err) < 0)
			return -1;
	for (size_t at = 0; (value = request_next(request, "board", &at));) {
		if (!*value || strlen(value) >= NODE_PATH_SIZE)
			return error_raise(err, REASON_ARGUMENT,
					   "give an id that fpgalease status shows",
					   "--board \"%.80s\" is not valid", value);
		if (!text_list_add(&order->boards, value))
			return error_oom(err);
	}
	return 0;
}

static int parse_image(const char *path, struct order *order, struct error *err)
{
	if (!path)
		return 0;
	if (*order->ip)
		return error_raise(err, REASON_ARGUMENT, "give one",
				   "--ip and --image exclude each other");
	if (!*path || (*path != '/' && !getcwd(order->image, sizeof(order->image))) ||
	    !TEXT_APPEND(order->image, "%s%s", *path == '/' ? "" : "/", path))
		return error_raise(
			err, REASON_ARGUMENT,
			REMEDY("give a path of at most %zu bytes", sizeof(order->image) - 1),
			"--image \"%.80s\" is not valid", path);
	return 0;
}

static int parse_fence(const struct fpgalease_request *request, struct order *order,
		       struct error *err)
{
	const char *fence = request_text(request, "fence");
	int64_t pid = 0, runner = 0, while_pid = 0;

	order->cgroup = request_text(request, "cgroup");
	if (request_number(request, "pid", 1, INT32_MAX, &pid, err) < 0 ||
	    request_number(request, "runner", 1, INT32_MAX, &runner, err) < 0 ||
	    request_number(request, "while-pid", 1, INT32_MAX, &while_pid, err) < 0)
		return -1;
	if (fence && !text_equal(fence, "later"))
		return error_raise(err, REASON_ARGUMENT, NULL, "--fence takes only \"later\"");
	if (!!pid + !!order->cgroup + !!fence > 1)
		return error_raise(err, REASON_ARGUMENT, "give one",
				   "--pid, --cgroup and --fence exclude each other");
	if (pid && !process_find(pid, &order->process))
		return error_raise(err, REASON_PROCESS_GONE, "give the pid of a running process",
				   "there is no process %d to fence", (int)pid);
	if (pid && runner)
		process_find(runner, &order->runner);
	if (while_pid && !process_find(while_pid, &order->runner))
		return error_raise(err, REASON_ARGUMENT, "give the pid of a running process",
				   "--while-pid: there is no process %d", (int)while_pid);
	order->fence_later = fence != NULL;
	return 0;
}

int order_parse(const struct fpgalease_request *request, struct order *ret, struct error *err)
{
	const char *ip = request_text(request, "ip");

	*ret = (struct order){ .attempt = NO_ATTEMPT, .start_timeout_ms = -1 };
	if (request_id(request, "container", &ret->container, err) < 0 ||
	    (ip && wanted_parse(ip, ret->ip, err) < 0) ||
	    request_label(request, "user", &ret->user, err) < 0 ||
	    request_label(request, "account", &ret->account, err) < 0 ||
	    request_switch(request, "whole-card", &ret->whole_card, err) < 0 ||
	    request_switch(request, "reprogram", &ret->reprogram, err) < 0 ||
	    request_switch(request, "new", &ret->only_new, err) < 0 ||
	    request_number(request, "attempt", 0, INT32_MAX, &ret->attempt, err) < 0 ||
	    request_duration(request, "time", &ret->time_ms, err) < 0 ||
	    request_duration(request, "by", &ret->extend_by_ms, err) < 0 ||
	    request_switch(request, "only-shared", &ret->only_shared, err) < 0 ||
	    request_seconds(request, "wait", &ret->wait_ms, err) < 0 ||
	    request_seconds(request, "start-timeout", &ret->start_timeout_ms, err) < 0 ||
	    parse_image(request_text(request, "image"), ret, err) < 0 ||
	    parse_lists(request, ret, err) < 0)
		return -1;
	return parse_fence(request, ret, err);
}

void order_done(struct order *order)
{
	free(TAKE(order->asks.items));
	text_list_done(&order->boards);
}

bool order_wants_boards(const struct order *order)
{
	EACH (ask, order->asks)
		if (ask->count)
			return true;
	return order->boards.count > 0;
}
