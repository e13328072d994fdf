/* SPDX-License-Identifier: Apache-2.0 */
#include "ip/route.h"

#include "ip/signature.h"

#include <string.h>

static void key_of(const struct search *search, const char *place, char key[RECORD_KEY_SIZE])
{
	const struct image_query *query = search->query;

	text_format(key, RECORD_KEY_SIZE, "route %s %s %s", query->type->name, query->ip, place);
	for (size_t i = 0; i < query->extensions->count; i++)
		text_append(key, RECORD_KEY_SIZE, " %s", query->extensions->items[i]);
}

static bool is_current(const struct search *search, const struct record *record)
{
	return record_checked_since(record, search->began_ms) ||
	       (!search->afresh && record_is_fresh(search->config, record));
}

static int recall(struct search *search, const char *key, struct record *record, struct image *ret,
		  struct error *err)
{
	if (!record_read(search->config, key, record) || !is_current(search, record))
		return NEEDS_WORK;
	if (*record->image)
		return signature_still_trusted(search->config, record->signer) &&
				       cache_pin(search->config, record->image, ret)
			       ? FOUND
			       : NEEDS_WORK;
	if (!record_checked_since(record, search->began_ms))
		search->skipped = true;
	if (!*record->failure)
		return ABSENT;
	error_fill(err, FPGALEASE_IO, "%s", record->failure);
	return DOWN;
}

static void remember(const struct search *search, struct record *record, int result,
		     const struct image *image, const struct error *err)
{
	TEXT_COPY(record->image, result == FOUND ? cache_name_of(image) : "");
	TEXT_COPY(record->failure, result == DOWN ? err->message : "");
	TEXT_COPY(record->ip, search->query->ip);
	TEXT_COPY(record->type, search->query->type->name);
	record_mark_checked(record);
	record_write(search->config, record);
}

static int renew(struct question *question, route_ask_fn *ask, struct image *ret, struct error *err)
{
	const struct search *search = question->search;
	struct record *record = question->record;
	CLEANUP(image_release) struct image fallback = *ret;

	if (signature_still_trusted(search->config, record->signer) &&
	    cache_recover(search->config, record->image, search->observer, &fallback, err) < 0)
		return -1;
	question->has_fallback = fallback.pin >= 0;

	bool suffices = question->has_fallback && is_current(search, record);
	int result = suffices ? FOUND : ask(question, ret, err);

	if (result == DOWN && question->has_fallback)
		observer_log(search->observer, LOG_WARNING, "using the cached copy of %s: %s",
			     search->query->ip, err->message);
	if (suffices || (result == DOWN && question->has_fallback)) {
		*ret = fallback;
		fallback.pin = -1;
		result = FOUND;
	}
	if (result >= 0 && !suffices)
		remember(search, record, result, ret, err);
	/* What the place has disowned must not come back when it is next down. */
	if (result < 0 && (err->code == FPGALEASE_BAD_IMAGE || !*record->image))
		record_remove(search->config, record->key);
	return result;
}

int route_search(struct search *search, const char *place, route_ask_fn *ask, struct image *ret,
		 struct error *err)
{
	char key[RECORD_KEY_SIZE];
	struct record record;
	struct flight flight;
	struct question question = { search, place, &flight, .record = &record };

	key_of(search, place, key);

	int result = recall(search, key, &record, ret, err);

	if (result != NEEDS_WORK || search->peek)
		return result;
	if (flight_begin(&flight, search->config, key, search->query->ip, search->observer, err) <
	    0)
		return -1;
	result = recall(search, key, &record, ret, err);
	if (result == NEEDS_WORK)
		result = renew(&question, ask, ret, err);
	flight_end(&flight, result < 0 ? err : NULL);
	return result;
}

void route_forget_absence(const struct search *search, const char *place)
{
	char key[RECORD_KEY_SIZE];
	struct record record;

	key_of(search, place, key);
	if (record_read(search->config, key, &record) && !*record.image && !*record.failure)
		record_remove(search->config, key);
}
