/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/agent.h"

#include <fcntl.h>
#include <poll.h>
#include <slurm/spank.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct outcome {
	struct error error; /* its code is FPGALEASE_OK on success */
	char cgroup[PATH_MAX];
};

/* In the agent alone, for its signal handler. */
static struct {
	struct host host;
	struct step *step;
	int socket;
} self;

static void cancel_if_hung_up(UNUSED int number)
{
	struct pollfd socket = { self.socket, POLLRDHUP };
	int saved = errno;

	if (poll(&socket, 1, 0) > 0) {
		self.step->cancelled = true;
		fpgalease_cancel(self.host.library);
	}
	errno = saved;
}

static int watch_socket(struct error *err)
{
	struct sigaction action = { .sa_handler = cancel_if_hung_up, .sa_flags = SA_RESTART };
	sigset_t io;

	sigemptyset(&io);
	sigaddset(&io, SIGIO);
	if (sigaction(SIGIO, &action, NULL) < 0 || sigprocmask(SIG_UNBLOCK, &io, NULL) < 0 ||
	    fcntl(self.socket, F_SETOWN, getpid()) < 0 || fcntl(self.socket, F_SETFL, O_ASYNC) < 0)
		return error_raise(err, REASON_RESOURCES, "try again", "cannot watch the step: %m");
	cancel_if_hung_up(SIGIO);
	return 0;
}

static _Noreturn void serve(struct step *step, int socket)
{
	struct outcome outcome = { 0 };
	struct error err;
	char word;

	self.step = step;
	self.socket = socket;
	if (TEMP_FAILURE_RETRY(recv(socket, &word, 1, 0)) != 1)
		_exit(0);
	if (host_open(&self.host, step->config, &err) < 0 || watch_socket(&err) < 0 ||
	    job_begin_step(&self.host, step, outcome.cgroup, &err) < 0) {
		outcome.error = err;
		slurm_info("fpgalease: job %u: %s", step->job, err.message);
	}
	_exit(TEMP_FAILURE_RETRY(send(socket, &outcome, sizeof(outcome), MSG_NOSIGNAL)) < 0);
}

int agent_start(struct agent *ret, struct step *step, struct error *err)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_raise(err, REASON_RESOURCES, "try again", "cannot make a socket: %m");

	AUTO_CLOSE int ours = pair[0];
	AUTO_CLOSE int theirs = pair[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_raise(err, REASON_RESOURCES, "try again", "cannot fork: %m");
	if (pid == 0) {
		close(ours);
		serve(step, theirs);
	}
	*ret = (struct agent){ pid, take_fd(&ours) };
	return 0;
}

void agent_proceed(const struct agent *agent)
{
	if (agent->pid && TEMP_FAILURE_RETRY(send(agent->socket, "", 1, MSG_NOSIGNAL)) != 1)
		agent_cancel(agent);
}

int agent_await(const struct agent *agent, char cgroup[PATH_MAX], struct error *err)
{
	struct pollfd socket = { agent->socket, POLLIN };
	struct outcome outcome;

	/* poll() wakes every task, and peeking leaves the message for the others. */
	if (TEMP_FAILURE_RETRY(poll(&socket, 1, -1)) < 0 ||
	    TEMP_FAILURE_RETRY(recv(agent->socket, &outcome, sizeof(outcome), MSG_PEEK)) !=
		    sizeof(outcome))
		return error_raise(err, REASON_RESOURCES, "submit the job again",
				   "the process that leases the job's boards has died");
	if (outcome.error.code) {
		*err = outcome.error;
		return -1;
	}
	text_copy(cgroup, PATH_MAX, outcome.cgroup);
	return 0;
}

void agent_cancel(const struct agent *agent)
{
	if (agent->pid)
		shutdown(agent->socket, SHUT_WR);
}

void agent_end(struct agent *agent)
{
	if (!agent->pid)
		return;
	agent_cancel(agent);
	/* slurmstepd may have reaped it along with the tasks. */
	TEMP_FAILURE_RETRY(waitpid(agent->pid, NULL, 0));
	close(agent->socket);
	agent->pid = 0;
}
