/* SPDX-License-Identifier: Apache-2.0 */
#include "node/session.h"

#include "node/supply.h"
#include "node/survey.h"
#include "store/boots.h"
#include "store/serial.h"
#include "util/clock.h"
#include "util/file.h"

#include <string.h>

#define SHOW_PROGRESS_EVERY_MS 250
#define LOCK_POLL_MS 5

static void forward_log(void *data, int priority, const char *message)
{
	observer_log(&((struct session *)data)->caller->observer, priority, "%s", message);
}

static void forward_progress(void *data, const char *step, const char *subject, uint64_t done,
			     uint64_t total)
{
	struct session *session = data;
	struct error kept = *session->err;

	observer_progress(&session->caller->observer, step, subject, done, total);
	if (!session->shown || session->in_transaction ||
	    clock_boot_ms() - session->shown_ms < SHOW_PROGRESS_EVERY_MS)
		return;
	session->shown_ms = clock_boot_ms();
	session->shown->progress_done = done;
	session->shown->progress_total = total;
	if (session_begin(session, STORE_WRITE) == 0) {
		store_save_lease(session->store, session->shown);
		session_end(session, 0);
	}
	*session->err = kept;
}

static bool is_cancelled(void *data)
{
	struct session *session = data;
	char token[TOKEN_NAME_SIZE];

	if (session->uncancellable)
		return false;
	lock_name_token(session->token, token);
	return observer_cancelled(&session->caller->observer) ||
	       (session->token && lock_is_held(session->locks, LOCK_CANCEL, token));
}

int session_open(struct session *session, const struct caller *caller, bool config_is_optional,
		 struct error *err)
{
	*session = (struct session){
		.caller = caller,
		.err = err,
		.observer = { forward_log, forward_progress, is_cancelled, session },
		.config_read_us = clock_boot_us(),
		.read_only = geteuid() != 0,
		.locks = -1,
	};
	return config_load(caller->config_path, config_is_optional, &session->config, session->err);
}

bool session_store_exists(const struct session *session)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/locks", session->config->state_dir);
	return access(path, F_OK) == 0;
}

int session_open_store(struct session *session)
{
	const struct config *config = session->config;

	if (file_read_small("/proc/sys/kernel/random/boot_id", session->boot_id,
			    sizeof(session->boot_id)) <= 0)
		return error_set(session->err, FPGALEASE_IO,
				 "cannot read the boot id: %m; mount /proc");
	session->boot_id[strcspn(session->boot_id, "\n")] = '\0';
	/* Before the store is read, so that the store can only be ahead of it. */
	session->least_serial = serial_read(config->state_dir);
	if (boots_check(config->state_dir, session->boot_id, session->err) < 0)
		return -1;
	if (session->read_only)
		return store_open(config->state_dir, session->boot_id, true, &session->store,
				  session->err);

	if (hierarchy_find(config->cgroup_version, &session->hierarchy, session->err) < 0)
		return -1;
	session->vendor = vendor_new(config, &session->hierarchy, true, &session->observer);
	if (!session->vendor)
		return error_oom(session->err);
	if (locks_prepare(config->state_dir, session->err) < 0)
		return -1;
	boots_record(config->state_dir, session->boot_id);
	session->locks = locks_open(config->state_dir, session->err);
	if (session->locks < 0)
		return -1;
	if (session->will_survey)
		vendor_warm(session->vendor);
	return store_open(config->state_dir, session->boot_id, false, &session->store,
			  session->err);
}

void session_close(struct session *session)
{
	/* Before the locks go, since they say that nothing of ours touches the boards. */
	vendor_free(session->vendor);
	if (session->store && !session->read_only)
		session_flush(session);
	store_close(session->store);
	close_at(&session->locks);
	supplies_drop(session);
	survey_free(session->survey);
	board_list_done(&session->boards);
	free(session->openers.items);
	free(session->events);
	free(session->counters.items);
	config_free(session->config);
}

