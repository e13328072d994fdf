/* SPDX-License-Identifier: Apache-2.0 */
/* The store, and the leases in it that should have ended. */
#include "commands/doctor/doctor.h"
#include "node/leases.h"
#include "node/reconcile.h"
#include "store/boots.h"
#include "store/holders.h"
#include "util/clock.h"
#include "util/trust.h"

#include <fcntl.h>

static int read_copy(struct doctor *doctor)
{
	struct session *session = doctor->session;

	if (session_open_store(session) < 0 || store_check(session->store, session->err) < 0 ||
	    session_begin(session, STORE_READ) < 0)
		return -1;
	doctor->booted = text_equal(session->node.boot_id, session->boot_id);
	return session_end(session, doctor->booted
					    ? store_load_leases(session->store, LEASE_RESERVED,
								LEASE_RELEASING, &doctor->leases,
								session->err)
					    : 0);
}

int doctor_read_store(struct doctor *doctor, struct error *err)
{
	struct session *session = doctor->session;
	int result, tries = STORE_READ_TRIES;

	session->read_only = true;
	do {
		store_close(TAKE(session->store));
		lease_list_done(&doctor->leases);
		result = read_copy(doctor);
	} while (result < 0 && session->err->reason == REASON_IN_USE && --tries > 0);
	*err = *session->err;
	doctor->booted &= result == 0;
	doctor->current = doctor->booted && !reconcile_is_due(session);
	if (!doctor->booted) {
		board_list_done(&session->boards);
		lease_list_done(&doctor->leases);
	}
	return result;
}

static void check_state_dir(struct doctor *doctor)
{
	const char *state_dir = doctor->config->state_dir;
	char existing[PATH_MAX];
	struct error err;

	TEXT_COPY(existing, state_dir);
	cut_to_existing(existing);
	if (trust_check(state_dir, "state_dir", &err) < 0 && errno != ENOENT) {
		doctor_relay(doctor, LEVEL_ERROR, &err, "set state_dir to a directory of root's");
	} else if (doctor->root && access(existing, W_OK | X_OK) < 0) {
		doctor_say(doctor, LEVEL_ERROR, "state_dir: cannot write in %s: %m", existing);
		doctor_advise(doctor, "set state_dir to a directory on a disk that can be written");
	} else if (store_disk_problem(state_dir)) {
		doctor_say(doctor, LEVEL_ERROR, "%s", store_disk_problem(state_dir));
		doctor_advise(doctor, "make room on it, or mount it for writing");
	} else if (is_on_network_file_system(existing)) {
		doctor_say(doctor, LEVEL_WARNING,
			   "state_dir %s is on a network file system, but must be local: nodes "
			   "that share a store are refused",
			   state_dir);
		doctor_advise(doctor, "set state_dir to a directory on a local disk");
	}
}

static void report_absent(struct doctor *doctor)
{
	struct token_list holders = { 0 };
	struct error ignored;

	holder_list(doctor->config->state_dir, &holders, &ignored);
	free(holders.items);
	if (!doctor->config->enabled) {
		doctor_say(doctor, LEVEL_OK, "there is no store yet");
		return;
	}
	doctor_say(doctor, holders.count ? LEVEL_ERROR : LEVEL_WARNING, "there is no store in %s%s",
		   doctor->config->state_dir,
		   holders.count ? ", although boards were leased" : " yet");
	doctor_advise(doctor, RUN_BOOTSTRAP);
}

void check_store(struct doctor *doctor)
{
	struct error err;

	check_state_dir(doctor);
	if (doctor_read_store(doctor, &err) < 0) {
		if (err.code == FPGALEASE_UNAVAILABLE)
			report_absent(doctor);
		else
			doctor_relay(doctor,
				     err.code == FPGALEASE_BUSY ? LEVEL_WARNING : LEVEL_ERROR, &err,
				     "check the disk of state_dir");
	} else if (doctor->current || !doctor->config->enabled) {
		doctor_say(doctor, LEVEL_OK, "the store in %s is sound", doctor->config->state_dir);
	} else {
		doctor_say(doctor, LEVEL_WARNING, "the store is sound, but older than %s",
			   doctor->booted ? "the configuration" : "this boot");
		doctor_advise(doctor, RUN_BOOTSTRAP);
	}
}

static void note_release(void *data, const struct event *event)
{
	if (text_equal(event->event, lease_state_name(LEASE_RELEASING)))
		*(int64_t *)data = event->at;
}

static void check_release(struct doctor *doctor, const struct lease *lease)
{
	struct history_filter filter = { .container = lease->container,
					 .until_at = INT64_MAX,
					 .limit = 1000,
					 .kept = doctor->config->history_size };
	int64_t since_at = lease->created_at;
	const char *busy = NULL;
	struct error ignored;

	if (store_each_event(doctor->session->store, &filter, note_release, &since_at, &ignored) <
	    0)
		return;

	int64_t waited_ms = clock_wall_ms() - since_at;

	if (waited_ms < doctor->config->start_timeout_ms)
		return;
	EACH (cgroup, lease->cgroups)
		if (cgroup_state(&cgroup->ref) >= CGROUP_POPULATED)
			busy = cgroup->ref.path;
	doctor_say(doctor, LEVEL_WARNING, "the lease %s has been releasing its boards for %lld s",
		   lease->container, (long long)waited_ms / 1000);
	if (busy)
		doctor_advise(doctor, "end the processes left in %s, then " RUN_BOOTSTRAP, busy);
	else
		doctor_advise(doctor, RUN_BOOTSTRAP);
}

/* Without the locks, which are root's, only a lease that has started is known to be left alone. */
static bool is_attended(int locks, const struct lease *lease)
{
	return locks < 0 ? lease->state < LEASE_RUNNING
			 : lock_is_held(locks, LOCK_CONTAINER, lease->container);
}

void check_leases(struct doctor *doctor)
{
	size_t first = doctor->count;
	char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/locks", doctor->config->state_dir);

	AUTO_CLOSE int locks = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	EACH (lease, doctor->leases) {
		if (is_attended(locks, lease))
			continue;
		if (lease->state == LEASE_RELEASING) {
			check_release(doctor, lease);
		} else if (lease_is_dead(lease)) {
			doctor_say(doctor, LEVEL_WARNING,
				   "the lease %s has no process left, but was not released",
				   lease->container);
			doctor_advise(doctor, RUN_BOOTSTRAP);
		} else if (lease_is_overdue(lease)) {
			doctor_say(doctor, LEVEL_WARNING, "the lease %s is past its time limit",
				   lease->container);
			doctor_advise(doctor, "to end it, run fpgalease release --lease %s",
				      lease->container);
		}
	}
	if (doctor->leases.count && doctor->count == first)
		doctor_say(doctor, LEVEL_OK, "%zu in all, none overdue or stuck",
			   doctor->leases.count);
}
