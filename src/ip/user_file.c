/* SPDX-License-Identifier: Apache-2.0 */
/* A job's own image. */
#include "ip/local.h"

#include <string.h>
#include <strings.h>

#define USER_DIGITS 12

static const char *extension_of(const char *path, const struct text_list *extensions)
{
	for (size_t i = 0; i < extensions->count; i++) {
		const char *extension = extensions->items[i];
		size_t length = strlen(extension);

		if (strlen(path) <= length)
			continue;

		const char *end = path + strlen(path) - length;

		if (end[-1] == '.' && strcasecmp(end, extension) == 0)
			return extension;
	}
	/* Tools tell formats apart by extension, so among several none may be guessed. */
	return extensions->count == 1 ? extensions->items[0] : NULL;
}

int user_file_search(const struct search *search, struct image *ret, struct error *err)
{
	const struct image_query *query = search->query;
	struct local_file file = {
		.path = query->file,
		.extension = extension_of(query->file, query->extensions),
		.reader = query->reader,
		.from_user = true,
	};

	if (!file.extension) {
		char known[256] = "";

		for (size_t i = 0; i < query->extensions->count; i++)
			TEXT_APPEND(known, "%s.%s", i ? ", " : "", query->extensions->items[i]);
		return error_set(err, FPGALEASE_BAD_IMAGE,
				 "the name of %s does not tell its format; end it in one of %s",
				 query->file, known);
	}

	int result = local_take(search, &file, ret, err);

	if (result == FOUND) {
		/* No IP id has a colon, so this can never be taken for a repository's image. */
		TEXT_FORMAT(ret->ip, "user:%.*s", USER_DIGITS, ret->sha256);
		ret->from_user = true;
	}
	return result;
}
