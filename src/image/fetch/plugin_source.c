/* SPDX-License-Identifier: Apache-2.0 */
/* Images that a type's plugin fetches by its own means. */
#include "image/cache/file_version.h"
#include "image/fetch/jobs.h"
#include "image/search/content.h"
#include "image/verify/incoming.h"
#include "util/clock.h"
#include "util/file.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#define ALIVE_EVERY_MS 100

/* Copied, not moved: the vendor's tool may live on, and still have the file open. */
static int take_in(const struct question *question, const char *path, struct image *image,
		   struct error *err)
{
	const struct image_query *query = question->search->query;
	AUTO_INCOMING struct incoming incoming = { 0 };
	char source[ID_SIZE + 64];
	struct stat st;
	AUTO_CLOSE int fd = open_regular(path, &st);

	if (fd < 0)
		return error_raise(err, REASON_PLUGIN_FAULT, "correct the plugin",
				   "the plugin of type %s reported that it had downloaded %s, but "
				   "left no file: %m",
				   query->type->name, query->ip);
	TEXT_FORMAT(source, "the plugin's download of %s", query->ip);
	if (content_check_size(question->search->config, source, st.st_size, err) < 0 ||
	    incoming_begin(&incoming, question->shared, query->ip, source,
			   query->extensions->items[0], false, err) < 0 ||
	    incoming_copy(&incoming, fd, st.st_size, err) < 0 ||
	    incoming_finish(&incoming, err) < 0)
		return -1;
	incoming.gzipped = false; /* whatever the id ends in */
	TEXT_COPY(question->record->source, PLUGIN_SOURCE);
	return incoming_commit(&incoming, question->record, image, err);
}

int ask_plugin(const struct question *question, struct image *image, struct error *err)
{
	const struct image_query *query = question->search->query;
	char suffix[64], path[PATH_MAX];

	/* A name of its own, since the tool of a caller that was killed may still be writing. */
	TEXT_FORMAT(suffix, "%" PRId64 ".%s", clock_boot_us(), query->extensions->items[0]);
	shared_fetch_path(question->shared, suffix, path);

	int result = query->download(query->download_data, query->ip, path, err);

	if (result == 0)
		result = take_in(question, path, image, err);
	else if (result > 0)
		result = ABSENT;
	else if (question->has_fallback &&
		 (err->code == FPGALEASE_VENDOR || err->code == FPGALEASE_IO))
		result = DOWN;
	unlink(path);
	return result;
}

static bool parent_is_stopped(void)
{
	char path[40], stat[1024];

	TEXT_FORMAT(path, "/proc/%d/stat", getppid());

	const char *end = file_read_small(path, stat, sizeof(stat)) < 0 ? NULL : strrchr(stat, ')');

	return end && text_starts_with(end, ") T");
}

int download_through_parent(size_t index, const char *ip, const char *path, struct error *err)
{
	struct job_message message = { MESSAGE_DOWNLOAD, .download.type = index };
	int no_fd;

	TEXT_COPY(message.download.ip, ip);
	TEXT_COPY(message.download.path, path);
	job_tell(&message);
	/* A stopped parent would never answer, so those who wait must be able to take over. */
	while (poll(&(struct pollfd){ JOB_CHANNEL_FD, POLLIN }, 1, ALIVE_EVERY_MS) <= 0)
		if (!parent_is_stopped())
			shared_fetch_keep_alive();
	shared_fetch_keep_alive();
	if (!job_message_receive(JOB_CHANNEL_FD, &message, &no_fd))
		_exit(EXIT_FAILURE);
	*err = message.done.error;
	return message.done.returned;
}
