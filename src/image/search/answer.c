/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/answer.h"

#include "image/search/trusted_keys.h"

#include <string.h>

#define STAND_IN_MS (INT64_C(24) * 3600 * 1000)

static void key_of(const struct search *search, const char *place, char key[RECORD_KEY_SIZE])
{
	const struct image_query *query = search->query;

	text_format(key, RECORD_KEY_SIZE, ANSWER_KEY_PREFIX "%s %s %s", query->type->name,
		    query->ip, place);
	for (size_t i = 0; i < query->extensions->count; i++)
		text_append(key, RECORD_KEY_SIZE, " %s", query->extensions->items[i]);
}

static bool is_current(const struct search *search, const struct record *record)
{
	return timestamp_is_since(record->checked, search->began_us) ||
	       (!search->afresh && record_is_fresh(search->config, record));
}

static bool may_stand_in(const struct record *record)
{
	return *record->image &&
	       timestamp_is_within(*record->failure ? record->answered : record->checked,
				   STAND_IN_MS);
}

static void warn_of_cached_copy(const struct search *search, const struct record *record)
{
	observer_log(search->observer, LOG_WARNING, "using the cached copy of %s: %s",
		     search->query->ip, record->failure);
}

/* The place's answer, if the record is new enough to give it. */
static int recall(struct search *search, const struct record *record, struct image *ret,
		  struct error *err)
{
	if (!is_current(search, record))
		return NEEDS_WORK;
	if (!timestamp_is_since(record->checked, search->began_us))
		search->skipped = true;
	if (*record->failure && !may_stand_in(record)) {
		error_record(err, REASON_REPOSITORY, record->remedy, "%s", record->failure);
		return DOWN;
	}
	if (!*record->image)
		return ABSENT;
	if (!signer_is_trusted(search->config, record->signer) ||
	    !cache_pin(search->config, record->image, ret))
		return NEEDS_WORK;
	TEXT_COPY(ret->signer, record->signer);
	if (*record->failure)
		warn_of_cached_copy(search, record);
	return FOUND;
}

/* `image` is NULL if the place has none. */
static void remember(const struct search *search, struct record *record, const struct image *image)
{
	TEXT_COPY(record->image, image ? cache_name_of(image) : "");
	TEXT_COPY(record->signer, image ? image->signer : "");
	TEXT_COPY(record->ip, search->query->ip);
	TEXT_COPY(record->type, search->query->type->name);
	record->failure[0] = record->remedy[0] = record->answered[0] = '\0';
	record_write(search->config, record);
}

static void remember_failure(const struct search *search, struct record *record,
			     const struct error *err)
{
	if (!*record->failure)
		TEXT_COPY(record->answered, record->checked);
	TEXT_FORMAT(record->failure, "%.*s", error_cause_length(err), err->message);
	TEXT_COPY(record->remedy, err->remedy);
	timestamp_now(record->checked);
	record_write(search->config, record);
}

/* `copy` is pinned if the cache has the record's image. */
static int renew(struct question *question, ask_fn *ask, struct image *copy, struct image *ret,
		 struct error *err)
{
	const struct search *search = question->search;
	struct record *record = question->record;
	char asked[TIMESTAMP_SIZE];

	question->has_fallback =
		search->has_pinned_copy || (copy->pin >= 0 && may_stand_in(record));
	/* The answer is dated before the download, since the file may change during that. */
	timestamp_now(asked);

	int result = ask(question, ret, err);

	/* A copy that is known to be out of date must not stand in when the place is down. */
	if (result < 0 && (err->code == FPGALEASE_BAD_IMAGE || !*record->image))
		record_remove(search->config, record->key);
	if (result == FOUND || result == ABSENT) {
		TEXT_COPY(record->checked, asked);
		remember(search, record, result == FOUND ? ret : NULL);
	}
	if (result != DOWN)
		return result;
	remember_failure(search, record, err);
	if (copy->pin < 0 || !*record->image)
		return DOWN;
	if (!may_stand_in(record)) {
		error_add_prefix(err, "the cached copy of %s was not confirmed within the last day",
				 search->query->ip);
		return DOWN;
	}
	warn_of_cached_copy(search, record);
	image_move(ret, copy);
	return FOUND;
}

/* The process that this one waited for may have got the answer meanwhile. */
static int ask_unless_answered(struct search *search, struct question *question, ask_fn *ask,
			       struct image *ret, struct error *err)
{
	const struct record *record = question->record;
	CLEANUP(image_release) struct image copy = { .pin = -1 };

	TEXT_COPY(copy.signer, record->signer);
	if (signer_is_trusted(search->config, record->signer) &&
	    cache_recover(search->config, record->image, search->fetcher->digest_file,
			  search->observer, &copy, err) < 0)
		return -1;

	int result = recall(search, record, ret, err);

	return result == NEEDS_WORK ? renew(question, ask, &copy, ret, err) : result;
}

int answer_search(struct search *search, const char *place, ask_fn *ask, struct image *ret,
		  struct error *err)
{
	char key[RECORD_KEY_SIZE];
	struct record record;
	struct shared_fetch shared;
	struct question question = { search, place, &shared, .record = &record };

	key_of(search, place, key);
	record_read(search->config, key, &record);

	int result = recall(search, &record, ret, err);

	if (result == NEEDS_WORK && ask) {
		if (shared_fetch_begin(&shared, search->config, key, search->query->ip,
				       search->observer, err) < 0)
			return -1;
		record_read(search->config, key, &record);
		result = ask_unless_answered(search, &question, ask, ret, err);
		shared_fetch_end(&shared, result < 0 ? err : NULL);
	}
	return result;
}

void answer_note(const struct search *search, const char *place, const struct image *image)
{
	char key[RECORD_KEY_SIZE];
	struct record record;

	key_of(search, place, key);
	if (record_read(search->config, key, &record) && !image)
		record_remove(search->config, key);
	if (image && strcmp(record.image, cache_name_of(image)) != 0)
		remember(search, &record, image);
}

void answer_last_digest(const struct search *search, const char *place,
			char sha256[SHA256_HEX_SIZE])
{
	char key[RECORD_KEY_SIZE];
	struct record record;

	key_of(search, place, key);
	record_read(search->config, key, &record);
	text_copy(sha256, SHA256_HEX_SIZE, record.image);
}

void answer_forget_absence(const struct search *search, const char *place)
{
	char key[RECORD_KEY_SIZE];
	struct record record;

	key_of(search, place, key);
	if (record_read(search->config, key, &record) && !*record.image && !*record.failure)
		record_remove(search->config, key);
}
