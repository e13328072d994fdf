/* SPDX-License-Identifier: Apache-2.0 */
/* The order in which places are asked for an image. */
#include "image/image.h"

#include "image/cache/eviction.h"
#include "image/http/address.h"
#include "image/search/answer.h"
#include "image/search/content.h"
#include "image/search/served.h"
#include "util/clock.h"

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
		bool missing = *repository == '/' && access(repository, F_OK) < 0;

		TEXT_APPEND(places, "%s%s%s", i ? ", " : "", repository,
			    missing ? " (which does not exist)" : "");
	}
	return error_raise(err, REASON_NO_IMAGE,
			   "see fpgalease ip list, or add it with fpgalease ip add",
			   "IP %s for type %s is in no repository: there is no %s in %s", query->ip,
			   query->type->name, files, places);
}

/* `repository` is NULL for the plugin. */
static int ask_place(struct search *search, const char *repository, struct image *ret,
		     struct error *err)
{
	int result;

	*ret = (struct image){ .pin = -1 };
	if (!repository)
		result = plugin_source_search(search, ret, err);
	else if (address_is_remote(repository))
		result = remote_search(search, repository, ret, err);
	else
		result = directory_search(search, repository, ret, err);
	if (result == FOUND) {
		search->fetched |= ret->fetched;
		served_note(search, ret);
	}
	return result;
}

/*
 * A place that is down may have the IP, so a later one stands in for it only with bytes that are
 * known to be right: those that the request pins, or those that the first place had last.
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
		error_fill_prefix(err,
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
		if (search->peek)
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

/* All 64 digits leave nothing to ask. Fewer might also fit an image that is not cached yet. */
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

static int find(struct search *search, struct image *ret, struct error *err)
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
	/* The cache may have got it from a release that did not look. */
	if (content_check(image.pin, query->file ? query->file : query->ip,
			  strchr(cache_name_of(&image), '.') + 1, false, err) < 0)
		return -1;
	if (!image.from_user)
		TEXT_COPY(image.ip, query->ip);
	image_move(ret, &image);
	return FOUND;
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
	int result = find(&search, ret, err);

	if (search.fetched || (result == FOUND && ret->fetched)) {
		eviction_trim(config, &removed);
		eviction_sweep(config, false, &removed);
	}
	if (result == FOUND)
		observer_progress(observer, "fetching", subject, ret->size, ret->size);
	return result;
}

void image_release(struct image *image)
{
	close_at(&image->pin);
}

void image_move(struct image *to, struct image *from)
{
	*to = *from;
	from->pin = -1;
}
