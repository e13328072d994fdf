/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/signals.h"

#include "util/base.h"

static const int ending[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
static struct fpgalease *volatile cancelled_handle;
static volatile sig_atomic_t caught;

static void on_ending_signal(int number)
{
	int saved = errno;

	caught = number;
	fpgalease_cancel(cancelled_handle);
	errno = saved;
}

static void on_failed_write(UNUSED int number)
{
}

static void handle_unless_ignored(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART }, before;

	if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
		sigaction(number, &action, NULL);
}

void signals_set_up(void)
{
	handle_unless_ignored(SIGPIPE, on_failed_write);
	handle_unless_ignored(SIGXFSZ, on_failed_write);
	/* Were it left ignored, no child's exit status could be had. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
}

void signals_that_end(sigset_t *set)
{
	sigemptyset(set);
	for (size_t i = 0; i < COUNT_OF(ending); i++)
		sigaddset(set, ending[i]);
}

void signals_cancel(struct fpgalease *handle)
{
	cancelled_handle = handle;
	for (size_t i = 0; i < COUNT_OF(ending); i++)
		handle_unless_ignored(ending[i], on_ending_signal);
}

void signals_restore(void)
{
	for (size_t i = 0; cancelled_handle && i < COUNT_OF(ending); i++)
		handle_unless_ignored(ending[i], SIG_DFL);
	cancelled_handle = NULL;
}

int signals_caught(void)
{
	return caught;
}
