/* SPDX-License-Identifier: Apache-2.0 */
/* A job's own image. */
#include "image/search/local.h"

#define USER_DIGITS 12

int user_file_search(const struct search *search, struct image *ret, struct error *err)
{
	const struct image_query *query = search->query;
	struct local_file file = {
		.path = query->file,
		.extension = extension_among(query->file, query->extensions),
		.reader = query->reader,
		.from_user = true,
	};

	/* Tools tell formats apart by extension, so among several none may be guessed. */
	if (!file.extension && query->extensions->count == 1)
		file.extension = query->extensions->items[0];
	if (!file.extension) {
		char known[256] = "";

		for (size_t i = 0; i < query->extensions->count; i++)
			TEXT_APPEND(known, "%s.%s", i ? ", " : "", query->extensions->items[i]);
		return error_raise(err, REASON_NOT_AN_IMAGE, REMEDY("end it in one of %s", known),
				   "the name of %s does not tell its format", query->file);
	}

	int result = local_take(search, &file, ret, err);

	if (result == FOUND) {
		/* No IP id has a colon, so this can never be taken for a repository's image. */
		TEXT_FORMAT(ret->ip, "user:%.*s", USER_DIGITS, ret->sha256);
		ret->from_user = true;
	}
	return result;
}
