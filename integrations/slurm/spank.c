/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The SPANK plugin. Only task_init_privileged ever reports a failure: from any other of a node's
 * hooks, Slurm would drain the node or let srun exit 0.
 */
#include "fencing.h"
#include "slurm/agent.h"
#include "slurm/controller.h"
#include "slurm/job_lock.h"

#include <pwd.h>
#include <slurm/slurm.h>
#include <string.h>

/*
 * Carries the option to the batch script and its steps. With --export, sbatch 22.05 drops a
 * plugin's options, and the job would run on the wrong IP; it keeps what starts with SLURM_.
 */
#define OPTION_VARIABLE "SLURM_FPGA_IP"
#define DEFAULT_WAIT "300"

/* The header declares the hooks, so this exports them. */
#pragma GCC visibility push(default)
#include <slurm/spank.h>
SPANK_PLUGIN(fpgalease, 1)
#pragma GCC visibility pop

/* Each step has a slurmstepd of its own. */
static struct step step = { .lock = -1, .wait = DEFAULT_WAIT };
static struct agent agent;
static struct error failure; /* kept for the tasks to report */
static uint32_t running_tasks;

static int take_ip_option(UNUSED int value, const char *choice, int remote)
{
	int result = ip_choice_check(choice ? choice : "", &failure);

	if (result == 0)
		TEXT_COPY(step.ips, choice);
	if (remote)
		return 0;
	if (result == 0 && setenv(OPTION_VARIABLE, step.ips, true) < 0)
		result = error_oom(&failure);
	if (result < 0)
		slurm_error("fpgalease: %s", failure.message);
	return result;
}

static void read_arguments(int count, char **arguments)
{
	int64_t ms;

	for (int i = 0; i < count; i++) {
		const char *word = arguments[i];

		if (text_starts_with(word, "config=/"))
			step.config = word + strlen("config=");
		else if (text_starts_with(word, "wait=") &&
			 text_to_milliseconds(word + strlen("wait="), &ms))
			step.wait = word + strlen("wait=");
		else
			step.bad_argument = word;
	}
}

static int read_ip_variable(spank_t spank, const char *name, struct error *err)
{
	if (*step.ips)
		return 0;
	if (spank_getenv(spank, name, step.ips, sizeof(step.ips)) == ESPANK_NOSPACE)
		return error_raise(err, REASON_TOO_LARGE, "give an IP's id", "%s is too long",
				   name);
	return *step.ips && ip_choice_check(step.ips, err) < 0 ? error_prefix(err, "%s", name) : 0;
}

static int read_step(spank_t spank, struct error *err)
{
	struct passwd entry, *found = NULL;
	char strings[16384];
	uint32_t id;
	uid_t uid;

	if (spank_get_item(spank, S_JOB_ID, &step.job) || spank_get_item(spank, S_JOB_UID, &uid) ||
	    spank_get_item(spank, S_JOB_STEPID, &id) ||
	    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &running_tasks))
		return error_raise(err, REASON_BUG, "rebuild the plugin for this release of Slurm",
				   "Slurm does not say which job this is");
	step.stepd = getpid();
	if (id == SLURM_EXTERN_CONT)
		step.kind = STEP_EXTERN;
	else if (id == SLURM_BATCH_SCRIPT || id == SLURM_INTERACTIVE_STEP)
		step.kind = STEP_SHELL;
	if (getpwuid_r(uid, &entry, strings, sizeof(strings), &found) == 0 && found)
		TEXT_COPY(step.user, found->pw_name);
	else
		TEXT_FORMAT(step.user, "%u", uid);
	if (step.kind == STEP_EXTERN)
		return 0;
	if (read_ip_variable(spank, OPTION_VARIABLE, err) < 0)
		return -1;
	return read_ip_variable(spank, IP_VARIABLE, err);
}

static int start_agent(spank_t spank, int count, char **arguments, struct error *err)
{
	CLEANUP(host_done) struct host host = { 0 };

	read_arguments(count, arguments);
	if (read_step(spank, err) < 0 || host_open(&host, step.config, err) < 0)
		return -1;
	step.lock = job_lock_open(host.name, err);
	return step.lock < 0 ? -1 : agent_start(&agent, &step, err);
}

int slurm_spank_init(spank_t spank, UNUSED int count, UNUSED char **arguments)
{
	/* sbatch and salloc ignore a static table of options. */
	static struct spank_option option = {
		.name = "fpga-ip",
		.arginfo = "IP",
		.usage = "load IP on the job's FPGA boards; TYPE:IP,TYPE:IP for several types",
		.has_arg = 1,
		.cb = take_ip_option,
	};

	if (spank_context() == S_CTX_SLURMD || spank_context() == S_CTX_JOB_SCRIPT)
		return 0;
	return spank_option_register(spank, &option) == ESPANK_SUCCESS ? 0 : -1;
}

