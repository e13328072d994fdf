/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/upkeep.h"

#include "slurm/controller.h"

#include <slurm/spank.h>
#include <string.h>

static void log_failure(const struct error *err)
{
	slurm_error("fpgalease: %s", err->message);
}

void upkeep_sweep(const struct host *host, const struct fpgalease_result *status, uint32_t except)
{
	FOR_EACH (lease, status, "leases") {
		const char *container = result_text(lease, "container");
		struct allocation allocation;
		struct error err;
		char attempt[24];
		uint32_t job;

		/* While a job has a cgroup, it has not ended, and slurmctld need not be asked. */
		if (!container_job(container, &job) || job == except ||
		    access(result_text(lease, "cgroup"), F_OK) == 0)
			continue;

		int ended = controller_find_job(job, host->name, &allocation, &err);

		/* With the attempt, a requeued job that has started meanwhile keeps its lease. */
		TEXT_FORMAT(attempt, "%.0f", fpgalease_result_number(lease, "attempt"));
		if (ended > 0)
			ended = host_call(host, "post-complete",
					  FLAGS("container", container, "attempt", attempt), NULL,
					  &err);
		if (ended < 0 && err.code != FPGALEASE_STALE) {
			log_failure(&err);
			return;
		}
	}
}

bool upkeep_has_unusable(const struct fpgalease_result *status)
{
	FOR_EACH (type, status, "types")
		if (fpgalease_result_number(type, "usable") <
		    fpgalease_result_number(type, "boards"))
			return true;
	return false;
}

static void name_unusable(const struct fpgalease_result *status, const char *type, char *why)
{
	FOR_EACH (board, status, "boards") {
		const char *state = result_text(board, "state");
		const char *reason = result_text(board, "reason");
		bool held = text_equal(state, "leased") || text_equal(state, "releasing");

		if (strcasecmp(result_text(board, "type"), type) != 0 ||
		    text_equal(state, "free") || (held && !*reason))
			continue;
		text_append(why, REASON_SIZE, "; %s is %s%s%s", result_text(board, "id"),
			    held ? "going out of service" : state, *reason ? ": " : "", reason);
	}
}

static bool find_shortage(const struct gres *advertised, const struct fpgalease_result *status,
			  char why[REASON_SIZE])
{
	why[0] = '\0';
	if (advertised->count && !fpgalease_result_number(status, "enabled"))
		return text_copy(why, REASON_SIZE, "enabled is false in node-resource.ini");
	for (size_t i = 0; i < advertised->count; i++) {
		const struct gres_item *item = &advertised->items[i];
		const struct fpgalease_result *type = status_find_type(status, item->type);
		double usable = fpgalease_result_number(type, "usable");

		if (usable >= item->count)
			continue;
		text_append(why, REASON_SIZE, "%s%.0f of %u %s%sboards usable", *why ? "; " : "",
			    usable, item->count, item->type, *item->type ? " " : "");
		if (type)
			name_unusable(status, result_text(type, "name"), why);
		else
			text_append(why, REASON_SIZE, "; %s",
				    *item->type ? "node-resource.ini has no such type"
						: "gres.conf must name their types");
	}
	return *why != '\0';
}

static int drain(const struct host *host, const struct advertisement *node, const char *kind,
		 const char *why, struct error *err)
{
	char reason[REASON_SIZE];

	TEXT_FORMAT(reason, "%s%s", kind, why);
	text_make_printable(reason);
	if (node->drained &&
	    (!text_starts_with(node->reason, DRAIN_FOR_BOARDS) || text_equal(node->reason, reason)))
		return 0;
	slurm_info("fpgalease: draining node %s: %s", host->name, why);
	return controller_set_drain(host->name, reason, err);
}

bool upkeep_drain_if_short(const struct host *host, const struct fpgalease_result *status)
{
	struct advertisement node;
	char why[REASON_SIZE];
	struct error err;

	if (controller_find_node(host->name, &node, &err) < 0) {
		log_failure(&err);
		return false;
	}
	if (!find_shortage(&node.gres, status, why))
		return false;
	if (drain(host, &node, DRAIN_FOR_BOARDS, why, &err) < 0)
		log_failure(&err);
	return true;
}

void upkeep_drain(const struct host *host, const char *kind, const char *why)
{
	struct advertisement node;
	struct error err;

	if (controller_find_node(host->name, &node, &err) < 0 ||
	    drain(host, &node, kind, why, &err) < 0)
		log_failure(&err);
}

int upkeep_settle(const struct host *host, const struct fpgalease_result *status, struct error *err)
{
	struct advertisement node;
	char why[REASON_SIZE];

	if (controller_find_node(host->name, &node, err) < 0)
		return -1;
	if (find_shortage(&node.gres, status, why))
		return drain(host, &node, DRAIN_FOR_BOARDS, why, err);
	if (!node.drained || !text_starts_with(node.reason, DRAIN_FOR_BOARDS))
		return 0;
	slurm_info("fpgalease: resuming node %s", host->name);
	return controller_set_drain(host->name, NULL, err);
}
