/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/messages.h"

#include "util/text.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>

#define LINE_SIZE 1536

static int send_to_log(int type, const char *line, size_t size)
{
	static const struct sockaddr_un address = { AF_UNIX, _PATH_LOG };
	AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	return send(fd, line, size, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

/* syslog(3) blocks while the log's daemon is stuck, which would hold up every container's start. */
static void to_system_log(int priority, const char *about, const char *message)
{
	char line[LINE_SIZE];

	TEXT_FORMAT(line, "<%d>fpgalease[%d]: %s%s%s", LOG_DAEMON | LOG_PRI(priority), getpid(),
		    about, *about ? ": " : "", message);
	text_make_printable(line);
	if (send_to_log(SOCK_DGRAM, line, strlen(line)) < 0 && errno == EPROTOTYPE)
		send_to_log(SOCK_STREAM, line, strlen(line) + 1);
}

static bool standard_error_is_journal(void)
{
	const char *journal = getenv("JOURNAL_STREAM");
	char ours[48];
	struct stat st;

	return journal && fstat(STDERR_FILENO, &st) == 0 &&
	       TEXT_FORMAT(ours, "%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino) &&
	       text_equal(journal, ours);
}

static void tell(int priority, const char *about, const char *message)
{
	bool shown = priority < LOG_INFO;

	if (shown) {
		progress_hide();
		fprintf(stderr, "fpgalease: %s%s\n", priority == LOG_WARNING ? "warning: " : "",
			message);
	}
	if (!shown || !standard_error_is_journal())
		to_system_log(priority, about, message);
}

void message_log(UNUSED void *data, int priority, const char *message)
{
	tell(priority, "", message);
}

/* These lines stay out of the system log, since a tool's arguments may hold a secret. */
void message_log_verbosely(void *data, int priority, const char *message)
{
	if (priority != LOG_DEBUG) {
		message_log(data, priority, message);
		return;
	}
	progress_hide();
	fprintf(stderr, "fpgalease: %s\n", message);
}

void message_failure(const char *about, const char *message)
{
	tell(LOG_ERR, about, message);
}
