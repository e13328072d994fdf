/* SPDX-License-Identifier: Apache-2.0 */
/* The order in which places are asked for an image. */
#include "image/search/search.h"

#include "image/search/answer.h"
#include "image/search/content.h"
#include "image/search/directory.h"
#include "image/search/local.h"
#include "image/search/served.h"
#include "util/clock.h"

#include <string.h>

static int check_query(const struct image_query *query, struct error *err)
{
	if (!query->file && (!query->ip || !text_is_id(query->ip)))
		return error_raise(err, REASON_ARGUMENT, "use " TEXT_ID_RULE,
				   "\"%s\" is not an IP id", query->ip ? query->ip : "");
	if (!query->extensions->count)
		return error_raise(err, REASON_PLUGIN, "correct the plugin",
				   "the plugin of type %s names no file extension for its images",
				   query->type->name);
	for (size_t i = 0; i < query->extensions->count; i++) {
		const char *extension = query->extensions->items[i];

		if (!text_is_id(extension) || strlen(extension) >= EXTENSION_SIZE)
			return error_raise(
				err, REASON_PLUGIN,
				REMEDY("use up to %d letters and digits, without the dot",
				       EXTENSION_SIZE - 1),
				"type %s: \"%s\" cannot be a file extension", query->type->name,
				extension);
	}
	return 0;
}

static int not_found(const struct search *search, struct error *err)
{
	const struct text_list *repositories = &search->config->ip_repository;
	const struct image_query *query = search->query;
	char files[384] = "", places[384] = "";

	if (query->sha256)
		return error_raise(
			err, REASON_PIN, "see fpgalease ip list",
			"no repository has %s@sha256:%s for type %s, nor has the cache%s%s",
			query->ip, query->sha256, query->type->name,
			*search->passed_over ? ", and the IP's image is " : "",
			search->passed_over);
	if (!repositories->count)
		return error_raise(err, REASON_NO_IMAGE, "set ip_repository",
				   "IP %s cannot be found: there is no repository", query->ip);
	for (size_t i = 0; i < query->extensions->count; i++)
		TEXT_APPEND(files, "%s%s.%s", i ? " or " : "", query->ip,
			    query->extensions->items[i]);
	for (size_t i = 0; i < repositories->count; i++) {
		const char *repository = repositories->items[i];
		bool missing = repository_is_directory(repository) && access(repository, F_OK) < 0;

		TEXT_APPEND(places, "%s%s%s", i ? ", " : "", repository,
			    missing ? " (which does not exist)" : "");
	}
	return error_raise(err, REASON_NO_IMAGE,
			   "see fpgalease ip list, or add it with fpgalease ip add",
			   "IP %s for type %s is in no repository: there is no %s in %s", query->ip,
			   query->type->name, files, places);
}

static const char *plugin_source_place(const struct image_query *query)
{
	return query->type->plugin_path ? query->type->plugin_path : PLUGIN_SOURCE;
}

int search_plugin(struct search *search, struct image *ret, struct error *err)
{
	/* A plugin's download has no signed sums, so it cannot serve where keys are set. */
	if (!search->query->download || search->config->ip_trusted_keys.count)
		return ABSENT;
	return answer_search(search, plugin_source_place(search->query),
			     search->fetcher ? search->fetcher->ask_plugin : NULL, ret, err);
}

/* `repository` is NULL for the plugin. */
static int ask_place(struct search *search, const char *repository, struct image *ret,
		     struct error *err)
{
	int result;

	*ret = (struct image){ .pin = -1 };
	if (!repository)
		result = search_plugin(search, ret, err);
	else if (repository_is_directory(repository))
		result = directory_search(search, repository, ret, err);
	else
		result = answer_search(search, repository,
				       search->fetcher ? search->fetcher->ask_server : NULL, ret,
				       err);
	if (result == FOUND) {
		search->fetched |= ret->fetched;
		served_note(search, ret);
	}
	return result;
}

/*
 * A place that is down may have the IP. So a later place serves instead only if its image is known
 * to be the right one: it has the digest that the request names, or that the first place last had.
 */
