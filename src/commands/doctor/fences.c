/* SPDX-License-Identifier: Apache-2.0 */
/* Whether the kernel still enforces each fence and guard. */
#include "node/fences.h"

#include "commands/doctor/doctor.h"
#include "commands/doctor/exposure.h"
#include "node/guards.h"
#include "util/clock.h"
#include "vendor/place.h"

#include <glob.h>

#define SECOND_LOOK_MS 200

/* A board may change hands between the copy of the store and the question to the kernel. */
static void look_twice(struct doctor *doctor, void (*look)(struct doctor *))
{
	size_t first = doctor->count;
	struct error err;

	look(doctor);
	if (doctor_worst(doctor, first) != LEVEL_ERROR)
		return;
	clock_sleep_ms(SECOND_LOOK_MS);
	if (doctor_read_store(doctor, &err) == 0) {
		doctor->count = first;
		look(doctor);
	}
}

static void report_leak(struct doctor *doctor, const struct lease *lease, const char *cgroup,
			const struct device *leak)
{
	const char *id = "", *path = "";

	EACH (board, doctor->session->boards) {
		for (size_t i = 0; i < board->hardware.node_count; i++) {
			if (device_equal(&board->hardware.nodes[i].device, leak)) {
				id = board->hardware.id;
				path = board->hardware.nodes[i].path;
			}
		}
	}
	doctor_say(doctor, LEVEL_ERROR,
		   "the fence of the lease %s is gone: in %s it can open %s%s%u:%u of board %s",
		   lease->container, cgroup, path, *path ? " " : "", leak->major, leak->minor, id);
	doctor_advise(doctor,
		      "%s" RUN_BOOTSTRAP "; if its runtime rewrites device rules, set a guard too",
		      doctor->config->enabled ? "" : "set enabled = true and ");
}

/* Returns whether there was a fence to ask about. */
static bool verify_fence(struct doctor *doctor, const struct lease *lease,
			 const struct lease_cgroup *cgroup)
{
	CLEANUP(fence_done) struct fence fence = { 0 };
	enum cgroup_state state = cgroup_state(&cgroup->ref);
	struct error *err = doctor->session->err;
	const char *path = cgroup->ref.path;
	struct device leak = { 0 };

	if (state == CGROUP_GONE)
		return false;
	if (state == CGROUP_UNKNOWN) {
		doctor_say(doctor, LEVEL_WARNING, "the cgroup %s of the lease %s is out of reach",
			   path, lease->container);
		doctor_advise(doctor, "run doctor in the namespaces in which it was started");
		return false;
	}

	int result = fence_expected(doctor->session, cgroup, &fence);

	if (result == 0)
		result = fence_verify(path, &fence, &leak, err);
	if (result > 0)
		report_leak(doctor, lease, path, &leak);
	if (result < 0 && cgroup_state(&cgroup->ref) != CGROUP_GONE) {
		error_prefix(err, "the fence of the lease %s was not checked", lease->container);
		doctor_relay(doctor, LEVEL_WARNING, err, "try again");
	}
	return result >= 0;
}

static void verify_fences(struct doctor *doctor)
{
	size_t first = doctor->count, verified = 0;

	EACH (lease, doctor->leases)
		EACH (cgroup, lease->cgroups)
			if (lease->state >= LEASE_RUNNING)
				verified += verify_fence(doctor, lease, cgroup);
	if (verified && doctor->count == first)
		doctor_say(doctor, LEVEL_OK, "%zu tried from inside, and all hold", verified);
}

void check_fences(struct doctor *doctor)
{
	report_unfenced_nodes(doctor);
	if (doctor->leases.count && doctor->has_hierarchy &&
	    !doctor_lacks_root(doctor, "whether the leases' fences hold"))
		look_twice(doctor, verify_fences);
}

/* ---- Guards ---- */

/* On v1 such a device is rightly open in the guarded cgroup itself. */
static bool is_held_beneath(const struct doctor *doctor, const struct device *device,
			    const char *dir)
{
	EACH (board, doctor->session->boards) {
		if (!board->lease || !hardware_has_device(&board->hardware, device))
			continue;
		EACH (lease, doctor->leases)
			EACH (cgroup, lease->cgroups)
				if (lease->token == board->lease &&
				    cgroup_is_within(cgroup->ref.path, dir))
					return true;
	}
	return false;
}

/* Fills in the guard's rules, for the caller to free. */
static int list_rules(struct doctor *doctor, const char *dir, struct guard *guard,
		      struct guard_rule **ret)
{
	CLEANUP(device_list_done) struct device_list managed = { 0 };
	struct session *session = doctor->session;

	if (fences_list_managed(session, &managed) < 0)
		return -1;

	struct guard_rule *rules = calloc(managed.count + 1, sizeof(*rules));

	guard->rules = *ret = rules;
	if (!rules)
		return error_oom(session->err);
	EACH (device, managed)
		if (session->hierarchy.version == CGROUP_V2 ||
		    !is_held_beneath(doctor, device, dir))
			rules[guard->rule_count++].device = *device;
	return 0;
}

