/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/job.h"

#include "fencing.h"
#include "slurm/controller.h"
#include "slurm/job_cgroup.h"
#include "slurm/job_lock.h"
#include "slurm/upkeep.h"
#include "util/clock.h"

#include <string.h>

#define TURN_POLL_MS 10
#define OVERTIME_S 3600 /* Slurm may let a job run past its limit */
#define REQUEST_SIZE (GRES_MAX_TYPES * (TYPE_NAME_SIZE + IP_SIZE + 16))

struct plan {
	const struct host *host;
	const struct step *step;
	const struct fpgalease_result *status;
	const char *cgroup;
	struct allocation allocation;
	char container[CONTAINER_SIZE];
	char attempt[24];
	bool keeps; /* the lease must outlive the cgroup */
};

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

/*
 * --fpga-ip may name a type that the job has only on another node. But if some of the boards here
 * get no IP, that type is probably mistyped, and the job would run on whatever they carry.
 */
static int check_named_types(const struct plan *plan, struct error *err)
{
	const struct gres *gres = &plan->allocation.gres;
	const char *without_ip = NULL;
	char ip[IP_SIZE];
	size_t matched = 0;

	for (size_t i = 0; i < gres->count; i++) {
		ip_choice_find(plan->step->ips, gres->items[i].type, ip);
		if (*ip)
			matched++;
		else
			without_ip = gres->items[i].type;
	}
	if (without_ip && matched < ip_choice_count_types(plan->step->ips))
		return error_raise(err, REASON_ARGUMENT, "correct the type",
				   "--fpga-ip=%.200s names a type that the job lacks, and no IP "
				   "for the job's %s boards",
				   plan->step->ips, without_ip);
	return 0;
}

/* Gives Slurm's types our names, and checks --fpga-ip against them. */
static int name_types(struct plan *plan, struct error *err)
{
	struct gres *gres = &plan->allocation.gres;

	for (size_t i = 0; i < gres->count; i++) {
		struct gres_item *item = &gres->items[i];
		const struct fpgalease_result *type = status_find_type(plan->status, item->type);

		if (type)
			TEXT_COPY(item->type, result_text(type, "name"));
		if (!*item->type)
			return error_raise(
				err, REASON_NO_TYPE,
				"give gres.conf the lines of fpgalease export slurm-gres",
				"Slurm has scheduled boards of no type");
	}
	return check_named_types(plan, err);
}

static void word_request(const struct plan *plan, const char *ips, char ret[REQUEST_SIZE])
{
	const struct gres *gres = &plan->allocation.gres;
	char ip[IP_SIZE];

	for (size_t i = 0; i < gres->count; i++) {
		ip_choice_find(ips, gres->items[i].type, ip);
		text_append(ret, REQUEST_SIZE, "%s%s=%u%s%s", i ? "," : "", gres->items[i].type,
			    gres->items[i].count, *ip ? ":" : "", ip);
	}
}

/*
 * A lease ends with its cgroup, unless it began as a reservation: that lasts for its
 * start-timeout too, which is here the rest of the job's time. With NULL for `ips` no board is
 * asked for, and a lease that has some keeps them.
 */
static int ask(const struct plan *plan, const char *command, const char *ips, const char *wait,
	       struct error *err)
{
	long long left_s = plan->allocation.end_time - time(NULL);
	char request[REQUEST_SIZE] = "", timeout[24];

	if (ips)
		word_request(plan, ips, request);
	TEXT_FORMAT(timeout, "%lld", plan->keeps ? (left_s > 0 ? left_s : 0) + OVERTIME_S : 0);
	return host_call(plan->host, command,
			 FLAGS("container", plan->container, "attempt", unless_empty(plan->attempt),
			       "user", plan->step->user, "request", unless_empty(request), "wait",
			       wait, "start-timeout", timeout, "cgroup",
			       text_equal(command, "reserve") ? NULL : plan->cgroup),
			 NULL, err);
}

static bool status_has(const struct fpgalease_result *status, const char *list, const char *field,
		       const char *value)
{
	FOR_EACH (item, status, list)
		if (text_equal(result_text(item, field), value))
			return true;
	return false;
}

/* Ends the lease slurm-ID.extern. Its fence stays shut until the job's own lease replaces it. */
static int end_stand_in(const struct host *host, const struct fpgalease_result *status,
			uint32_t job, struct error *err)
{
	char container[CONTAINER_SIZE];

	container_name(job, true, container);
	if (status && !status_has(status, "leases", "container", container))
		return 0;
	return host_call(host, "post-complete", FLAGS("container", container), NULL, err);
}

