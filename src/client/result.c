/* SPDX-License-Identifier: Apache-2.0 */
/* A result is a json-c tree under another name. */
#include "fpgalease/fpgalease.h"

#include <errno.h>
#include <json-c/json.h>

static json_object *tree(const struct fpgalease_result *result)
{
	return (json_object *)result;
}

void fpgalease_result_free(struct fpgalease_result *result)
{
	json_object_put(tree(result));
}

const struct fpgalease_result *fpgalease_result_field(const struct fpgalease_result *result,
						      const char *name)
{
	return name ? (const void *)json_object_object_get(tree(result), name) : result;
}

size_t fpgalease_result_count(const struct fpgalease_result *result)
{
	if (json_object_is_type(tree(result), json_type_array))
		return json_object_array_length(tree(result));
	if (json_object_is_type(tree(result), json_type_object))
		return json_object_object_length(tree(result));
	return 0;
}

const char *fpgalease_result_name(const struct fpgalease_result *result, size_t index)
{
	if (!json_object_is_type(tree(result), json_type_object))
		return NULL;

	struct lh_entry *entry = lh_table_head(json_object_get_object(tree(result)));

	for (; entry && index; index--)
		entry = lh_entry_next(entry);
	return entry ? lh_entry_k(entry) : NULL;
}

const struct fpgalease_result *fpgalease_result_item(const struct fpgalease_result *result,
						     size_t index)
{
	if (json_object_is_type(tree(result), json_type_array))
		return (const void *)json_object_array_get_idx(tree(result), index);

	const char *name = fpgalease_result_name(result, index);

	return name ? fpgalease_result_field(result, name) : NULL;
}

const char *fpgalease_result_text(const struct fpgalease_result *result, const char *name)
{
	json_object *value = tree(fpgalease_result_field(result, name));

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

double fpgalease_result_number(const struct fpgalease_result *result, const char *name)
{
	json_object *value = tree(fpgalease_result_field(result, name));

	return json_object_is_type(value, json_type_string) ? 0 : json_object_get_double(value);
}

const char *fpgalease_result_json(const struct fpgalease_result *result)
{
	/* json-c leaves out what it has no room for and carries on, so errno alone tells. */
	errno = 0;

	const char *text = json_object_to_json_string_ext(
		tree(result), JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);

	return errno == ENOMEM ? NULL : text;
}
