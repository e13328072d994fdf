/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/controller.h"

/* Newer releases take a job's plain number only with this. */
#define SLURM_BACKWARD_COMPAT
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#define TRIES 3 /* each as long as MessageTimeout */

static int no_answer(const char *about, struct error *err)
{
	return error_raise(err, REASON_SERVICE, "try again later",
			   "cannot ask slurmctld about %s: %s", about, slurm_strerror(errno));
}

void controller_init(void)
{
	slurm_init(NULL);
}

static int position_in(const char *nodes, const char *node)
{
	/* hostlist_t was a pointer until 23.11, and is what it pointed to since. */
	struct hostlist *list = nodes ? slurm_hostlist_create(nodes) : NULL;
	int position = list ? slurm_hostlist_find(list, node) : -1;

	if (list)
		slurm_hostlist_destroy(list);
	return position;
}

/* The details are what was allocated, node by node, whichever options asked for it. */
static int read_job(const slurm_job_info_t *job, const char *node, struct allocation *ret,
		    struct error *err)
{
	uint32_t state = job->job_state & JOB_STATE_BASE;
	int position = position_in(job->nodes, node);

	if (position < 0 || (state != JOB_RUNNING && state != JOB_SUSPENDED))
		return 1;
	ret->attempt = job->restart_cnt + 1;
	ret->end_time = job->end_time;
	return gres_parse((uint32_t)position < job->gres_detail_cnt ? job->gres_detail_str[position]
								    : NULL,
			  &ret->gres, err);
}

int controller_find_job(uint32_t job, const char *node, struct allocation *ret, struct error *err)
{
	job_info_msg_t *reply = NULL;
	int result = 1;

	for (int tries = 1; slurm_load_job(&reply, job, SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL) != 0;
	     tries++) {
		if (errno == ESLURM_INVALID_JOB_ID)
			return 1;
		if (tries == TRIES)
			return no_answer("the job", err);
	}
	/* The first job of an array, or of a heterogeneous job, brings the others along. */
	for (uint32_t i = 0; reply && i < reply->record_count; i++) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
		uint32_t id = reply->job_array[i].step_id.job_id;
#else
		uint32_t id = reply->job_array[i].job_id;
#endif

		if (id == job)
			result = read_job(&reply->job_array[i], node, ret, err);
	}
	slurm_free_job_info_msg(reply);
	return result;
}

int controller_find_node(const char *node, struct advertisement *ret, struct error *err)
{
	node_info_msg_t *reply = NULL;

	if (slurm_load_node_single(&reply, (char *)node, SHOW_ALL | SHOW_LOCAL) != 0)
		return no_answer(node, err);

	const node_info_t *found = reply && reply->record_count ? reply->node_array : NULL;
	int result = found ? gres_parse(found->gres, &ret->gres, err)
			   : error_raise(err, REASON_SERVICE, "check slurm.conf",
					 "slurmctld knows no node %s", node);

	if (found) {
		ret->drained = (found->node_state & NODE_STATE_DRAIN) != 0;
		TEXT_COPY(ret->reason, found->reason);
	}
	slurm_free_node_info_msg(reply);
	return result;
}

int controller_cancel_job(uint32_t job, const char *reason, struct error *err)
{
	slurm_notify_job(job, (char *)reason);
	if (slurm_kill_job(job, SIGKILL, 0) != 0)
		return error_raise(err, REASON_SERVICE, "do it with scancel",
				   "cannot cancel job %u: %s", job, slurm_strerror(errno));
	return 0;
}

int controller_set_drain(const char *node, const char *reason, struct error *err)
{
	update_node_msg_t update;

	slurm_init_update_node_msg(&update);
	update.node_names = (char *)node;
	/* Unlike RESUME, this leaves a node that is also down as it is. */
	update.node_state = reason ? NODE_STATE_DRAIN : NODE_STATE_UNDRAIN;
	update.reason = (char *)reason;
	if (slurm_update_node(&update) != 0)
		return error_raise(err, REASON_SERVICE, "do it with scontrol",
				   "cannot %s node %s: %s", reason ? "drain" : "resume", node,
				   slurm_strerror(errno));
	return 0;
}
