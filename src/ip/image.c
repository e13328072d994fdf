/* SPDX-License-Identifier: Apache-2.0 */
/* The order in which places are asked for an image. */
#include "ip/image.h"

#include "ip/eviction.h"
#include "ip/search.h"
#include "util/clock.h"

#include <string.h>

static int check_query(const struct image_query *query, struct error *err)
{
	if (!query->file && (!query->ip || !text_is_id(query->ip)))
		return error_set(err, FPGALEASE_USAGE, "\"%s\" is not an IP id; use " TEXT_ID_RULE,
				 query->ip ? query->ip : "");
	if (!query->extensions->count)
		return error_set(err, FPGALEASE_CONFIG,
				 "the plugin of type %s names no file extension for its images; "
				 "correct the plugin",
				 query->type->name);
	for (size_t i = 0; i < query->extensions->count; i++) {
		const char *extension = query->extensions->items[i];

		if (!text_is_id(extension) || strlen(extension) >= EXTENSION_SIZE)
			return error_set(err, FPGALEASE_CONFIG,
					 "type %s: \"%s\" cannot be a file extension; use up to %d "
					 "letters and digits, without the dot",
					 query->type->name, extension, EXTENSION_SIZE - 1);
	}
	return 0;
}

static int not_found(const struct search *search, struct error *err)
{
	const struct text_list *repositories = &search->config->ip_repository;
	const struct image_query *query = search->query;
	char files[384] = "", places[384] = "";

	if (!repositories->count)
		return error_set(err, FPGALEASE_UNAVAILABLE,
				 "IP %s cannot be found: there is no repository; set ip_repository",
				 query->ip);
	for (size_t i = 0; i < query->extensions->count; i++)
		TEXT_APPEND(files, "%s%s.%s", i ? " or " : "", query->ip,
			    query->extensions->items[i]);
	for (size_t i = 0; i < repositories->count; i++) {
		const char *repository = repositories->items[i];
		bool missing = *repository == '/' && access(repository, F_OK) < 0;

		TEXT_APPEND(places, "%s%s%s", i ? ", " : "", repository,
			    missing ? " (which does not exist)" : "");
	}
	return error_set(err, FPGALEASE_UNAVAILABLE,
			 "IP %s for type %s is in no repository: there is no %s in %s; see "
			 "fpgalease ip list, or add it with fpgalease ip add",
			 query->ip, query->type->name, files, places);
}

static int search_repositories(const struct search *search, struct image *ret, struct error *err)
{
	const struct text_list *repositories = &search->config->ip_repository;

	for (size_t i = 0; i < repositories->count; i++) {
		int result = directory_search(search, repositories->items[i], ret, err);

		if (result != ABSENT)
			return result;
	}
	return not_found(search, err);
}

static int find(struct search *search, struct image *ret, struct error *err)
{
	const struct image_query *query = search->query;
	struct image image = { .pin = -1 };

	if (check_query(query, err) < 0)
		return -1;
	search->began_ms = clock_wall_ms();
	TEXT_COPY(image.ip, query->ip);

	int result = query->file ? user_file_search(search, &image, err)
				 : search_repositories(search, &image, err);

	if (result == FOUND)
		*ret = image;
	return result;
}

int image_peek(const struct config *config, const struct image_query *query, struct image *ret,
	       struct error *err)
{
	return find(&(struct search){ .config = config, .query = query, .peek = true }, ret, err);
}

int image_get(const struct config *config, const struct image_query *query,
	      const struct observer *observer, struct image *ret, struct error *err)
{
	struct search search = { .config = config, .query = query, .observer = observer };
	const char *subject = query->file ? basename(query->file) : query->ip;
	struct removed removed = { 0 };

	if (find(&search, ret, err) < 0)
		return -1;
	if (ret->fetched) {
		eviction_trim(config, &removed);
		eviction_sweep(config, false, &removed);
	}
	observer_progress(observer, "fetching", subject, ret->size, ret->size);
	return 0;
}

void image_release(struct image *image)
{
	close_at(&image->pin);
}
