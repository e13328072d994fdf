/* SPDX-License-Identifier: Apache-2.0 */
#include "lease/time_limit.h"

#include "lease/holdings.h"
#include "lease/notice.h"
#include "node/history.h"
#include "node/leases.h"
#include "util/clock.h"
#include "util/duration.h"

#include <signal.h>

#define WARN_BEFORE_MS (5 * MINUTE_MS)
#define RUN_ENDS_WITHIN_MS 12000 /* what `run` takes at most to end its program by itself */

/* Of two limits, where 0 is none. */
static int64_t shorter(int64_t a, int64_t b)
{
	return !a || (b && b < a) ? b : a;
}

int time_limit_check(struct session *session, const struct lease *lease, int64_t length_ms)
{
	EACH (holding, lease->holdings) {
		const struct type_config *type = holding_type(session, holding);

		if (!type || !type->max_lease_time_ms || length_ms <= type->max_lease_time_ms)
			continue;
		error_record(session->err, REASON_POLICY, "ask for less",
			     "max_lease_time of type %s: a lease may last %s in all", type->name,
			     format_age(type->max_lease_time_ms).text);
		TEXT_COPY(session->err->rule, "max_lease_time");
		return -1;
	}
	return 0;
}

void time_limit_set(const struct session *session, struct lease *lease, bool starting)
{
	int64_t most_ms = 0, default_ms = 0;

	EACH (holding, lease->holdings) {
		const struct type_config *type = holding_type(session, holding);

		most_ms = shorter(most_ms, type ? type->max_lease_time_ms : 0);
		default_ms = shorter(default_ms, type ? type->default_lease_time_ms : 0);
	}

	int64_t length_ms = shorter(most_ms, lease->asked_time_ms ?: default_ms);

	if (starting)
		lease->expires_ms = length_ms ? lease->started_ms + length_ms : 0;
	/* A reservation has a limit too, or renewing it would keep its boards for ever. */
	else if (!lease->started_at && !lease->expires_ms && most_ms)
		lease->expires_ms = clock_boot_ms() + most_ms;
}

/* Such a lease's `run` follows the time limit itself. */
static bool is_followed_by_run(const struct lease *lease)
{
	return !lease->held && lease->runner.pid && process_is_alive(&lease->runner);
}

bool time_limit_may_end(const struct lease *lease)
{
	/* Ending it would free no board, since an executor's processes are never killed. */
	EACH (cgroup, lease->cgroups)
		if (cgroup->origin == CGROUP_OF_EXECUTOR && !lease->held &&
		    cgroup_state(&cgroup->ref) >= CGROUP_POPULATED)
			return false;
	if (is_followed_by_run(lease) && clock_boot_ms() < lease->expires_ms + RUN_ENDS_WITHIN_MS)
		return false;
	return lease_is_overdue(lease);
}

static int save_limit(struct session *session, struct lease *lease, const char *event,
		      const char *detail)
{
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	lease_save(session, lease);
	history_note(session, event, (struct note){ .lease = lease, .detail = detail });
	session->transaction.wakes_waiters = true;
	if (session_end(session, lease->holdings.count ? lease_record_holder(session, lease) : 0) <
	    0)
		return -1;
	/* `run` then asks for the new limit. Any other process ignores this signal by default. */
	if (is_followed_by_run(lease))
		kill(lease->runner.pid, SIGURG);
	return 0;
}

int time_limit_extend(struct session *session, struct lease *lease, int64_t by_ms)
{
	char detail[64];

	if (!lease->expires_ms)
		return 0;
	if (*lease->released_by && session->caller->account)
		return error_raise(session->err, REASON_PRIVILEGE, "only root can extend it now",
				   "the lease %s was %s", lease->container, lease->released_by);
	if (time_limit_check(session, lease, lease->expires_ms + by_ms - lease->started_ms) < 0)
		return -1;
	lease->expires_ms += by_ms;
	lease->warned = false;
	TEXT_FORMAT(detail, "by %s", format_age(by_ms).text);
	return save_limit(session, lease, "extended", detail);
}

int time_limit_give_grace(struct session *session, struct lease *lease, int64_t grace_ms)
{
	int64_t now_ms = clock_boot_ms();

	lease->expires_ms = shorter(lease->expires_ms, now_ms + grace_ms);
	if (save_limit(session, lease, "grace", lease->released_by) < 0)
		return -1;
	notice_tell_holder(session, lease, "the lease %s ends in %s, as it was %s",
			   lease->container, format_age(lease->expires_ms - now_ms).text,
			   lease->released_by);
	return 0;
}

int time_limit_warn(struct session *session, const struct lease *lease)
{
	int64_t left_ms = lease->expires_ms - clock_boot_ms();

	if (!lease->held || lease->state != LEASE_RUNNING || !lease->expires_ms || lease->warned ||
	    left_ms > WARN_BEFORE_MS)
		return 0;
	notice_tell_holder(session, lease,
			   "the lease %s ends in %s; to keep it, use fpgalease extend",
			   lease->container, format_age(left_ms).text);
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	store_save_warned(session->store, lease->token);
	return session_end(session, 0);
}
