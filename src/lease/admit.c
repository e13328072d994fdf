/* SPDX-License-Identifier: Apache-2.0 */
/* Refuses a request that is certain to fail, before it waits for a board or takes one. */
#include "admission/admission.h"
#include "lease/caller.h"
#include "lease/holdings.h"
#include "lease/steps.h"
#include "node/discovery.h"

static int check_rules(struct task *task, const struct holding *holding)
{
	const struct lease *lease = &task->lease;
	struct image_name name = wanted_image(holding->wanted);
	struct admission admission = {
		.type = holding_type(task->session, holding),
		.user = *lease->user ? lease->user : NULL,
		.ip = *name.ip ? name.ip : NULL,
		.own_image = text_equal(holding->wanted, WANTED_OWN_IMAGE),
	};

	if (!admission.type)
		return holdings_refuse_type(task->session, holding->type);
	EACH (other, lease->holdings)
		admission.count += text_equal(other->type, holding->type);
	return lease->load_only ? 0 : admission_check_request(&admission, task->session->err);
}

static int await_type(struct task *task, const struct holding *holding)
{
	return *holding->board
		       ? 0
		       : discovery_await_idle(task->session, holding_type(task->session, holding));
}

static int find_image(struct task *task, const struct holding *holding)
{
	CLEANUP(account_done) struct account reader = { 0 };
	struct session *session = task->session;
	const struct type_config *type = holding_type(session, holding);
	bool is_own = text_equal(holding->wanted, WANTED_OWN_IMAGE);

	if (discovery_ensure(session) < 0 || discovery_check(session, type) < 0)
		return -1;
	/* The executor may bring a reservation's own image only later. */
	if (!*holding->wanted || (is_own && task->only_reserves))
		return 0;

	int as_root = is_own ? caller_find_reader(session, task->lease.user, task->order->account,
						  &reader)
			     : 1;
	struct own_image own = { task->lease.image, as_root ? NULL : &reader };

	return as_root >= 0 && images_peek(session, type, holding->wanted, &own) ? 0 : -1;
}

/* Passes over a holding that asks the same as the one before it. */
static int each_request(struct task *task,
			int (*visit)(struct task *task, const struct holding *holding))
{
	const struct holding *last = NULL;

	EACH (holding, task->lease.holdings) {
		if (holding->progress != HOLDING_REQUESTED ||
		    (last && text_equal(last->type, holding->type) &&
		     text_equal(last->wanted, holding->wanted)))
			continue;
		if (visit(task, holding) < 0)
			return -1;
		last = holding;
	}
	return 0;
}

int lease_admit(struct task *task)
{
	if (holdings_are_requested(&task->lease) && session_require_enabled(task->session) < 0)
		return -1;
	if (each_request(task, check_rules) < 0 || each_request(task, await_type) < 0 ||
	    each_request(task, find_image) < 0)
		return -1;
	task->done.admitted = true;
	return 0;
}
