/* SPDX-License-Identifier: Apache-2.0 */
#include "node/discovery.h"

#include "util/clock.h"

#include <string.h>

static void discovery_free(struct discovery *discovery)
{
	if (!discovery)
		return;
	EACH (found, *discovery)
		hardware_done(&found->hardware);
	free(discovery->items);
	free(discovery->calls);
	free(discovery);
}

void discovery_forget(struct session *session)
{
	discovery_free(TAKE(session->discovery));
}

/* Among the first `count`: those of earlier types. */
static struct found_board *find_same(struct discovery *discovery, size_t count,
				     const struct hardware *board)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(discovery->items[i].hardware.id, board->id) == 0)
			return &discovery->items[i];
	for (size_t i = 0; i < count; i++)
		if (hardware_overlaps(&discovery->items[i].hardware, board))
			return &discovery->items[i];
	return NULL;
}

/* One card that several types see is one board, of the first that offers it. */
static int add_type(struct discovery *discovery, struct vendor_call *call, struct error *err)
{
	size_t earlier = discovery->count;
	int offered = 0;

	EACH (board, call->found) {
		struct found_board *same = find_same(discovery, earlier, board);

		if (same) {
			size_t own = call - discovery->calls,
			       other = same->type - discovery->calls->type;

			discovery->shares[own] |= 1ull << other;
			discovery->shares[other] |= 1ull << own;
		}
		if ((same && same->hardware.offered) || offered == call->type->count)
			board->offered = false;
		offered += board->offered;
		if (!same && discovery->count == CONFIG_MAX_BOARDS)
			return error_raise(err, REASON_SETTING, "narrow `allowed`",
					   "this node has more than %d boards", CONFIG_MAX_BOARDS);
		if (same && !board->offered) {
			if (!hardware_absorb(&same->hardware, board))
				return error_oom(err);
			continue;
		}
		if (!same)
			same = APPEND(discovery->items, discovery->count);
		if (!same || !hardware_absorb(board, &same->hardware))
			return error_oom(err);
		hardware_done(&same->hardware);
		*same = (struct found_board){ *board, call->type };
		board->nodes = NULL;
	}
	return 0;
}

int discovery_ensure(struct session *session)
{
	if (session->discovery)
		return 0;

	const struct config *config = session->config;
	struct discovery *discovery = calloc(1, sizeof(*discovery));
	int result = 0;

	if (!discovery ||
	    !(discovery->calls = calloc(config->type_count + 1, sizeof(*discovery->calls)))) {
		free(discovery);
		return error_oom(session->err);
	}
	for (size_t i = 0; i < config->type_count; i++) {
		discovery->calls[i].op = VENDOR_DISCOVER;
		discovery->calls[i].type = &config->types[i];
	}
	discovery->began_us = clock_boot_us();
	vendor_run(session->vendor, discovery->calls, config->type_count);
	for (struct vendor_call *call = discovery->calls; call->type; call++) {
		if (result == 0 && !vendor_failed(call))
			result = add_type(discovery, call, session->err);
		if (vendor_failed(call) && call->error.code == FPGALEASE_CANCELLED)
			result = error_cancelled(session->err);
		vendor_call_done(call);
	}
	if (result < 0) {
		discovery_free(discovery);
		return -1;
	}
	session->discovery = discovery;
	return 0;
}

int discovery_check(struct session *session, const struct type_config *type)
{
	for (const struct vendor_call *call = session->discovery->calls; call->type; call++) {
		if ((!type || call->type == type) && vendor_failed(call)) {
			*session->err = call->error;
			return -1;
		}
	}
	return 0;
}

const struct found_board *discovery_find(const struct discovery *discovery, const char *name)
{
	EACH (found, *discovery)
		if (strcmp(found->hardware.id, name) == 0)
			return found;
	EACH (found, *discovery)
		if (hardware_answers_to(&found->hardware, name))
			return found;
	return NULL;
}

const struct hardware *discovery_hardware(const struct session *session, const struct board *board)
{
	const struct found_board *found = discovery_find(session->discovery, board->hardware.id);

	if (found && found->type == session_type_of(session, board) && !board->config_pinned)
		return &found->hardware;
	return &board->hardware;
}
