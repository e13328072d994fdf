/* SPDX-License-Identifier: Apache-2.0 */
#include "node/session.h"

#include "node/discovery.h"
#include "node/history.h"
#include "node/images.h"
#include "store/boots.h"
#include "store/serial.h"
#include "store/wakeups.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#define SAVE_PROGRESS_EVERY_MS 250
#define LOCK_POLL_MS 5
#define STOPPED_CALLER_POLL_MS 250

static void forward_log(void *data, int priority, const char *message)
{
	observer_log(&((struct session *)data)->caller->observer, priority, "%s", message);
}

/* Progress is saved so that `status` can show it. */
static void forward_progress(void *data, const char *step, const char *subject, uint64_t done,
			     uint64_t total)
{
	struct session *session = data;
	struct error kept = *session->err;

	observer_progress(&session->caller->observer, step, subject, done, total);
	if (!session->own.progress_at_ms || session->transaction.open ||
	    clock_boot_ms() - session->own.progress_at_ms < SAVE_PROGRESS_EVERY_MS)
		return;
	session->own.progress_at_ms = clock_boot_ms();
	if (session_begin(session, STORE_WRITE) == 0) {
		store_save_progress(session->store, session->own.token, done, total);
		session_end(session, 0);
	}
	*session->err = kept;
}

static bool is_asked_to_give_up(const struct session *session)
{
	char token[TOKEN_NAME_SIZE];

	lock_name_token(session->own.token, token);
	return observer_cancelled(&session->caller->observer) ||
	       (session->own.token && lock_is_held(session->locks, LOCK_CANCEL, token));
}

static bool is_cancelled(void *data)
{
	struct session *session = data;

	/* Slow work calls this often, so a waiter that is only busy does not seem stopped. */
	wakeup_acknowledge(session->own.wakeup);
	if (session->give_up_ms && clock_boot_ms() >= session->give_up_ms)
		return true;
	return !session->uncancellable && is_asked_to_give_up(session);
}

int session_open(struct session *session, const struct caller *caller, bool config_is_optional,
		 struct error *err)
{
	*session = (struct session){
		.caller = caller,
		.err = err,
		.observer = { forward_log, forward_progress, is_cancelled, session,
			      caller->observer.verbosity },
		.config_read_us = clock_boot_us(),
		.read_only = geteuid() != 0,
		.locks = -1,
		.own.wakeup = -1,
	};
	return config_load(caller->config_path, config_is_optional, &session->config, err);
}

bool session_store_exists(const struct session *session)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/locks", session->config->state_dir);
	return access(path, F_OK) == 0;
}

static int open_for_root(struct session *session)
{
	const struct config *config = session->config;

	if (hierarchy_find(config->cgroup_version, &session->hierarchy, session->err) < 0)
		return -1;
	session->vendor = vendor_new(config, &session->hierarchy, true, &session->observer);
	if (!session->vendor)
		return error_oom(session->err);
	if (locks_prepare(config->state_dir, session->err) < 0)
		return -1;
	boots_record(config->state_dir, session->boot_id);
	session->locks = locks_open(config->state_dir, session->err);
	return session->locks < 0 ? -1 : 0;
}

int session_open_store(struct session *session)
{
	const char *state_dir = session->config->state_dir;

	if (file_read_small("/proc/sys/kernel/random/boot_id", session->boot_id,
			    sizeof(session->boot_id)) <= 0)
		return error_raise(session->err, REASON_FILE, "mount /proc",
				   "cannot read the boot id: %m");
	session->boot_id[strcspn(session->boot_id, "\n")] = '\0';
	/* Before the store is read, so that the store can only be ahead of it. */
	session->least_serial = serial_read(state_dir);
	if (boots_check(state_dir, session->boot_id, session->err) < 0 ||
	    (!session->read_only && open_for_root(session) < 0))
		return -1;
	return store_open(state_dir, session->read_only, &session->store, session->err);
}

static void config_free_at(struct config **config)
{
	config_free(*config);
}

int session_reload(struct session *session)
{
	CLEANUP(config_free_at) struct config *config = NULL;
	int64_t read_us = clock_boot_us();

	if (!config_file_has_changed(session->config)) {
		session->config_read_us = read_us;
		return 0;
	}
	if (config_load(session->caller->config_path, false, &config, session->err) < 0)
		return -1;
	if (!text_equal(config->state_dir, session->config->state_dir) ||
	    config->cgroup_version != session->config->cgroup_version)
		return error_raise(session->err, REASON_SETTING, "try again",
				   "%s: state_dir or cgroup_version changed during this call",
				   config->path);

	struct vendor *vendor = vendor_new(config, &session->hierarchy, true, &session->observer);

	if (!vendor)
		return error_oom(session->err);
	vendor_free(session->vendor);
	images_drop(session);
	discovery_forget(session);
	config_free(session->config);
	session->vendor = vendor;
	session->config = TAKE(config);
	session->config_read_us = read_us;
	return 1;
}