int session_begin(struct session *session, enum store_access access)
{
	if (store_begin(session->store, access, &session->changed, session->err) < 0)
		return -1;
	session->in_transaction = true;
	session->events_before = session->event_count;
	session->counters_before = session->counters.count;
	session->writing = access != STORE_READ;
	if (session->changed &&
	    (store_load_node(session->store, &session->node, session->err) < 0 ||
	     store_load_boards(session->store, &session->boards, session->err) < 0))
		return session_end(session, -1);
	/* See store/serial.h. A store that was set back must stay behind until that is noticed. */
	if (access == STORE_WRITE_DURABLY && session->node.serial >= session->least_serial) {
		session->node.serial++;
		store_save_node(session->store, &session->node);
	}
	return 0;
}

static void log_events(struct session *session)
{
	for (size_t i = 0; i < session->event_count; i++) {
		const struct event *event = &session->events[i];
		bool grave = text_equal(event->event, "quarantined");

		if (*event->board)
			session_log(session, grave ? LOG_WARNING : LOG_INFO,
				    "board %s: %s%s%s%s%s%s%s", event->board, event->event,
				    *event->container ? ", container " : "", event->container,
				    *event->ip ? ", IP " : "", event->ip,
				    *event->detail ? ": " : "", event->detail);
	}
}

int session_end(struct session *session, int result)
{
	bool flushing = result >= 0 && session->writing;

	session->in_transaction = false;
	if (flushing) {
		store_add_events(session->store, session->events, session->event_count,
				 session->config->history_size);
		EACH (counter, session->counters)
			store_add_to_counter(session->store, counter);
	}
	if (result < 0 || store_commit(session->store, session->err) < 0) {
		store_rollback(session->store);
		session->event_count = session->events_before;
		session->counters.count = session->counters_before;
		return -1;
	}
	if (flushing) {
		log_events(session);
		session->event_count = session->counters.count = 0;
	}
	return result;
}

void session_flush(struct session *session)
{
	struct error kept = *session->err;

	if ((session->event_count || session->counters.count) &&
	    session_begin(session, STORE_WRITE) == 0)
		session_end(session, 0);
	*session->err = kept;
}

int session_read_lease(struct session *session, const char *container, int64_t token,
		       struct lease *ret)
{
	if (session_begin(session, STORE_READ) < 0)
		return -1;
	return session_end(session,
			   store_load_lease(session->store, container, token, ret, session->err));
}

struct board *session_board(const struct session *session, const char *id)
{
	EACH (board, session->boards)
		if (strcmp(board->hardware.id, id) == 0)
			return board;
	return NULL;
}

bool session_has_boards_of(const struct session *session, int64_t token)
{
	EACH (board, session->boards)
		if (board->lease == token)
			return true;
	return false;
}

const struct type_config *session_type_of(const struct session *session, const struct board *board)
{
	return config_find_type(session->config, board->type);
}

int session_check_cancel(struct session *session)
{
	if (!is_cancelled(session))
		return 0;
	if (observer_cancelled(&session->caller->observer))
		return error_cancelled(session->err);
	return error_set(session->err, FPGALEASE_CANCELLED,
			 "cancelled by post-complete, teardown or a higher attempt");
}

int session_lock(struct session *session, enum lock_kind kind, const char *name, bool shared)
{
	while (!lock_try(session->locks, kind, name, shared)) {
		if (errno != EAGAIN && errno != EACCES)
			return error_set(session->err, FPGALEASE_IO, "cannot lock %s: %m", name);
		if (session_check_cancel(session) < 0)
			return -1;
		clock_sleep_ms(LOCK_POLL_MS);
	}
	return 0;
}

/* For want of memory an entry is lost, rather than the lease that it describes. */
void session_note(struct session *session, const char *event, struct note note)
{
	struct event *added = APPEND(session->events, session->event_count);

	if (!added)
		return;
	added->at = clock_wall_ms();
	added->duration_ms = note.timed ? note.duration_ms : -1;
	TEXT_COPY(added->event, event);
	TEXT_COPY(added->container, note.lease ? note.lease->container : NULL);
	TEXT_COPY(added->user, note.lease ? note.lease->user : NULL);
	TEXT_COPY(added->board, note.board);
	TEXT_COPY(added->ip, note.ip);
	TEXT_COPY(added->detail, note.detail);
}

void session_count(struct session *session, const char *name, const char *type, const char *label,
		   double amount)
{
	struct counter *added = APPEND(session->counters.items, session->counters.count);

	if (!added)
		return;
	TEXT_COPY(added->name, name);
	TEXT_COPY(added->type, type);
	TEXT_COPY(added->label, label);
	added->value = amount;
}
