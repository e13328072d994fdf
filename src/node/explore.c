/* SPDX-License-Identifier: Apache-2.0 */
/* The discovery that may open boards. Sets of types are bits, by their place in the file. */
#include "node/survey.h"
#include "store/holders.h"

struct exploration {
	struct session *session;
	uint64_t reach[CONFIG_MAX_TYPES]; /* of each type that is still being explored */
	uint64_t locked;
};

/* The types whose boards this type's plugin could open: every type's, until it has found some. */
static uint64_t find_reach(const struct session *session, size_t index)
{
	const struct config *config = session->config;
	uint64_t reach = session->survey->shares[index];
	bool found = reach != 0;

	EACH (seen, *session->survey)
		found |= seen->type == &config->types[index] && seen->hardware.present;
	for (size_t i = 0; i < config->type_count; i++)
		if (!found ||
		    text_equal(config->types[i].plugin_path, config->types[index].plugin_path))
			reach |= 1ull << i;
	return reach;
}

static void unlock_needless(struct exploration *exploration)
{
	const struct config *config = exploration->session->config;
	uint64_t needed = 0;

	for (size_t i = 0; i < config->type_count; i++)
		needed |= exploration->reach[i];
	for (size_t i = 0; i < config->type_count; i++)
		if (exploration->locked & ~needed & 1ull << i)
			lock_drop(exploration->session->locks, LOCK_TYPE, config->types[i].name);
	exploration->locked &= needed;
}

static bool explored(struct vendor_call *call)
{
	struct exploration *exploration = call->data;

	exploration->reach[call->type - exploration->session->config->types] = 0;
	unlock_needless(exploration);
	return false;
}

static uint64_t find_in_use(struct session *session)
{
	struct token_list holders = { 0 };
	uint64_t in_use = 0;

	/* A new store has yet to learn of the containers that run. */
	if (!*session->node.boot_id) {
		int result = holder_list(session->config->state_dir, &holders, session->err);

		free(holders.items);
		return result < 0 || holders.count ? UINT64_MAX : 0;
	}
	EACH (board, session->boards) {
		const struct type_config *type = session_type_of(session, board);

		if (board->lease && text_equal(session->node.boot_id, session->boot_id))
			in_use |= type ? 1ull << (type - session->config->types) : UINT64_MAX;
	}
	return in_use;
}

int survey_explore(struct session *session)
{
	const struct config *config = session->config;
	AUTO_FREE struct vendor_call *calls = calloc(config->type_count + 1, sizeof(*calls));
	struct exploration exploration = { session };
	size_t count = 0;

	if (!calls)
		return error_oom(session->err);
	if (survey_take(session) < 0)
		return -1;
	/* With a type's lock no lease of it can begin, so the locks come before the look. */
	for (size_t i = 0; i < config->type_count; i++)
		if (lock_try(session->locks, LOCK_TYPE, config->types[i].name, false))
			exploration.locked |= 1ull << i;

	int result = session_begin(session, STORE_READ) < 0 ? -1 : session_end(session, 0);
	uint64_t idle = result < 0 ? 0 : exploration.locked & ~find_in_use(session);

	for (size_t i = 0; i < config->type_count; i++) {
		uint64_t reach = find_reach(session, i);

		if (reach & ~idle)
			continue;
		exploration.reach[i] = reach;
		calls[count++] =
			(struct vendor_call){ VENDOR_DISCOVER, &config->types[i], .flag = true,
					      .then = explored, .data = &exploration };
	}
	unlock_needless(&exploration);
	vendor_run(session->vendor, calls, count);
	for (size_t i = 0; i < count; i++) {
		if (vendor_failed(&calls[i]) && calls[i].error.code != FPGALEASE_CANCELLED)
			session_log(session, LOG_WARNING, "%s", calls[i].error.message);
		vendor_call_done(&calls[i]);
	}
	return result;
}