static int make_lease(struct plan *plan, struct error *err)
{
	const struct step *step = plan->step;
	const char *wait = step->wait;

	if (plan->allocation.gres.count) {
		upkeep_sweep(plan->host, plan->status, step->job);
		/* Nothing is gained by waiting for a board that another job rightly holds. */
		if (upkeep_drain_if_short(plan->host, plan->status) &&
		    !status_has(plan->status, "boards", "state", "releasing"))
			wait = "0";
	}
	if (name_types(plan, err) < 0 ||
	    end_stand_in(plan->host, plan->status, step->job, err) < 0 ||
	    (plan->keeps && ask(plan, "reserve", step->ips, wait, err) < 0))
		return -1;
	if (ask(plan, "pre-start", step->ips, wait, err) == 0)
		return 0;

	/* A reservation left behind would hold the job's next step to this one's IP. */
	struct error ignored;

	if (plan->keeps)
		host_call(plan->host, "post-complete", FLAGS("container", plan->container), NULL,
			  &ignored);
	return -1;
}

/* Finds the IP that the step wants and a board lacks; "" if there is none. */
static int find_change(const struct plan *plan, const struct fpgalease_result *lease,
		       char ret[IP_SIZE], struct error *err)
{
	const struct gres *gres = &plan->allocation.gres;
	char ip[IP_SIZE];

	ret[0] = '\0';
	FOR_EACH (board, lease, "boards") {
		ip_choice_find(plan->step->ips, result_text(board, "type"), ip);
		if (*ip && !ip_is_image(ip, result_text(board, "ip"), result_text(board, "sha256")))
			text_copy(ret, IP_SIZE, ip);
	}
	for (size_t i = 0; *ret && i < gres->count; i++) {
		ip_choice_find(plan->step->ips, gres->items[i].type, ip);
		if (!text_equal(ip, ret))
			return error_raise(
				err, REASON_CONFLICT,
				REMEDY("give --fpga-ip=%.200s to the job itself", plan->step->ips),
				"a later step can load only one IP on all of the job's boards");
	}
	if (*ret && job_lock_has_other_users(plan->step->lock, plan->step->job))
		return error_raise(err, REASON_IN_USE, "let that step end first",
				   "cannot load %s while another step of the job uses its boards",
				   ret);
	return 0;
}

static int join_lease(struct plan *plan, const struct fpgalease_result *lease, struct error *err)
{
	char ip[IP_SIZE];

	if (name_types(plan, err) < 0 || find_change(plan, lease, ip, err) < 0)
		return -1;
	if (*ip && host_call(plan->host, "load", FLAGS("container", plan->container, "ip", ip),
			     NULL, err) < 0)
		return -1;
	/* The cgroup may be a new one since the last step. */
	return plan->keeps ? ask(plan, "pre-start", NULL, NULL, err) : 0;
}

static int make_or_join(struct plan *plan, struct error *err)
{
	AUTO_RESULT struct fpgalease_result *lease = NULL;
	int result = host_call(plan->host, "reacquire",
			       FLAGS("container", plan->container, "attempt", plan->attempt),
			       &lease, err);

	/*
	 * Our attempt comes straight from Slurm, so the higher one on record belongs to an older
	 * job with the same id.
	 */
	if (result < 0 && err->code == FPGALEASE_STALE) {
		plan->attempt[0] = '\0';
		result = host_call(plan->host, "reacquire", FLAGS("container", plan->container),
				   &lease, err);
	}
	if (result < 0)
		return err->code == FPGALEASE_UNAVAILABLE ? make_lease(plan, err) : -1;
	/* A disabled node describes a container that it does not know as running, in no cgroup. */
	if (!text_equal(result_text(lease, "state"), "running") ||
	    (!*result_text(lease, "cgroup") &&
	     !fpgalease_result_count(fpgalease_result_field(lease, "boards"))) ||
	    fpgalease_result_number(lease, "attempt") < plan->allocation.attempt)
		return make_lease(plan, err);
	return join_lease(plan, lease, err);
}

static int lease_for_step(struct plan *plan, struct error *err)
{
	const struct step *step = plan->step;
	int taken;

	while ((taken = job_lock_take_turn(step->lock, step->job, err)) > 0) {
		if (step->cancelled)
			return error_cancelled(err);
		clock_sleep_ms(TURN_POLL_MS);
	}
	if (taken < 0)
		return -1;

	int result = make_or_join(plan, err);

	if (result == 0 && step->kind == STEP_TASKS)
		result = job_lock_use_boards(step->lock, step->job, err);
	job_lock_end_turn(step->lock, step->job);
	return result;
}

