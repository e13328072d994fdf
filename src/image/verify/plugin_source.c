/* SPDX-License-Identifier: Apache-2.0 */
/* Images that a type's plugin fetches by its own means. */
#include "image/cache/file_version.h"
#include "image/search/answer.h"
#include "image/verify/incoming.h"
#include "util/clock.h"

#include <inttypes.h>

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
	if (incoming_check_size(question->search->config, source, st.st_size, err) < 0 ||
	    incoming_begin(&incoming, question->shared, query->ip, source,
			   query->extensions->items[0], false, err) < 0 ||
	    incoming_copy(&incoming, fd, st.st_size, err) < 0 ||
	    incoming_finish(&incoming, err) < 0)
		return -1;
	TEXT_COPY(question->record->source, PLUGIN_SOURCE);
	return incoming_commit(&incoming, image, err);
}

static int ask(const struct question *question, struct image *image, struct error *err)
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

int plugin_source_search(struct search *search, struct image *ret, struct error *err)
{
	const struct image_query *query = search->query;

	/* What a plugin brings has no signed sums. */
	if (!query->download || search->config->ip_trusted_keys.count)
		return ABSENT;
	return answer_search(search, plugin_source_place(query), ask, ret, err);
}
