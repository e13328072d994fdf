/* SPDX-License-Identifier: Apache-2.0 */
#include "node/recover.h"

#include "node/fences.h"
#include "node/history.h"
#include "node/leases.h"
#include "util/clock.h"

/* A lease that has a record but has not started was cut off while it was being fenced. */
static bool is_known(struct session *session, int64_t token)
{
	EACH (board, session->boards)
		if (board->lease == token)
			return board->lease_state >= LEASE_RUNNING || session->own.token == token ||
			       lock_is_held(session->locks, LOCK_CONTAINER, board->container);
	return false;
}

static int recover(struct session *session, int64_t token, bool *recovered, bool *set_back)
{
	CLEANUP(lease_done) struct lease lease = { 0 };
	CLEANUP(lease_done) struct lease stored = { 0 };
	CLEANUP(board_list_done) struct board_list held = { 0 };
	const char *state_dir = session->config->state_dir;

	lease.start_timeout = session->config->start_timeout_ms;

	int old = holder_read(state_dir, &session->node, token, &lease, &held, session->err);

	if (old)
		return old < 0 ? -1 : holder_remove(state_dir, token, session->err);

	int lost = store_load_lease(session->store, token, &stored, session->err);

	if (lost < 0)
		return -1;
	if (!lost && !lease_is_live(&stored))
		return holder_remove(state_dir, token, session->err);
	if (stored.state == LEASE_RELEASING)
		lease.state = LEASE_RELEASING;
	lease.serial = stored.serial;
	lease.named = true;
	lease.unfenced = lease.cgroups.count == 0 && !lease.held;
	lease.created_at = lease.started_at = clock_wall_ms();
	TEXT_COPY(lease.image, stored.image);
	lease_touch(&lease);
	store_forget_finished(session->store, &lease);
	EACH (cgroup, lease.cgroups)
		store_save_cgroup(session->store, token, cgroup);
	if (recover_boards(session, &lease, &held) < 0)
		return -1;
	history_note(session, lease_state_name(lease.state),
		     (struct note){ .lease = &lease, .detail = "restored from its recovery file" });
	if (lost)
		session_log(session, LOG_WARNING,
			    "the store had lost the lease %s, which is now restored",
			    lease.container);
	*recovered = true;
	*set_back |= lost;
	return 0;
}

int recover_holders(struct session *session, bool *recovered)
{
	CLEANUP(token_list_done) struct token_list tokens = { 0 };
	int result = holder_list(session->config->state_dir, &tokens, session->err);
	bool set_back = false;

	EACH (token, tokens)
		if (result == 0 && !is_known(session, *token))
			result = recover(session, *token, recovered, &set_back);
	if (result < 0 || !set_back)
		return result;
	return distrust_store(session) < 0 ? -1 : recover_outages(session);
}

int recover_strays(struct session *session)
{
	CLEANUP(token_list_done) struct token_list tokens = { 0 };
	bool stray = false, recovered = false;

	if (session_has_rebooted(session))
		return 0;

	int result = holder_list(session->config->state_dir, &tokens, session->err);

	EACH (token, tokens)
		stray |= !is_known(session, *token);
	if (result < 0 || !stray)
		return result;
	if (session_begin(session, STORE_WRITE) < 0)
		return -1;
	result = recover_holders(session, &recovered);
	if (result == 0 && recovered)
		result = fences_sync_all(session, &(struct device_list){ 0 });
	return session_end(session, result < 0 ? -1 : 1);
}

static int restore_cgroup(struct session *session, struct lease *lease,
			  const struct lease_cgroup *lost, struct lease_cgroup *earlier)
{
	CLEANUP(lease_list_done) struct lease_list leases = { 0 };

	if (store_load_leases_in(session->store, &lost->ref, &leases, session->err) < 0)
		return -1;
	EACH (other, leases)
		if (other->token != lease->token && other->state != LEASE_RELEASING)
			return 0;

	struct lease_cgroup *place = earlier ?: APPEND(lease->cgroups.items, lease->cgroups.count);

	if (!place)
		return error_oom(session->err);
	*place = *lost;
	lease->unfenced = false;
	store_save_cgroup(session->store, lease->token, lost);
	lease_save(session, lease);
	session_log(session, LOG_WARNING,
		    "the store had lost a cgroup of the lease %s, which is now restored",
		    lease->container);
	return 0;
}

int recover_cgroups(struct session *session, struct lease *lease)
{
	CLEANUP(lease_done) struct lease record = { 0 };
	CLEANUP(board_list_done) struct board_list held = { 0 };

	if (!lease_is_live(lease) || !lease->started_at)
		return 0;

	int none = holder_read(session->config->state_dir, &session->node, lease->token, &record,
			       &held, session->err);

	if (none)
		return none < 0 ? -1 : 0;
	EACH (cgroup, record.cgroups) {
		struct lease_cgroup *known = lease_find_cgroup(lease, cgroup->ref.path);

		if ((known && (!known->ref.inode || known->ref.inode == cgroup->ref.inode)) ||
		    cgroup_state(&cgroup->ref) == CGROUP_GONE)
			continue;
		if (session_begin(session, STORE_WRITE) < 0 ||
		    session_end(session, restore_cgroup(session, lease, cgroup, known)) < 0)
			return -1;
	}
	return 0;
}
