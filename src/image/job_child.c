/* SPDX-License-Identifier: Apache-2.0 */
#include "image/job_child.h"

#include "util/clock.h"

#include <poll.h>

#define ALIVE_EVERY_MS 25

void job_tell(const struct job_message *message)
{
	job_message_send(JOB_CHANNEL_FD, message, -1);
}

static void send_log(UNUSED void *data, int priority, const char *text)
{
	struct job_message message = { MESSAGE_LOG, .log.priority = priority };

	TEXT_COPY(message.log.text, text);
	job_tell(&message);
}

static void send_progress(UNUSED void *data, UNUSED const char *step, const char *subject,
			  uint64_t done, uint64_t total)
{
	struct job_message message = { MESSAGE_PROGRESS, .progress = { done, total } };

	shared_fetch_publish_progress(done, total);
	TEXT_COPY(message.progress.subject, subject);
	job_tell(&message);
}

/* The parent cancels a job by shutting down its direction of the channel. */
static bool is_cancelled(UNUSED void *data)
{
	static int64_t asked_ms;
	static bool cancelled;

	if (clock_boot_ms() - asked_ms >= ALIVE_EVERY_MS) {
		asked_ms = clock_boot_ms();
		shared_fetch_keep_alive();
		job_tell(&(struct job_message){ MESSAGE_ALIVE });

		struct pollfd channel = { JOB_CHANNEL_FD, POLLRDHUP };

		cancelled = poll(&channel, 1, 0) > 0;
		/* The parent was killed. What has been downloaded stays, to be resumed. */
		if (channel.revents & POLLHUP)
			_exit(EXIT_FAILURE);
	}
	return cancelled;
}

const struct observer job_observer = { send_log, send_progress, is_cancelled };

struct image_query job_query(const struct job *job, const struct catalog_type *type)
{
	return (struct image_query){ type->type,     type->extensions,   job->ip,
				     job->sha256,    job->file,          job->reader,
				     type->download, type->download_data };
}

void job_finish(const struct job *job, const struct job_message *done)
{
	bool has_image = (job->kind == JOB_PEEK || job->kind == JOB_GET) && !done->done.returned;

	_exit(!job_message_send(JOB_CHANNEL_FD, done,
				has_image ? done->done.result.image.pin : -1));
}
