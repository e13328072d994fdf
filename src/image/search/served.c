/* SPDX-License-Identifier: Apache-2.0 */
#include "image/search/served.h"

#include "image/search/local.h"
#include "image/search/trusted_keys.h"

#include <string.h>

struct lookup {
	const struct search *search;
	struct image found;
	bool needs_work;
};

void served_note(const struct search *search, const struct image *image)
{
	const struct image_query *query = search->query;
	char key[RECORD_KEY_SIZE];
	struct record record;

	TEXT_FORMAT(key, "served %s %s %s", query->type->name, query->ip, cache_name_of(image));
	if (record_read(search->config, key, &record) &&
	    (!*image->signer || strcmp(record.signer, image->signer) == 0))
		return;
	TEXT_COPY(record.image, cache_name_of(image));
	TEXT_COPY(record.ip, query->ip);
	TEXT_COPY(record.type, query->type->name);
	TEXT_COPY(record.signer, image->signer);
	record_write(search->config, &record);
}

int served_ambiguous(const struct image_query *query, const char *one, const char *other,
		     struct error *err)
{
	return error_raise(err, REASON_PIN, "give more digits",
			   "%s@sha256:%s is ambiguous: it fits both %s and %s", query->ip,
			   query->sha256, one, other);
}

/* The records of answer.h match here too, and a cache of release 0.1.1 has no others. */
static int consider(void *data, const struct record *record, struct error *err)
{
	struct lookup *lookup = data;
	const struct search *search = lookup->search;
	const struct image_query *query = search->query;
	CLEANUP(image_release) struct image image = { .pin = -1 };

	if (strcmp(record->ip, query->ip) != 0 || strcmp(record->type, query->type->name) != 0 ||
	    !text_starts_with(record->image, query->sha256) ||
	    !extension_among(record->image, query->extensions) ||
	    !signer_is_trusted(search->config, record->signer))
		return 0;
	if (!search->fetcher)
		lookup->needs_work |= !cache_pin(search->config, record->image, &image);
	else if (cache_recover(search->config, record->image, search->fetcher->digest_file,
			       search->observer, &image, err) < 0)
		return -1;
	if (image.pin < 0)
		return 0;
	if (lookup->found.pin >= 0)
		return strcmp(image.sha256, lookup->found.sha256) == 0
			       ? 0
			       : served_ambiguous(query, image.sha256, lookup->found.sha256, err);
	TEXT_COPY(image.signer, record->signer);
	image_move(&lookup->found, &image);
	return 0;
}

int served_find(const struct search *search, struct image *ret, struct error *err)
{
	struct lookup lookup = { search, .found.pin = -1 };
	int result = record_each(search->config, consider, &lookup, err);

	if (result < 0 || lookup.needs_work) {
		image_release(&lookup.found);
		return result < 0 ? -1 : NEEDS_WORK;
	}
	if (lookup.found.pin < 0)
		return ABSENT;
	served_note(search, &lookup.found);
	*ret = lookup.found;
	return FOUND;
}