static int check_arguments(const struct host *host, const struct step *step, struct error *err)
{
	if (!step->bad_argument)
		return 0;
	error_record(err, REASON_SETTING, "give config=/PATH or wait=SECONDS",
		     "plugstack.conf has the argument \"%.80s\"", step->bad_argument);
	upkeep_drain(host, DRAIN_FOR_SLURM, err->message);
	return -1;
}

/* A node whose status cannot be read can fence no job. */
static int read_status(const struct host *host, struct fpgalease_result **ret, struct error *err)
{
	if (host_call(host, "status", NULL, ret, err) == 0)
		return 0;
	if (err->code != FPGALEASE_CANCELLED)
		upkeep_drain(host, DRAIN_FOR_BOARDS, err->message);
	return -1;
}

static int find_cgroup(const struct plan *plan, char cgroup[PATH_MAX], struct error *err)
{
	bool v1 = text_equal(result_text(plan->status, "cgroup_version"), "v1");

	if (job_cgroup_find(plan->step->stepd, v1, plan->step->job, cgroup, err) == 0)
		return 0;
	if (err->code == FPGALEASE_CONFIG)
		upkeep_drain(plan->host, DRAIN_FOR_SLURM, err->message);
	return -1;
}

int job_begin_step(const struct host *host, const struct step *step, char cgroup[PATH_MAX],
		   struct error *err)
{
	AUTO_RESULT struct fpgalease_result *status = NULL;
	struct plan plan = { host, step, .cgroup = cgroup };

	cgroup[0] = '\0';
	if (check_arguments(host, step, err) < 0 || read_status(host, &status, err) < 0)
		return -1;
	plan.status = status;

	bool fences = status_needs_fences(status);

	container_name(step->job, step->kind == STEP_EXTERN, plan.container);
	if (fences && find_cgroup(&plan, cgroup, err) < 0)
		return -1;
	/*
	 * slurmd waits for the extern step, which does not know the job's IP, so it only closes the
	 * boards to the job.
	 */
	if (step->kind == STEP_EXTERN)
		return fences ? ask(&plan, "pre-start", NULL, NULL, err) : 0;

	int ended = controller_find_job(step->job, host->name, &plan.allocation, err);

	if (ended)
		return ended < 0 ? -1
				 : error_raise(err, REASON_ENDED, NULL,
					       "job %u is not running on %s any more", step->job,
					       host->name);
	if (!fences && plan.allocation.gres.count) {
		upkeep_drain_if_short(host, status);
		return error_raise(err, REASON_DISABLED,
				   "set enabled = true in its node-resource.ini",
				   "%s leases no boards", host->name);
	}
	TEXT_FORMAT(plan.attempt, "%u", plan.allocation.attempt);
	plan.keeps = plan.allocation.gres.count && !job_cgroup_is_lasting(cgroup);
	return fences ? lease_for_step(&plan, err) : 0;
}

int job_enter(const struct host *host, const struct step *step, const char *cgroup,
	      struct fpgalease_result **ret, struct error *err)
{
	AUTO_RESULT struct fpgalease_result *lease = NULL;
	char container[CONTAINER_SIZE];

	container_name(step->job, false, container);
	if (host_call(host, "enter", FLAGS("container", container, "user", step->user), &lease,
		      err) < 0)
		return -1;
	/*
	 * Slurm is about to move the task, and would take it out of any other fence. There is none
	 * if the node is disabled and its last board has come back since the step began.
	 */
	if (*result_text(lease, "cgroup") && !text_equal(result_text(lease, "cgroup"), cgroup))
		return error_raise(err, REASON_CGROUP, "submit the job again",
				   "the lease %s does not cover the job's cgroup %s", container,
				   cgroup);
	*ret = TAKE(lease);
	return 0;
}

int job_end(const struct host *host, uint32_t job, struct error *err)
{
	AUTO_RESULT struct fpgalease_result *status = NULL;
	char container[CONTAINER_SIZE];
	struct error unread;

	container_name(job, false, container);

	int result = host_call(host, "post-complete", FLAGS("container", container), NULL, err);

	if (read_status(host, &status, &unread) == 0) {
		upkeep_sweep(host, status, job);
		/* Programming or a scrub may have put a board in quarantine. */
		if (upkeep_has_unusable(status))
			upkeep_drain_if_short(host, status);
	}
	return result < 0 ? -1 : end_stand_in(host, status, job, err);
}