void session_close(struct session *session)
{
	struct unsaved_history *history = &session->history;
	struct error kept = *session->err;

	/* End the workers first: a free lock says that nothing touches the board. */
	vendor_free(session->vendor);
	if (session->store && !session->read_only &&
	    (history->event_count || history->counters.count) &&
	    session_begin(session, STORE_WRITE) == 0)
		session_end(session, 0);
	*session->err = kept;
	store_close(session->store);
	locks_close(&session->locks);
	images_drop(session);
	discovery_forget(session);
	board_list_done(&session->boards);
	free(history->events);
	free(history->counters.items);
	config_free(session->config);
}

int session_begin(struct session *session, enum store_access access)
{
	if (store_begin(session->store, access, &session->transaction.others_wrote, session->err) <
	    0)
		return -1;
	session->transaction.open = true;
	session->transaction.wakes_waiters = false;
	session->transaction.writing = access != STORE_READ;
	session->history.events_before = session->history.event_count;
	session->history.counters_before = session->history.counters.count;
	if (session->transaction.others_wrote &&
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

int session_end(struct session *session, int result)
{
	bool saving = result >= 0 && session->transaction.writing;

	session->transaction.open = false;
	if (saving)
		history_write(session);
	if (result < 0 || store_commit(session->store, session->err) < 0) {
		store_rollback(session->store);
		session->history.event_count = session->history.events_before;
		session->history.counters.count = session->history.counters_before;
		return -1;
	}
	if (saving)
		history_was_saved(session);
	if (session->transaction.wakes_waiters)
		wakeup_send_all(session->config->state_dir);
	return result;
}

int session_read(struct session *session)
{
	return session_begin(session, STORE_READ) < 0 ? -1 : session_end(session, 0);
}

int session_read_lease(struct session *session, int64_t token, struct lease *ret)
{
	if (session_begin(session, STORE_READ) < 0)
		return -1;
	return session_end(session, store_load_lease(session->store, token, ret, session->err));
}

int session_read_live_leases(struct session *session, struct lease_list *ret)
{
	if (session_begin(session, STORE_READ) < 0)
		return -1;
	return session_end(session, store_load_leases(session->store, LEASE_WAITING,
						      LEASE_RELEASING, ret, session->err));
}

struct board *session_board(const struct session *session, const char *id)
{
	EACH (board, session->boards)
		if (strcmp(board->hardware.id, id) == 0)
			return board;
	return NULL;
}

const struct type_config *session_type_of(const struct session *session, const struct board *board)
{
	return config_find_type(session->config, board->type);
}

bool session_has_rebooted(const struct session *session)
{
	return !text_equal(session->node.boot_id, session->boot_id);
}

bool session_config_is_outdated(const struct session *session)
{
	return session->node.config_hash != (int64_t)session->config->hash &&
	       !session_has_rebooted(session) &&
	       session->node.config_read_us > session->config_read_us;
}

int session_require_enabled(struct session *session)
{
	if (session->config->enabled)
		return 0;
	return error_raise(session->err, REASON_DISABLED,
			   REMEDY("set enabled = true in [fpga] of %s", session->config->path),
			   "FPGA boards are disabled on this node");
}

int session_check_cancel(struct session *session)
{
	if (!is_cancelled(session))
		return 0;
	if (observer_cancelled(&session->caller->observer))
		return error_cancelled(session->err);
	return error_raise(session->err, REASON_ENDED, NULL,
			   "cancelled by post-complete, teardown or a higher attempt");
}

int session_sleep(struct session *session, int64_t ms)
{
	struct pollfd awaited[] = { { session->own.wakeup, POLLIN },
				    { session->caller->socket, POLLRDHUP } };
	struct timespec limit = { ms / 1000, ms % 1000 * 1000000 };
	sigset_t all, before;

	/* Block signals until ppoll(), so that one which cancels the call is not missed. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);

	bool woken = ms > 0 && !observer_cancelled(&session->caller->observer) &&
		     ppoll(awaited, COUNT_OF(awaited), &limit, &before) > 0;

	sigprocmask(SIG_SETMASK, &before, NULL);
	/* Ctrl-Z does not stop an engine, which would take boards that its caller cannot use. */
	while (session->caller->socket >= 0 && process_is_stopped(getppid()) &&
	       !is_asked_to_give_up(session))
		clock_sleep_ms(STOPPED_CALLER_POLL_MS);
	return session_check_cancel(session) < 0 ? -1 : woken;
}

int session_lock(struct session *session, enum lock_kind kind, const char *name, bool shared)
{
	struct lock_watch watch = { 0 };

	while (!lock_try(session->locks, kind, name, shared)) {
		if (errno != EAGAIN && errno != EACCES)
			return error_raise(session->err, REASON_STORE, NULL, "cannot lock %s: %m",
					   name);
		if (session_check_cancel(session) < 0)
			return -1;
		lock_wake_holder(session->locks, kind, name, &watch);
		clock_sleep_ms(LOCK_POLL_MS);
	}
	return 0;
}
