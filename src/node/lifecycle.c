/* SPDX-License-Identifier: Apache-2.0 */
#include "node/lifecycle.h"

#include "node/idle.h"
#include "store/holders.h"
#include "store/outages.h"
#include "util/clock.h"

#define TO(state) (1u << LEASE_##state)

static const struct {
	const char *name;
	unsigned int next;
} states[] = {
	[LEASE_RESERVED] = { "reserved", TO(FETCHING) | TO(RUNNING) | TO(RELEASING) | TO(FAILED) },
	[LEASE_FETCHING] = { "fetching", TO(PROGRAMMING) | TO(RELEASING) | TO(FAILED) },
	[LEASE_PROGRAMMING] = { "programming", TO(RUNNING) | TO(RELEASING) | TO(FAILED) },
	[LEASE_RUNNING] = { "running", TO(RELEASING) },
	[LEASE_RELEASING] = { "releasing", TO(RELEASED) | TO(FAILED) },
	[LEASE_RELEASED] = { "released", 0 },
	[LEASE_FAILED] = { "failed", 0 },
};

const char *lease_state_name(enum lease_state state)
{
	return states[state].name;
}

bool lease_may_move(enum lease_state from, enum lease_state to)
{
	return states[from].next & 1u << to;
}

int lease_move(struct session *session, struct lease *lease, enum lease_state to,
	       const char *detail)
{
	int64_t now = clock_wall_ms();

	if (!lease_may_move(lease->state, to))
		return error_set(session->err, FPGALEASE_INTERNAL,
				 "the lease of %s cannot go from %s to %s; report this as a bug",
				 lease->container, states[lease->state].name, states[to].name);
	lease->state = to;
	lease->progress_done = lease->progress_total = 0;
	if (to == LEASE_RUNNING)
		lease->started_at = now;
	if (!lease_is_live(lease))
		lease->finished_at = now;
	session_note(session, states[to].name,
		     (struct note){ .lease = lease,
				    .detail = detail,
				    .timed = to == LEASE_RUNNING || !lease_is_live(lease),
				    .duration_ms = now > lease->created_at ? now - lease->created_at
									   : 0 });
	return 0;
}

struct lease_cgroup *lease_find_cgroup(const struct lease *lease, const char *path)
{
	EACH (cgroup, lease->cgroups)
		if (text_equal(cgroup->ref.path, path))
			return cgroup;
	return NULL;
}

/* An executor's cgroup may be empty for a while: before its job starts, and between two steps. */
static bool keeps_lease_alive(const struct lease *lease, const struct lease_cgroup *cgroup,
			      bool in_time)
{
	enum cgroup_state state = cgroup_state(&cgroup->ref);

	if (state == CGROUP_GONE || state == CGROUP_UNKNOWN)
		return state == CGROUP_UNKNOWN;
	if (!lease->started_at || (cgroup->origin == CGROUP_FOR_PROCESS && !lease->by_reserve))
		return state == CGROUP_POPULATED;
	return idle_time_ms(&cgroup->ref, state) < lease->start_timeout || in_time ||
	       state == CGROUP_POPULATED;
}

bool lease_is_dead(const struct lease *lease)
{
	bool in_time = clock_boot_ms() < lease->idle_until_ms;
	bool alive = in_time && (lease->by_reserve || lease->unfenced || lease->cgroups.count == 0);

	if (lease->state == LEASE_RELEASING)
		return true;
	EACH (cgroup, lease->cgroups)
		alive |= keeps_lease_alive(lease, cgroup, in_time);
	return !alive;
}

bool lease_is_overdue(const struct lease *lease)
{
	return lease->expires_ms && clock_boot_ms() >= lease->expires_ms;
}

void lease_touch(struct lease *lease)
{
	lease->idle_until_ms = clock_boot_ms() + lease->start_timeout;
}

int lease_record_holder(struct session *session, const struct lease *lease)
{
	return holder_write(session->config->state_dir, &session->node, lease, &session->boards,
			    session->err);
}

const char *board_state_name(const struct board *board)
{
	if (!board->hardware.present)
		return "missing";
	if (board->lease)
		return board->phase == LEASE_RELEASING ? "releasing" : "leased";
	if (board->quarantined)
		return "quarantined";
	return board->drained ? "drained" : "free";
}

