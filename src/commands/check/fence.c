/* SPDX-License-Identifier: Apache-2.0 */
/* Proves the fence by opening each of the board's nodes, from inside the lease and from outside. */
#include "commands/check/check.h"
#include "commands/operations.h"
#include "fence/probe.h"
#include "node/boards.h"
#include "util/clock.h"
#include "util/result.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define OPEN_FLAGS (O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
#define OPEN_TIMEOUT_MS 10000
#define NOT_TRIED (-1)

/* In a child, whose exit closes what this opens. Returns 0, an errno, or NOT_TRIED. */
static int open_node(const struct node *node)
{
	if (*node->path)
		return open(node->path, OPEN_FLAGS) < 0 ? errno : 0;

	/* Only its number is known, so it is made in a tmpfs that is not mounted anywhere. */
	int dir = probe_open_scratch_directory(true);

	if (dir < 0)
		return NOT_TRIED;
	if (device_make_node(&node->device, dir, "node") < 0)
		return errno == EPERM ? EPERM : NOT_TRIED;
	return openat(dir, "node", OPEN_FLAGS) < 0 ? errno : 0;
}

static int open_from(const char *cgroup, const struct node *node)
{
	int ends[2], outcome = NOT_TRIED;
	struct error ignored;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return NOT_TRIED;

	AUTO_CLOSE int reader = ends[0], writer = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return NOT_TRIED;
	if (pid == 0) {
		/* If it gets stuck in a driver, it must not keep the store's locks. */
		dup2(writer, STDOUT_FILENO);
		closefrom(STDERR_FILENO);
		if (cgroup_join(cgroup, 0, &ignored) == 0)
			outcome = open_node(node);
		_exit(write(STDOUT_FILENO, &outcome, sizeof(outcome)) < 0);
	}
	close_at(&writer);
	if (poll(&(struct pollfd){ reader, POLLIN }, 1, OPEN_TIMEOUT_MS) <= 0) {
		kill(pid, SIGKILL);
		return NOT_TRIED;
	}
	if (read(reader, &outcome, sizeof(outcome)) != sizeof(outcome))
		outcome = NOT_TRIED;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return outcome;
}

static const char *in_words(int outcome)
{
	if (outcome == NOT_TRIED)
		return "no answer";
	if (outcome == 0 || outcome == EPERM)
		return outcome ? "closed" : "opened";
	return strerror(outcome);
}

/* The fence answers EPERM. Any other error is the driver's, so the fence has let the call pass. */
static void try_node(struct check *check, const struct board *board, const struct node *node,
		     const char *own_cgroup, const char *other_cgroup)
{
	struct check_step step = { "fence", CHECK_FAILED };
	bool for_holder = board_opens(board, node), for_all = node->role == FPGALEASE_NODE_SHARED;
	int64_t began_us = clock_boot_us();
	struct stat st;

	TEXT_FORMAT(step.detail, "%s%s%u:%u", node->path, *node->path ? " " : "",
		    node->device.major, node->device.minor);
	if (*node->path && (stat(node->path, &st) < 0 || !device_has_node(&node->device, &st))) {
		TEXT_COPY(step.breach, "the node's path does not lead to a device of that number");
		check_add(check, &step);
		return;
	}

	int inside = open_from(own_cgroup, node), outside = open_from(other_cgroup, node);

	TEXT_APPEND(step.detail, ", for %s; inside: %s",
		    for_all      ? "everyone"
		    : for_holder ? "the holder"
				 : "nobody",
		    in_words(inside));
	TEXT_APPEND(step.detail, "; outside: %s", in_words(outside));
	if (inside != NOT_TRIED && (inside != EPERM) == for_holder && (for_all || outside == EPERM))
		step.result = CHECK_OK;
	step.duration_ms = (clock_boot_us() - began_us) / 1000.0;
	check_add(check, &step);
}

/* In a session of its own, since a session works on one lease. */
static int operate(const struct check *check, operation_fn *operation, const char *container,
		   json_object **ret)
{
	AUTO_REQUEST struct fpgalease_request *request = fpgalease_request_new();
	struct session session;

	if (!request)
		return error_oom(check->session->err);
	fpgalease_request_add(request, "container", container);
	if (request_check_whole(request, check->session->err) < 0)
		return -1;

	int result = session_open(&session, check->session->caller, false, check->session->err);

	session.uncancellable = operation == op_post_complete;
	if (result == 0)
		result = operation(&session, request, ret);
	session_close(&session);
	return result;
}

int check_fence(struct check *check, const struct lease *lease)
{
	const struct board *board = session_board(check->session, check->board.id);
	AUTO_JSON json_object *started = NULL, *ended = NULL;
	char neighbour[ID_SIZE];

	if (!board || !board->hardware.node_count) {
		check_add(check, &(struct check_step){ "fence", CHECK_SKIPPED,
						       .detail = "the board has no device nodes" });
		return 0;
	}
	TEXT_FORMAT(neighbour, "%s-outside", lease->container);
	if (operate(check, op_pre_start, neighbour, &started) < 0)
		return -1;
	for (size_t i = 0; i < board->hardware.node_count; i++)
		try_node(check, board, &board->hardware.nodes[i], lease->cgroups.items->ref.path,
			 text_or((struct fpgalease_result *)started, "cgroup", ""));
	return operate(check, op_post_complete, neighbour, &ended);
}