/* Returns whether `guard = auto` puts a guard on that cgroup here. */
static bool report_auto(struct doctor *doctor, const char *name, const char *dir,
			const struct guard *guard)
{
	const char *who = text_equal(name, LOGIN_CGROUP) ? "logins" : "privileged pods";
	struct error why;

	if (access(dir, F_OK) < 0)
		return false;
	if (doctor->root && guards_auto_is_skipped(doctor->session, dir, guard, &why) > 0) {
		error_add_prefix(&why,
				 "%s are open, and only a node's mode keeps them from a "
				 "board",
				 who);
		doctor_relay(doctor, LEVEL_WARNING, &why, "set guard = none");
		return false;
	}
	if (doctor->config->auto_guard == AUTO_GUARD_BY_DEFAULT)
		doctor_say(
			doctor, LEVEL_OK,
			"the file has no `guard`, so %s (%s) need a lease to "
			"open a board: use fpgalease run, or opt out with guard = none in [fpga]",
			who, name);
	return true;
}

static void verify_guard(struct doctor *doctor, const char *dir, const struct guard *guard)
{
	if (access(dir, F_OK) < 0) {
		doctor_say(doctor, LEVEL_WARNING, "%s does not exist, so it is not guarded", dir);
		doctor_advise(doctor, "correct `guard`; or, once it has been made, " RUN_BOOTSTRAP);
		return;
	}
	if (!doctor->booted || !guard_is_on_record(doctor->session, dir)) {
		doctor_say(doctor, LEVEL_WARNING, "%s is not guarded yet", dir);
		doctor_advise(doctor, RUN_BOOTSTRAP);
		return;
	}
	if (doctor_lacks_root(doctor, "whether a guard is in force"))
		return;

	int result = guard_verify(dir, guard, doctor->session->err);

	if (result < 0) {
		doctor_relay(doctor, LEVEL_WARNING, doctor->session->err, "try again");
	} else if (result > 0) {
		doctor_say(doctor, LEVEL_ERROR, "the guard on %s is gone", dir);
		doctor_advise(doctor, RUN_BOOTSTRAP);
	} else {
		doctor_say(doctor, LEVEL_OK, "%s is guarded", dir);
	}
}

/* Where Docker and Podman put containers unless told otherwise: with cgroupfs, then systemd. */
#define ENGINE_CGROUPS                                                                             \
	"docker,libpod_parent,system.slice/docker-*.scope,machine.slice/libpod-*.scope"

/* Whether an engine uses fpgalease-runtime is for each container to say, so this only warns. */
static void look_for_engines(struct doctor *doctor, const char *dir)
{
	const struct hierarchy *hierarchy = &doctor->session->hierarchy;
	CLEANUP(globfree) glob_t found = { 0 };
	char pattern[PATH_MAX];

	TEXT_FORMAT(pattern, "%s/{" ENGINE_CGROUPS "%s}", hierarchy->mount,
		    hierarchy->version == CGROUP_V1 ? "," POD_CGROUP "*" : "");
	if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (!cgroup_is_within(found.gl_pathv[i], dir))
			continue;
		doctor_say(
			doctor, LEVEL_WARNING,
			"the guard on %s covers a container engine's cgroup %s, where a container "
			"that asks for a board fails to start",
			dir, found.gl_pathv[i]);
		doctor_advise(doctor, "if its containers are to have boards, keep that cgroup out "
				      "of `guard` and " RUN_BOOTSTRAP);
		return;
	}
}

static void verify_guards(struct doctor *doctor)
{
	const struct hierarchy *hierarchy = &doctor->session->hierarchy;
	char dir[CGROUP_PATH_SIZE], vendor_cgroup[CGROUP_PATH_SIZE];
	const char *written;
	struct error err;

	/* check_cgroups() has reported it. */
	if (place_locate(doctor->config, hierarchy, vendor_cgroup, &err) < 0)
		return;
	for (size_t i = 0; (written = config_guard(doctor->config, hierarchy->version, i)); i++) {
		struct guard guard = { .vendor_cgroup = vendor_cgroup };
		AUTO_FREE struct guard_rule *rules = NULL;

		if (cgroup_locate(hierarchy, written, dir, &err) < 0) {
			doctor_relay(doctor, LEVEL_ERROR, &err, "correct `guard`");
			continue;
		}
		if (list_rules(doctor, dir, &guard, &rules) < 0) {
			doctor_relay(doctor, LEVEL_WARNING, doctor->session->err, "try again");
			continue;
		}
		if (i >= doctor->config->guard.count && !report_auto(doctor, written, dir, &guard))
			continue;
		verify_guard(doctor, dir, &guard);
		look_for_engines(doctor, dir);
		if (hierarchy->version == CGROUP_V2 || !cgroup_is_within(vendor_cgroup, dir))
			continue;
		doctor_say(
			doctor, LEVEL_WARNING,
			"cgroup_parent lies beneath the guard on %s, so on cgroup v1 every board "
			"is open in that cgroup and in each new child of it",
			dir);
		doctor_advise(doctor,
			      "move cgroup_parent out of it, or guard a cgroup further down");
	}
}

void check_guards(struct doctor *doctor)
{
	if (doctor->config->enabled && doctor->has_hierarchy)
		look_twice(doctor, verify_guards);
}