static int ask_in_order(struct search *search, struct image *ret, struct error *err)
{
	const struct image_query *query = search->query;
	struct error first_down = { 0 };
	char wanted[SHA256_HEX_SIZE];

	TEXT_COPY(wanted, query->sha256);
	for (size_t i = 0; i <= search->config->ip_repository.count; i++) {
		const char *repository = i ? search->config->ip_repository.items[i - 1] : NULL;
		int result = ask_place(search, repository, ret, err);

		if (result == FOUND && !text_starts_with(ret->sha256, wanted)) {
			if (!*search->passed_over)
				TEXT_COPY(search->passed_over, ret->sha256);
			image_release(ret);
			continue;
		}
		if (result == FOUND && first_down.code)
			observer_log(search->observer, LOG_WARNING,
				     "taking the same image of %s from a later repository: %s",
				     query->ip, first_down.message);
		if (result != ABSENT && result != DOWN)
			return result;
		if (result == ABSENT || first_down.code)
			continue;
		first_down = *err;
		if (!*wanted)
			answer_last_digest(search, i ? repository : plugin_source_place(query),
					   wanted);
		if (!*wanted)
			break;
	}
	if (!first_down.code)
		return ABSENT;
	*err = first_down;
	if (*search->passed_over && !query->sha256)
		error_add_prefix(err,
				 "a later repository's %s is another image, and cannot stand in",
				 query->ip);
	return DOWN;
}

static int search_repositories(struct search *search, struct image *ret, struct error *err)
{
	const struct text_list *repositories = &search->config->ip_repository;
	int result = ask_in_order(search, ret, err);

	/* Before failing, ask those that were skipped: the IP may just have been published. */
	if ((result == ABSENT || result == DOWN) && search->skipped) {
		if (!search->fetcher)
			return NEEDS_WORK;
		search->afresh = true;
		result = ask_in_order(search, ret, err);
	}
	if (result != ABSENT)
		return result == DOWN ? -1 : result;
	answer_forget_absence(search, plugin_source_place(search->query));
	for (size_t i = 0; i < repositories->count; i++)
		answer_forget_absence(search, repositories->items[i]);
	return not_found(search, err);
}

/*
 * With all 64 digits, a cached image serves without asking anyone. Fewer digits might also fit an
 * image that is not cached yet, so the repositories are asked too.
 */
static int search_pinned(struct search *search, struct image *ret, struct error *err)
{
	CLEANUP(image_release) struct image cached = { .pin = -1 };
	int result = served_find(search, &cached, err);

	if (result != FOUND)
		return result == ABSENT ? search_repositories(search, ret, err) : result;
	search->has_pinned_copy = true;
	if (strcmp(cached.sha256, search->query->sha256) != 0) {
		result = search_repositories(search, ret, err);
		if (result == NEEDS_WORK || (result < 0 && err->code == FPGALEASE_CANCELLED))
			return result;
		image_release(ret);
		if (result == FOUND && strcmp(ret->sha256, cached.sha256) != 0)
			return served_ambiguous(search->query, ret->sha256, cached.sha256, err);
	}
	image_move(ret, &cached);
	return FOUND;
}

int search_run(struct search *search, struct image *ret, struct error *err)
{
	const struct image_query *query = search->query;
	CLEANUP(image_release) struct image image = { .pin = -1 };

	if (check_query(query, err) < 0)
		return -1;
	search->began_us = clock_boot_us();

	int result = query->file     ? user_file_search(search, &image, err)
		     : query->sha256 ? search_pinned(search, &image, err)
				     : search_repositories(search, &image, err);

	if (result != FOUND)
		return result;
	/* An older release may have cached the file without checking that it is an image. */
	if (content_check(image.pin, query->file ? query->file : query->ip,
			  strchr(cache_name_of(&image), '.') + 1, false, err) < 0)
		return -1;
	if (!image.from_user)
		TEXT_COPY(image.ip, query->ip);
	image_move(ret, &image);
	return FOUND;
}