int slurm_spank_init_post_opt(spank_t spank, int count, char **arguments)
{
	struct error err;

	if (spank_remote(spank) == 1 && !failure.code &&
	    start_agent(spank, count, arguments, &err) < 0)
		failure = err;
	return 0;
}

int slurm_spank_user_init(UNUSED spank_t spank, UNUSED int count, UNUSED char **arguments)
{
	agent_proceed(&agent);
	return 0;
}

/* Slurm ignores a failure of the extern step, and would let logins into it without a fence. */
static void cancel_job(void)
{
	struct error err;

	error_add_prefix(&failure, "fpgalease: cancelling job %u, since it cannot be fenced",
			 step.job);
	slurm_error("%s", failure.message);
	if (controller_cancel_job(step.job, failure.message, &err) < 0)
		slurm_error("fpgalease: %s", err.message);
}

/* The extern step has no other hook once its cgroups exist. */
int slurm_spank_task_post_fork(UNUSED spank_t spank, UNUSED int count, UNUSED char **arguments)
{
	char cgroup[PATH_MAX];

	if (step.kind != STEP_EXTERN)
		return 0;
	agent_proceed(&agent);
	if (failure.code || agent_await(&agent, cgroup, &failure) < 0)
		cancel_job();
	agent_end(&agent);
	return 0;
}

/*
 * A task that is cancelled while it waits should end now. But Slurm blocks signals until the exec,
 * and from 24.11 the task also inherits slurmstepd's handlers, which drop them.
 */
static int await_lease(char cgroup[PATH_MAX], struct error *err)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	sigset_t ending, before;

	sigemptyset(&ending);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		signal(numbers[i], SIG_DFL);
		sigaddset(&ending, numbers[i]);
	}
	sigprocmask(SIG_UNBLOCK, &ending, &before);

	int result = agent_await(&agent, cgroup, err);

	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

static int set_variable(spank_t spank, const char *name, const char *value, struct error *err)
{
	if (spank_setenv(spank, name, value, true) != ESPANK_SUCCESS)
		return error_raise(err, REASON_RESOURCES, "try again", "cannot set %s for the task",
				   name);
	return 0;
}

static int start_task(spank_t spank, bool first, struct error *err)
{
	CLEANUP(host_done) struct host host = { 0 };
	AUTO_RESULT struct fpgalease_result *lease = NULL;
	char cgroup[PATH_MAX];

	if (await_lease(cgroup, err) < 0)
		return -1;
	if (!*cgroup)
		return 0;
	if (is_in_user_namespace())
		return error_raise(err, REASON_UNSUPPORTED,
				   "take CLONE_NEWUSER out of namespace.yaml",
				   "Slurm has put the task in a user namespace, where it cannot be "
				   "given its lease");
	if (host_open(&host, step.config, err) < 0 ||
	    job_enter(&host, &step, cgroup, &lease, err) < 0)
		return -1;

	const struct fpgalease_result *env = fpgalease_result_field(lease, "env");

	for (size_t i = 0; i < fpgalease_result_count(env); i++) {
		const char *name = fpgalease_result_name(env, i);

		if (set_variable(spank, name, result_text(env, name), err) < 0)
			return -1;
	}
	if (*step.ips && first && !fpgalease_result_count(fpgalease_result_field(lease, "boards")))
		slurm_spank_log("fpgalease: %s is not loaded: job %u has no boards on %s; ask for "
				"them with --gres=fpga:TYPE:COUNT",
				step.ips, step.job, host.name);
	return 0;
}

int slurm_spank_task_init_privileged(spank_t spank, UNUSED int count, UNUSED char **arguments)
{
	int task = 0;

	spank_get_item(spank, S_TASK_ID, &task);
	if (!failure.code && start_task(spank, task == 0, &failure) == 0)
		return 0;
	slurm_error("fpgalease: %s", failure.message);
	return -1;
}

int slurm_spank_task_exit(UNUSED spank_t spank, UNUSED int count, UNUSED char **arguments)
{
	/* Before srun hears of it, and so before a script's next step starts. */
	if (--running_tasks == 0) {
		agent_cancel(&agent);
		job_lock_leave_boards(step.lock, step.job);
	}
	return 0;
}

int slurm_spank_exit(UNUSED spank_t spank, UNUSED int count, UNUSED char **arguments)
{
	agent_end(&agent);
	return 0;
}

int slurm_spank_job_epilog(spank_t spank, int count, char **arguments)
{
	CLEANUP(host_done) struct host host = { 0 };
	struct error err;

	controller_init();
	read_arguments(count, arguments);
	if (spank_get_item(spank, S_JOB_ID, &step.job) == ESPANK_SUCCESS &&
	    (host_open(&host, step.config, &err) < 0 || job_end(&host, step.job, &err) < 0))
		slurm_error("fpgalease: job %u: %s", step.job, err.message);
	return 0;
}
