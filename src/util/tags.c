/* SPDX-License-Identifier: Apache-2.0 */
#include "util/tags.h"

#include "util/text.h"

#include <string.h>

#define MAX_KEY 63
#define MAX_VALUE 255

struct tag {
	char key[MAX_KEY + 1], value[MAX_VALUE + 1];
};

/* Reads the tag at *rest, and moves *rest past it. Returns false at the end. */
static bool next_tag(const char **rest, struct tag *ret)
{
	const char *key = *rest, *end = key + strcspn(key, "\t"), *equals = strchr(key, '=');

	if (!*end || !equals || equals > end)
		return false;
	TEXT_FORMAT(ret->key, "%.*s", (int)(equals - key), key);
	TEXT_FORMAT(ret->value, "%.*s", (int)(end - equals - 1), equals + 1);
	*rest = end + 1;
	return true;
}

static bool find_tag(const char *tags, const char *key, struct tag *ret)
{
	while (next_tag(&tags, ret))
		if (text_equal(ret->key, key))
			return true;
	return false;
}

static int append_tag(char tags[TAGS_SIZE], const struct tag *tag, struct error *err)
{
	if (text_append(tags, TAGS_SIZE, "%s=%s\t", tag->key, tag->value))
		return 0;
	return error_raise(err, REASON_TOO_LARGE, "give fewer or shorter tags",
			   "the tags take more than %d bytes together", TAGS_SIZE - 1);
}

int tags_add(char tags[TAGS_SIZE], const char *text, struct error *err)
{
	const char *equals = strchr(text, '=');
	struct tag tag, earlier;

	if (!equals)
		return error_raise(err, REASON_ARGUMENT, "write KEY=VALUE, such as commit=3f2a91c",
				   "--tag \"%.80s\" has no =", text);
	if (!TEXT_FORMAT(tag.key, "%.*s", (int)(equals - text), text) || !text_is_id(tag.key))
		return error_raise(err, REASON_ARGUMENT,
				   REMEDY("give 1 to %d characters of A-Z a-z 0-9 _ . + -, "
					  "starting with a letter or digit",
					  MAX_KEY),
				   "--tag \"%.80s\" has no valid key", text);
	TEXT_COPY(tag.value, equals + 1);
	text_make_printable(tag.value);
	if (!text_equal(tag.value, equals + 1))
		return error_raise(err, REASON_ARGUMENT,
				   REMEDY("give at most %d bytes of printable text", MAX_VALUE),
				   "the value of --tag %s is not valid", tag.key);
	if (!find_tag(tags, tag.key, &earlier))
		return append_tag(tags, &tag, err);
	if (!text_equal(earlier.value, tag.value))
		return error_raise(err, REASON_ARGUMENT, "give it once",
				   "--tag %s is given twice with different values", tag.key);
	return 0;
}

int tags_merge(char tags[TAGS_SIZE], const char *newer, struct error *err)
{
	char merged[TAGS_SIZE] = "";
	struct tag tag, replacement;

	for (const char *rest = tags; next_tag(&rest, &tag);)
		if (!find_tag(newer, tag.key, &replacement) && append_tag(merged, &tag, err) < 0)
			return -1;
	while (next_tag(&newer, &tag))
		if (append_tag(merged, &tag, err) < 0)
			return -1;
	text_copy(tags, TAGS_SIZE, merged);
	return 0;
}

bool tags_include(const char *tags, const char *wanted)
{
	struct tag tag, found;

	while (next_tag(&wanted, &tag))
		if (!find_tag(tags, tag.key, &found) || !text_equal(found.value, tag.value))
			return false;
	return true;
}

void put_tags(struct builder *builder, json_object *parent, const char *tags)
{
	json_object *object = put_object(builder, parent, "tags");
	struct tag tag;

	while (next_tag(&tags, &tag))
		put_string(builder, object, tag.key, tag.value);
}
