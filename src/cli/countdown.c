/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/countdown.h"

#include "cli/messages.h"
#include "util/clock.h"
#include "util/duration.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <syslog.h>

#define WARN_BEFORE_MS (5 * MINUTE_MS)
#define SAME_LIMIT_MS 500 /* two answers about one limit differ by the time that they took */

void countdown_set(struct countdown *countdown, int64_t ends_ms)
{
	int64_t quarter_ms = (ends_ms - clock_boot_ms()) / 4;

	if (llabs(ends_ms - countdown->ends_ms) < SAME_LIMIT_MS)
		return;
	countdown->ends_ms = ends_ms;
	countdown->warn_ms =
		quarter_ms > 0
			? ends_ms - (quarter_ms < WARN_BEFORE_MS ? quarter_ms : WARN_BEFORE_MS)
			: 0;
}

int64_t countdown_end_of(const struct fpgalease_result *lease)
{
	if (!fpgalease_result_field(lease, "time_left_s"))
		return 0;
	return clock_boot_ms() + (int64_t)(fpgalease_result_number(lease, "time_left_s") * 1000);
}

bool countdown_refresh(struct countdown *countdown)
{
	AUTO_REQUEST struct fpgalease_request *request = fpgalease_request_new();
	AUTO_RESULT struct fpgalease_result *lease = NULL;

	if (*countdown->lease)
		fpgalease_request_add(request, "container", countdown->lease);

	enum fpgalease_code code =
		fpgalease_command(countdown->call->handle, "find", request, &lease);

	if (code == FPGALEASE_OK) {
		TEXT_COPY(countdown->lease, fpgalease_result_text(lease, "container"));
		countdown_set(countdown, countdown_end_of(lease));
	}
	return code != FPGALEASE_UNAVAILABLE;
}

int countdown_timeout(const struct countdown *countdown)
{
	int64_t left_ms = (countdown->warn_ms ?: countdown->ends_ms) - clock_boot_ms();

	return !countdown->ends_ms ? -1
	       : left_ms < 0       ? 0
	       : left_ms > INT_MAX ? INT_MAX
				   : (int)left_ms;
}

bool countdown_check(struct countdown *countdown)
{
	char message[2 * ID_SIZE + 128];

	if (countdown_timeout(countdown) != 0)
		return false;
	if (!countdown_refresh(countdown))
		countdown->ends_ms = 0;
	if (countdown_timeout(countdown) != 0)
		return false;
	if (!countdown->warn_ms)
		return true;
	countdown->warn_ms = 0;
	TEXT_FORMAT(message,
		    "the lease %s ends in %s; to keep it, use fpgalease extend --lease %s --by 30m",
		    countdown->lease, format_age(countdown->ends_ms - clock_boot_ms() + 999).text,
		    countdown->lease);
	message_log(NULL, LOG_WARNING, message);
	return false;
}

static void count_down(struct countdown *countdown, int program)
{
	static const int keys[] = { SIGINT, SIGQUIT, SIGTSTP, SIGTTOU };
	char message[ID_SIZE + 128];

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		signal(keys[i], SIG_IGN);
	while (!countdown_check(countdown))
		if (!countdown->ends_ms ||
		    poll(&(struct pollfd){ program, POLLIN }, 1, countdown_timeout(countdown)) > 0)
			return;
	TEXT_FORMAT(message,
		    "the lease %s has reached its time limit, and may be ended at any moment",
		    countdown->lease);
	message_log(NULL, LOG_WARNING, message);
}

void countdown_in_background(struct call *call)
{
	struct countdown countdown = { call };

	TEXT_COPY(countdown.lease, call_lease(call));
	if (!isatty(STDERR_FILENO) || !countdown_refresh(&countdown) || !countdown.ends_ms)
		return;

	AUTO_CLOSE int program = (int)syscall(SYS_pidfd_open, getpid(), 0);
	pid_t child = program < 0 ? -1 : fork();

	/* A grandchild, so that the program finds no child that it did not start. */
	if (child == 0 && fork() == 0) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		dup2(program, STDIN_FILENO);
		closefrom(STDERR_FILENO + 1);
		count_down(&countdown, STDIN_FILENO);
	}
	if (child == 0)
		_exit(0);
	if (child > 0)
		waitpid(child, NULL, 0);
}
