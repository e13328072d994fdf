/* SPDX-License-Identifier: Apache-2.0 */
#include "image/image.h"

#include "image/job.h"

#include <ctype.h>
#include <string.h>

#define DIGEST_MARK "@sha256:"
#define MIN_DIGITS 12

int image_name_parse(const char *text, char ip[ID_SIZE], char sha256[SHA256_HEX_SIZE],
		     struct error *err)
{
	const char *mark = strchrnul(text, '@');

	if (!text_format(ip, ID_SIZE, "%.*s", (int)(mark - text), text) || !text_is_id(ip))
		return error_raise(err, REASON_ARGUMENT, "give " TEXT_ID_RULE,
				   "the IP \"%.80s\" is not valid", text);
	sha256[0] = '\0';
	if (!*mark)
		return 0;

	const char *digits = text_starts_with(mark, DIGEST_MARK) ? mark + strlen(DIGEST_MARK) : "";
	size_t count = strspn(digits, "0123456789abcdefABCDEF");

	if (digits[count] || count < MIN_DIGITS || count >= SHA256_HEX_SIZE)
		return error_raise(
			err, REASON_ARGUMENT,
			REMEDY("write %s" DIGEST_MARK
			       " and the first %d to 64 hex digits of the image's SHA-256",
			       ip, MIN_DIGITS),
			"\"%.80s\" names no digest", mark);
	for (size_t i = 0; i <= count; i++)
		sha256[i] = (char)tolower((unsigned char)digits[i]);
	return 0;
}

static int run_search(enum job_kind kind, const struct config *config,
		      const struct image_query *query, const struct observer *observer,
		      struct image *ret, struct error *err)
{
	struct catalog_type type = { query->type, query->extensions, query->download,
				     query->download_data };
	struct job job = { kind,
			   { config, observer, &type, 1 },
			   .ip = query->ip,
			   .sha256 = query->sha256,
			   .file = query->file,
			   .reader = query->reader };
	union job_result result;
	int returned = job_run(&job, &result, err);

	if (returned == 0)
		*ret = result.image;
	return returned;
}

int image_peek(const struct config *config, const struct image_query *query,
	       const struct observer *observer, struct image *ret, struct error *err)
{
	return run_search(JOB_PEEK, config, query, observer, ret, err);
}

int image_get(const struct config *config, const struct image_query *query,
	      const struct observer *observer, struct image *ret, struct error *err)
{
	if (run_search(JOB_GET, config, query, observer, ret, err) < 0)
		return -1;
	observer_progress(observer, "fetching", query->file ? basename(query->file) : query->ip,
			  ret->size, ret->size);
	return 0;
}

int image_cache_usage(const struct config *config, uint64_t *images, uint64_t *bytes,
		      struct error *err)
{
	return eviction_count(config, images, bytes, err);
}
