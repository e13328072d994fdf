/* SPDX-License-Identifier: Apache-2.0 */
#include "oci/report.h"

#include "cli/messages.h"
#include "oci/document.h"

#include <fcntl.h>
#include <syslog.h>
#include <time.h>

static const char *log_path;
static bool log_is_json;

void report_to(const char *log, bool json)
{
	/* crun also takes file:PATH, and the system log by two names. */
	if (log && (text_starts_with(log, "journald:") || text_starts_with(log, "syslog:") ||
		    text_equal(log, "/dev/stderr")))
		log = NULL;
	log_path = log && text_starts_with(log, "file:") ? log + 5 : log;
	log_is_json = json;
}

/* Standard error has the message too, so a log that cannot be written loses nothing. */
static void append_to_log(const char *level, const char *message)
{
	AUTO_CLOSE int fd =
		log_path
			? open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0644)
			: -1;
	CLEANUP(builder_done) struct builder builder;
	json_object *entry = builder_begin(&builder);
	char stamp[32], line[sizeof(struct error) + 16];
	time_t now = time(NULL);
	struct tm fields;

	if (fd < 0 || !gmtime_r(&now, &fields))
		return;
	strftime(stamp, sizeof(stamp), "%FT%TZ", &fields);
	TEXT_FORMAT(line, "fpgalease: %s", message);
	text_make_printable(line);
	put_string(&builder, entry, "level", level);
	put_string(&builder, entry, "msg", line);
	put_string(&builder, entry, "time", stamp);

	const char *text =
		!builder.failed
			? document_text(log_is_json ? entry : json_object_object_get(entry, "msg"))
			: NULL;

	if (text && log_is_json)
		dprintf(fd, "%s\n", text);
	else if (text)
		dprintf(fd, "time=\"%s\" level=%s msg=%s\n", stamp, level, text);
}

void report_log(UNUSED void *data, int priority, const char *message)
{
	/* Our standard error becomes the container's, so with a log only a failure goes there. */
	if (priority < LOG_INFO && log_path) {
		append_to_log("warning", message);
		priority = LOG_INFO;
	}
	message_log(NULL, priority, message);
}

int report_failure(const char *container, const struct error *err)
{
	append_to_log("error", err->message);
	message_failure(container ? container : "", err->message);
	return fpgalease_exit_status(err->code);
}
