/* SPDX-License-Identifier: Apache-2.0 */
#include "util/builder.h"

#include "util/text.h"

#include <string.h>

json_object *builder_begin(struct builder *builder)
{
	*builder = (struct builder){ json_object_new_object() };
	builder->failed = !builder->root;
	return builder->root;
}

int builder_finish(struct builder *builder, json_object **ret, struct error *err)
{
	if (builder->failed) {
		builder_done(builder);
		return error_oom(err);
	}
	json_object_put(*ret);
	*ret = TAKE(builder->root);
	return 0;
}

void builder_done(struct builder *builder)
{
	json_object_put(TAKE(builder->root));
}

static json_object *attach(struct builder *builder, json_object *parent, const char *key,
			   json_object *value, unsigned int options)
{
	if (parent && (key ? json_object_object_add_ex(parent, key, value, options)
			   : json_object_array_add(parent, value)) == 0)
		return value;
	json_object_put(value);
	builder->failed = true;
	return NULL;
}

static json_object *add(struct builder *builder, json_object *parent, const char *key,
			json_object *value)
{
	builder->failed |= !value;
	return attach(builder, parent, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

json_object *put_object(struct builder *builder, json_object *parent, const char *key)
{
	return add(builder, parent, key, json_object_new_object());
}

json_object *put_list(struct builder *builder, json_object *parent, const char *key)
{
	return add(builder, parent, key, json_object_new_array());
}

void put_null(struct builder *builder, json_object *parent, const char *key)
{
	attach(builder, parent, key, NULL, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static json_object *new_printable(const char *text)
{
	AUTO_FREE char *copy = strdup(text);

	if (!copy)
		return NULL;
	text_make_printable(copy);
	return json_object_new_string(copy);
}

void put_text(struct builder *builder, json_object *parent, const char *key, const char *text)
{
	if (text && *text)
		add(builder, parent, key, new_printable(text));
	else
		put_null(builder, parent, key);
}

void put_string(struct builder *builder, json_object *parent, const char *key, const char *text)
{
	json_object *value = json_object_new_string(text);

	builder->failed |= !value;
	attach(builder, parent, key, value, 0);
}

void put_bool(struct builder *builder, json_object *parent, const char *key, bool value)
{
	add(builder, parent, key, json_object_new_boolean(value));
}

void put_int(struct builder *builder, json_object *parent, const char *key, int64_t value)
{
	add(builder, parent, key, json_object_new_int64(value));
}

void put_decimal(struct builder *builder, json_object *parent, const char *key, double value,
		 int places)
{
	char text[64];

	/* JSON cannot write an infinity or a NaN, and a larger number would not fit. */
	if (!(value > -1e15 && value < 1e15))
		value = 0;
	TEXT_FORMAT(text, "%.*f", places, value);
	add(builder, parent, key, json_object_new_double_s(value, text));
}

void put_real(struct builder *builder, json_object *parent, const char *key, double value)
{
	put_decimal(builder, parent, key, value, 3);
}

void put_time(struct builder *builder, json_object *parent, const char *key, int64_t at)
{
	char text[64] = "";

	if (at > 0)
		text_from_time(at, text, sizeof(text));
	put_text(builder, parent, key, text);
}