bool board_is_usable(const struct board *board)
{
	return board->hardware.offered && board->hardware.present && !board->drained &&
	       !board->quarantined;
}

bool board_is_free(const struct board *board)
{
	return board_is_usable(board) && !board->lease && !board->frozen;
}

bool board_is_former(const struct board *board)
{
	return !board->hardware.offered && !board->hardware.present && !board->lease;
}

bool board_opens(const struct board *board, const struct node *node)
{
	return node->role == FPGALEASE_NODE_TENANT || node->role == FPGALEASE_NODE_SHARED ||
	       (node->role == FPGALEASE_NODE_PROGRAMMING && board->programmable);
}

struct image_name board_coming_image(const struct board *board)
{
	struct image_name name = wanted_image(board->wanted);

	if (!*name.ip)
		TEXT_COPY(name.ip, board->contents.ip);
	return name;
}

static void changed_hands(struct board *board)
{
	board->since_at = clock_wall_ms();
	board->since_ms = clock_boot_ms();
}

void board_lend(struct session *session, struct board *board, const struct lease *lease,
		const char *wanted, int slot)
{
	const struct type_config *type = session_type_of(session, board);

	board->lease = lease->token;
	board->phase = LEASE_RESERVED;
	board->slot = slot;
	board->programmable = type && type->tenant_programs;
	board->reprogrammed = false;
	TEXT_COPY(board->container, lease->container);
	TEXT_COPY(board->user, lease->user);
	TEXT_COPY(board->wanted, wanted);
	changed_hands(board);
	store_save_board(session->store, board);
	session_note(session, "leased",
		     (struct note){ lease, board->hardware.id, wanted_image(wanted).ip });
}

void board_hand_over(struct session *session, struct board *board, const struct lease *lease)
{
	const struct type_config *type = session_type_of(session, board);
	const struct plugin_info *plugin = type ? vendor_plugin(session->vendor, type) : NULL;
	struct contents *contents = &board->contents;
	bool same_user = *lease->user && text_equal(lease->user, contents->last_user);

	if (contents->exposure != EXPOSED_TO_NOBODY && !same_user)
		contents->exposure = EXPOSED_TO_ANYONE;
	if (contents->exposure == EXPOSED_TO_NOBODY &&
	    (board->programmable || !plugin || plugin->flags & FPGALEASE_PLUGIN_TENANT_PROGRAMS))
		contents->exposure = *lease->user ? EXPOSED_TO_LAST_USER : EXPOSED_TO_ANYONE;
	contents->dirty = true;
	TEXT_COPY(contents->last_user, lease->user);
	TEXT_COPY(board->user, lease->user);
	board->phase = LEASE_RUNNING;
	store_save_board(session->store, board);
}

void board_take_back(struct session *session, struct board *board, const struct lease *lease)
{
	/* Time since boot means nothing after a reboot. */
	bool timed = text_equal(session->node.boot_id, session->boot_id);

	session_note(session, "returned",
		     (struct note){ lease, board->hardware.id, board_coming_image(board).ip,
				    .timed = timed,
				    .duration_ms = clock_boot_ms() - board->since_ms });
	board->lease = 0;
	board->container[0] = board->user[0] = board->wanted[0] = '\0';
	board->reprogrammed = false;
	changed_hands(board);
	store_save_board(session->store, board);
}

void board_record_outage(struct session *session, const struct board *board)
{
	struct error why;

	if (outage_save(session->config->state_dir, board, &why) < 0)
		session_log(session, LOG_WARNING,
			    "board %s is out of service in the store alone: %s", board->hardware.id,
			    why.message);
}

void board_quarantine(struct session *session, struct board *board, const char *why)
{
	if (!board->lease)
		board->since_at = clock_wall_ms();
	board->quarantined = true;
	TEXT_COPY(board->reason, why);
	board_record_outage(session, board);
	store_save_board(session->store, board);
	session_note(session, "quarantined",
		     (struct note){ .board = board->hardware.id, .detail = why });
	session_count(session, "quarantines", board->type, "", 1);
}
