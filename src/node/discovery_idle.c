/* SPDX-License-Identifier: Apache-2.0 */
/* The discovery that may open boards. Sets of types are bits, by their place in the file. */
#include "node/discovery.h"
#include "store/holders.h"

struct idle_discovery {
	struct session *session;
	uint64_t reach[CONFIG_MAX_TYPES]; /* of each type whose plugin is still looking */
	uint64_t locked;
};

/* The types whose boards this type's plugin could open: every type's, until it has found some. */
static uint64_t find_reach(const struct session *session, size_t index)
{
	const struct config *config = session->config;
	uint64_t reach = session->discovery->shares[index];
	bool found = reach != 0;

	EACH (seen, *session->discovery)
		found |= seen->type == &config->types[index] && seen->hardware.present;
	for (size_t i = 0; i < config->type_count; i++)
		if (!found ||
		    text_equal(config->types[i].plugin_path, config->types[index].plugin_path))
			reach |= 1ull << i;
	return reach;
}

static void unlock_needless(struct idle_discovery *idle)
{
	const struct config *config = idle->session->config;
	uint64_t needed = 0;

	for (size_t i = 0; i < config->type_count; i++)
		needed |= idle->reach[i];
	for (size_t i = 0; i < config->type_count; i++)
		if (idle->locked & ~needed & 1ull << i)
			lock_drop(idle->session->locks, LOCK_TYPE, config->types[i].name);
	idle->locked &= needed;
}

static bool has_answered(struct vendor_call *call)
{
	struct idle_discovery *idle = call->data;

	idle->reach[call->type - idle->session->config->types] = 0;
	unlock_needless(idle);
	return false;
}

static uint64_t find_in_use(struct session *session)
{
	CLEANUP(token_list_done) struct token_list holders = { 0 };
	uint64_t in_use = 0;

	/* A new store has yet to learn of the containers that run. */
	if (!*session->node.boot_id) {
		int result = holder_list(session->config->state_dir, &holders, session->err);

		return result < 0 || holders.count ? UINT64_MAX : 0;
	}
	EACH (board, session->boards) {
		const struct type_config *type = session_type_of(session, board);

		if (board->lease && !session_has_rebooted(session))
			in_use |= type ? 1ull << (type - session->config->types) : UINT64_MAX;
	}
	return in_use;
}

int discovery_run_idle(struct session *session)
{
	const struct config *config = session->config;
	AUTO_FREE struct vendor_call *calls = calloc(config->type_count + 1, sizeof(*calls));
	struct idle_discovery idle = { session };
	size_t count = 0;

	if (!calls)
		return error_oom(session->err);
	if (discovery_ensure(session) < 0)
		return -1;
	/* With a type's lock no lease of it can begin, so the locks come before the look. */
	for (size_t i = 0; i < config->type_count; i++)
		if (lock_try(session->locks, LOCK_TYPE, config->types[i].name, false))
			idle.locked |= 1ull << i;

	int result = session_read(session);
	uint64_t unused = result < 0 ? 0 : idle.locked & ~find_in_use(session);

	for (size_t i = 0; i < config->type_count; i++) {
		uint64_t reach = find_reach(session, i);

		if (reach & ~unused)
			continue;
		idle.reach[i] = reach;
		calls[count++] =
			(struct vendor_call){ VENDOR_DISCOVER, &config->types[i], .flag = true,
					      .then = has_answered, .data = &idle };
	}
	unlock_needless(&idle);
	vendor_run(session->vendor, calls, count);
	for (size_t i = 0; i < count; i++) {
		if (vendor_failed(&calls[i]) && calls[i].error.code != FPGALEASE_CANCELLED)
			session_log(session, LOG_WARNING, "%s", calls[i].error.message);
		vendor_call_done(&calls[i]);
	}
	discovery_forget(session);
	return result;
}

int discovery_await_idle(struct session *session, const struct type_config *type)
{
	const struct config *config = session->config;

	for (size_t i = 0; i < config->type_count; i++)
		if ((!type || type == &config->types[i]) &&
		    session_lock(session, LOCK_TYPE, config->types[i].name, true) < 0)
			return -1;
	return 0;
}
